# What a fit must know of each column before it starts: its moments, a fingerprint, its ties.
#
# Uses: basics/memory, basics/arrays, basics/vectors, passes/table

from libc.math cimport isnan
from libc.stdint cimport uint64_t

cdef extern from *:
    const uint64_t HASH_MULTIPLIER "0x9E3779B97F4A7C15ULL"  # 2⁶⁴ / the golden ratio
    const double TWO_TO_THE_52 "0x1p52"


cdef inline double hash_of(uint64_t row) noexcept nogil:
    """A number between −1 and 1 that follows no pattern in the row's number."""
    row = (row + 1) * HASH_MULTIPLIER
    row = (row ^ (row >> 31)) * HASH_MULTIPLIER
    return (row >> 11) / TWO_TO_THE_52 - 1  # the 53 bits that a double holds


def summarise_columns(Table table not None, out):
    """Fill out, (4, width), with each column's Σ w z, Σ w z², Σ h z and largest |z| where w > 0.

    h is a hash of the row's number, so that only columns which are alike have like fingerprints.
    """
    cdef Arena arena = Arena()
    cdef Tile* tile = table.new_tile(arena, 0, table.n_rows)
    cdef Py_ssize_t j, r, width = table.width
    cdef double* sums = doubles_of(out, 4 * width)
    cdef double* sums_of_squares = sums + width
    cdef double* fingerprints = sums + 2 * width
    cdef double* extremes = sums + 3 * width
    cdef vec z, size, total, squares, fingerprint, largest
    cdef double hashes[TILE]
    with nogil:
        for j in range(4 * width):
            sums[j] = 0
        while table.advance(tile, table.n_rows, need_rows=True, need_columns=False):
            for r in range(tile.count):
                hashes[r] = hash_of(tile.first + r)
            j = 0
            while j < width:
                total, squares = splat(0.0), splat(0.0)
                fingerprint, largest = load(fingerprints + j), load(extremes + j)
                for r in range(tile.count):
                    z = load(tile.rows + r * width + j)
                    total += z * tile.weights[r]
                    squares += z * tile.weights[r] * z
                    if tile.weights[r] > 0:
                        fingerprint += z * hashes[r]
                        size = vector_abs(z)
                        largest = if_less(largest, size, size, largest)
                store(sums + j, load(sums + j) + total)
                store(sums_of_squares + j, load(sums_of_squares + j) + squares)
                store(fingerprints + j, fingerprint)
                store(extremes + j, largest)
                j += LANES


def weigh_neighbourhoods(Table table not None, levels, radii, out):
    """Fill out, (d, k), with Σ w over the rows in which |z_j − level_jk| < radius_jk.

    Each column's levels, which are (d, k) like the radii, end at the first NaN.
    """
    cdef Py_ssize_t j, k, r, v, d = table.n_columns, capacity = extent(levels, 1)
    cdef const double* values = doubles_of(levels, d * capacity)
    cdef const double* bounds = doubles_of(radii, d * capacity)
    cdef double* weights = doubles_of(out, d * capacity)
    cdef Arena arena = Arena()
    cdef Tile* tile = table.new_tile(arena, 0, table.n_rows)
    cdef vec distance, total, bound
    with nogil:
        for k in range(d * capacity):
            weights[k] = 0
        while table.advance(tile, table.n_rows, need_rows=False, need_columns=True):
            for r in range(tile.count, TILE):
                tile.weights[r] = 0
            for j in range(d):
                for k in range(j * capacity, (j + 1) * capacity):
                    if isnan(values[k]):
                        break
                    total, bound = splat(0.0), splat(bounds[k] * bounds[k])
                    for v in range(VECTORS):
                        distance = load(tile.columns + j * TILE + v * LANES) - values[k]
                        total += if_less(
                            distance * distance, bound, load(tile.weights + v * LANES), splat(0.0)
                        )
                    weights[k] += sum_lanes(total)
