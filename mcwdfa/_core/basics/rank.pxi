# How many distinct rows a covariance shows: one more than its rank, whatever their weights. The
# rank comes from the first steps of a pivoted Cholesky factorisation, at O(d k) for step k:
#
#     l_k = (S_j − Σ_i<k l_ij l_i) / √pivot,     j = the column with the largest share unexplained.
#
# Uses: basics/memory, basics/arrays, basics/vectors

from libc.math cimport sqrt
from libc.string cimport memcpy

cdef extern from *:
    const double ROUNDING_SHARE "1e-9"  # of a column's variance, that an exact dependency leaves


def count_spanning_rows(covariances, double least_variance, Py_ssize_t enough):
    """Return a list of each matrix's count, up to `enough`. Smaller variances are zero."""
    cdef Py_ssize_t g, j, k, rank, G = extent(covariances, 0), d = extent(covariances, 1)
    cdef const double* S = doubles_of(covariances, G * d * d)
    cdef Py_ssize_t pivot, most = max(0, min(enough - 1, d))
    cdef Arena arena = Arena()
    cdef double* factor = arena.doubles(most * d)
    cdef double* left = arena.doubles(d)  # the share of each variance that is not yet explained
    cdef double* line
    counts = []
    for g in range(G):
        for j in range(d):
            left[j] = 1 if S[j * d + j] > least_variance else 0
        rank = 0
        while rank < most:
            pivot = 0
            for j in range(d):
                pivot = j if left[j] > left[pivot] else pivot
            if not left[pivot] > ROUNDING_SHARE:
                break
            line = <double*>memcpy(factor + rank * d, S + pivot * d, d * sizeof(double))
            for k in range(rank):
                add_scaled(line, factor + k * d, -factor[k * d + pivot], d)
            rescale(line, 1 / sqrt(line[pivot]), d)
            for j in range(d):
                if left[j] > 0:
                    left[j] -= line[j] * line[j] / S[j * d + j]
            rank += 1
        counts.append(rank + 1)
        S += d * d
    return counts
