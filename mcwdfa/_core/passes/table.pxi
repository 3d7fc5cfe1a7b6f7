# Reading the user's arrays where they lie: z = (value − centre) / scale, a tile of rows at a time.
#
# Uses: basics/memory, basics/arrays, basics/vectors, basics/matrices

cimport cython
cimport numpy as cnp

cdef enum:
    CACHE_SET_PERIOD = 64  # doubles: lines a multiple of 512 bytes apart would share cache sets

cdef enum:  # the arguments of a prefetch
    FOR_READING = 0
    TO_SECOND_CACHE = 2
    TO_FIRST_CACHE = 3


cdef struct Segment:  # adjacent columns of one array; strides count elements
    const void* data
    bint single_precision
    Py_ssize_t row_stride
    Py_ssize_t column_stride
    Py_ssize_t first_column
    Py_ssize_t n_columns


cdef struct Tile:
    # Column d is all ones: it carries intercepts into products, and sums out of scatter matrices.
    double* rows  # (TILE, width)
    double* columns  # (width, TILE), so that vector lanes run across rows
    double weights[TILE]
    Py_ssize_t first
    Py_ssize_t count  # the rest of a last, partial tile is stale and must be ignored


cdef inline vec load_any(const cython.floating* source) noexcept nogil:
    if cython.floating is float:
        return load_floats(source)
    else:
        return load(source)


cdef void read_rows(
    const cython.floating* data,
    const Segment* segment,
    const double* centre,
    const double* gain,
    Py_ssize_t width,
    Tile* tile,
) noexcept nogil:
    cdef Py_ssize_t r, j, count = tile.count, n_columns = segment.n_columns
    cdef Py_ssize_t row_stride = segment.row_stride, column_stride = segment.column_stride
    cdef const cython.floating* source = data + tile.first * row_stride
    cdef double* target = tile.rows + segment.first_column
    if column_stride == 1 and n_columns >= LANES:
        for r in range(count):
            j = 0
            while j < n_columns:
                j = min(j, n_columns - LANES)  # the last vector overlaps the one before it
                prefetch(source + (r + TILE) * row_stride + j, FOR_READING, TO_FIRST_CACHE)
                store(
                    target + r * width + j,
                    (load_any(source + r * row_stride + j) - load(centre + j)) * load(gain + j),
                )
                j += LANES
    else:
        for j in range(n_columns):
            for r in range(count):
                target[r * width + j] = (
                    source[r * row_stride + j * column_stride] - centre[j]
                ) * gain[j]


cdef void read_columns(
    const cython.floating* data,
    const Segment* segment,
    const double* centre,
    const double* gain,
    Tile* tile,
) noexcept nogil:
    cdef Py_ssize_t r, j, v
    cdef const cython.floating* source
    cdef double* target
    for j in range(segment.n_columns):
        source = data + tile.first * segment.row_stride + j * segment.column_stride
        target = tile.columns + (segment.first_column + j) * TILE
        if segment.row_stride == 1 and tile.count == TILE:
            for v in range(VECTORS):
                prefetch(source + 2 * TILE + v * LANES, FOR_READING, TO_SECOND_CACHE)
                store(target + v * LANES, (load_any(source + v * LANES) - centre[j]) * gain[j])
        else:
            for r in range(tile.count):
                target[r] = (source[r * segment.row_stride] - centre[j]) * gain[j]


@cython.final
cdef class Table:
    """The columns of several float arrays, side by side, with their rows' weights and labels."""

    cdef readonly Py_ssize_t n_rows, n_columns, width
    cdef Arena arena
    cdef tuple owners
    cdef Segment* segments
    cdef Py_ssize_t n_segments
    cdef bint row_major
    cdef const double* centre
    cdef double* gain
    cdef const double* weights  # NULL: all 1
    cdef const Py_ssize_t* labels  # NULL: all unknown

    def __cinit__(self, list arrays not None, centre, scale, weights=None, labels=None):
        cdef Py_ssize_t j, widest = 0
        cdef Segment* segment
        self.owners = (tuple(arrays), centre, weights, labels)
        self.arena = Arena()
        self.n_rows = extent(arrays[0], 0)
        self.n_segments = len(arrays)
        self.segments = <Segment*>self.arena.take(self.n_segments * sizeof(Segment))
        for j in range(self.n_segments):
            segment = &self.segments[j]
            self.describe(arrays[j], segment)
            self.n_columns += segment.n_columns
            if segment.n_columns > widest:
                widest = segment.n_columns
                self.row_major = segment.row_stride != 1
        self.width = round_up(self.n_columns + 1, MOST_LANES)  # the same at every level
        if self.width % CACHE_SET_PERIOD == 0:
            self.width += MOST_LANES

        cdef const double* scales = doubles_of(scale, self.n_columns)
        self.centre = doubles_of(centre, self.n_columns)
        self.gain = self.arena.doubles(self.n_columns)
        for j in range(self.n_columns):
            self.gain[j] = 1 / scales[j]
        self.weights = doubles_or_null(weights, self.n_rows)
        self.labels = NULL if labels is None else indices_of(labels, self.n_rows)

    cdef int describe(self, cnp.ndarray array, Segment* segment) except -1:
        segment.n_columns = extent(array, 1)
        if (
            cnp.PyArray_TYPE(array) not in (cnp.NPY_FLOAT, cnp.NPY_DOUBLE)
            or not cnp.PyArray_ISBEHAVED_RO(array)
            or extent(array, 0) != self.n_rows
        ):
            raise ValueError("A table is made of aligned float arrays of one length.")
        segment.data = cnp.PyArray_DATA(array)
        segment.single_precision = cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT
        segment.row_stride = cnp.PyArray_STRIDE(array, 0) // cnp.PyArray_ITEMSIZE(array)
        segment.column_stride = cnp.PyArray_STRIDE(array, 1) // cnp.PyArray_ITEMSIZE(array)
        segment.first_column = self.n_columns
        return 0

    cdef Tile* new_tile(self, Arena arena, Py_ssize_t start, Py_ssize_t stop) except NULL:
        """Return a tile for `advance` to move over the rows from start to stop."""
        if not 0 <= start <= stop <= self.n_rows:
            raise ValueError(f"Rows {start} to {stop} are outside the table.")
        cdef Tile* tile = <Tile*>arena.take(sizeof(Tile))
        cdef Py_ssize_t r
        tile.rows = arena.zeros(TILE * self.width)
        tile.columns = arena.zeros(TILE * self.width)
        tile.first, tile.count = start, 0
        for r in range(TILE):
            tile.rows[r * self.width + self.n_columns] = 1
            tile.columns[self.n_columns * TILE + r] = 1
            tile.weights[r] = 1
        return tile

    cdef bint advance(
        self, Tile* tile, Py_ssize_t stop, bint need_rows, bint need_columns
    ) noexcept nogil:
        """Read the next rows into the tile. False when there are none before `stop`."""
        cdef Py_ssize_t j, v, width = self.width
        tile.first += tile.count
        tile.count = min(<Py_ssize_t>TILE, stop - tile.first)
        if tile.count == 0:
            return False
        if self.weights != NULL:
            for j in range(tile.count):
                tile.weights[j] = self.weights[tile.first + j]
        for j in range(self.n_segments):
            self.read(&self.segments[j], tile)
        cdef bint need_transpose = need_columns if self.row_major else need_rows
        if need_transpose:
            for j in range(width // LANES):
                for v in range(VECTORS):
                    if self.row_major:
                        transpose_block(
                            tile.rows + (v * width + j) * LANES, width,
                            tile.columns + (j * TILE + v) * LANES, TILE,
                        )
                    else:
                        transpose_block(
                            tile.columns + (j * TILE + v) * LANES, TILE,
                            tile.rows + (v * width + j) * LANES, width,
                        )
        return True

    cdef void read(self, const Segment* segment, Tile* tile) noexcept nogil:
        cdef const double* centre = self.centre + segment.first_column
        cdef const double* gain = self.gain + segment.first_column
        if self.row_major and segment.single_precision:
            read_rows(<const float*>segment.data, segment, centre, gain, self.width, tile)
        elif self.row_major:
            read_rows(<const double*>segment.data, segment, centre, gain, self.width, tile)
        elif segment.single_precision:
            read_columns(<const float*>segment.data, segment, centre, gain, tile)
        else:
            read_columns(<const double*>segment.data, segment, centre, gain, tile)
