# What a fit must know of each column before it starts: its moments, a fingerprint, its levels.

from libc.math cimport INFINITY, NAN
from libc.stdint cimport uint64_t


cdef inline double hash_of(uint64_t row) noexcept nogil:
    """A number between −1 and 1 that follows no pattern in the row's number."""
    row = (row + 1) * 0x9E3779B97F4A7C15ULL
    row = (row ^ (row >> 31)) * 0x9E3779B97F4A7C15ULL
    return (row >> 11) / 4503599627370496.0 - 1


def summarise_columns(Table table not None, out):
    """Fill out, (4, width), with each column's Σ w z, Σ w z², Σ h z and largest |z| where w > 0.

    h is a hash of the row's number, so that only columns which are alike have like fingerprints.
    """
    cdef Arena arena = Arena()
    cdef Tile* tile = table.new_tile(arena, 0, table.n_rows)
    cdef Py_ssize_t j, r, width = table.width
    cdef double* sums = doubles_of(out, 4 * width)
    cdef vec z, size, total, squares, fingerprint, largest
    cdef double hashes[TILE]
    with nogil:
        for j in range(4 * width):
            sums[j] = 0
        while table.advance(tile, table.n_rows, True, False):
            for r in range(tile.count):
                hashes[r] = hash_of(tile.first + r)
            j = 0
            while j < width:
                total, squares = splat(0.0), splat(0.0)
                fingerprint, largest = load(sums + 2 * width + j), load(sums + 3 * width + j)
                for r in range(tile.count):
                    z = load(tile.rows + r * width + j)
                    total += z * tile.weights[r]
                    squares += z * tile.weights[r] * z
                    if tile.weights[r] > 0:
                        fingerprint += z * hashes[r]
                        size = if_less(z, -z, -z, z)
                        largest = if_less(largest, size, size, largest)
                store(sums + j, load(sums + j) + total)
                store(sums + width + j, load(sums + width + j) + squares)
                store(sums + 2 * width + j, fingerprint)
                store(sums + 3 * width + j, largest)
                j += LANES


def collect_levels(Table table not None, out):
    """Fill out, (d, k), with each column's distinct values where w > 0, and NaN after them.

    A column with more than k is all infinite. Reading stops once every column has proved to be one.
    """
    cdef Py_ssize_t d = table.n_columns, capacity = extent(out, 1), n_open = table.n_columns
    cdef double* levels = doubles_of(out, d * capacity)
    cdef Arena arena = Arena()
    cdef Tile* tile = table.new_tile(arena, 0, table.n_rows)
    cdef Py_ssize_t* counts = arena.indices(d)
    cdef Py_ssize_t j, k
    with nogil:
        for j in range(d):
            counts[j] = 0
        while n_open and table.advance(tile, table.n_rows, False, True):
            for j in range(d):
                if counts[j] <= capacity:
                    counts[j] = add_levels(tile, j, levels + j * capacity, counts[j], capacity)
                    n_open -= counts[j] > capacity
        for j in range(d):
            for k in range(counts[j] if counts[j] <= capacity else 0, capacity):
                levels[j * capacity + k] = NAN if counts[j] <= capacity else INFINITY


cdef Py_ssize_t add_levels(
    const Tile* tile, Py_ssize_t j, double* levels, Py_ssize_t count, Py_ssize_t capacity
) noexcept nogil:
    cdef const double* values = tile.columns + j * TILE
    cdef Py_ssize_t k, r, n_known = 0
    for k in range(count):
        for r in range(TILE):
            n_known += values[r] == levels[k]
    if n_known == TILE:
        return count
    for r in range(tile.count):
        n_known = tile.weights[r] == 0
        for k in range(count):
            n_known += values[r] == levels[k]
        if not n_known:
            if count == capacity:
                return count + 1
            levels[count] = values[r]
            count += 1
    return count
