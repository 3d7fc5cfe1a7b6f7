# A weighted scatter matrix, Σ w r r', added up from batches of rows.
#
# Uses: basics/vectors, basics/matrices

cdef enum:
    BATCH = 64  # rows in one update: enough to pay for loading the matrix, yet they stay in cache

cdef enum:  # places in the line of totals that follows a scatter
    TOTAL_COUNT  # rows, by weight and responsibility


cdef struct Batch:  # rows waiting to be added to one component's scatter
    double* rows  # (BATCH, width)
    double weights[BATCH]
    Py_ssize_t count
    double* anchor  # (width,)
    double* scatter  # (width, width), of which only the lower triangle is kept


cdef void flush_batch(
    Batch* batch, Py_ssize_t n_lines, Py_ssize_t width, double* strip
) noexcept nogil:
    """Add the batch to its scatter, a strip of TILE columns at a time."""
    cdef Py_ssize_t i, j = 0, k, v, n_vectors, depth = batch.count
    cdef double* out
    while j < n_lines:
        n_vectors = min(<Py_ssize_t>VECTORS, (width - j) // LANES)
        for k in range(depth):
            for v in range(n_vectors):
                store(
                    strip + k * TILE + v * LANES,
                    load(batch.rows + k * width + j + v * LANES) * batch.weights[k],
                )
        i = j - j % PANEL
        while i < n_lines:
            out = batch.scatter + i * width + j
            n_vectors = (i + PANEL - j) // LANES  # as far as the diagonal
            if n_vectors == 1:
                multiply_panel(batch.rows + i, width, strip, depth, out, width, 1, NULL)
            elif n_vectors == 2:
                multiply_panel(batch.rows + i, width, strip, depth, out, width, 2, NULL)
            else:
                multiply_panel(batch.rows + i, width, strip, depth, out, width, VECTORS, NULL)
            i += PANEL
        j += TILE
    batch.count = 0
