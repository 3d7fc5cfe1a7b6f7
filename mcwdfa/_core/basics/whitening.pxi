# Flooring a covariance matrix C, and finding log|C| and a whitener H with H' H = C⁻¹. With the
# floors D, and D^−½ C D^−½ = V diag(e) V',
#
#     C ← D^½ V diag(max(e, 1)) V' D^½.
#
# Uses: basics/memory, basics/arrays, basics/vectors, basics/cholesky

from libc.math cimport log, sqrt
from scipy.linalg.cython_lapack cimport dsyevd

# The largest M for which the size of dsyevd's workspace, `eigen_doubles`, fits in LAPACK's int.
MAX_COLUMNS = 32_766


cdef inline Py_ssize_t eigen_doubles(Py_ssize_t M) noexcept nogil:
    return 2 * M * M + 6 * M + 1


cdef inline Py_ssize_t eigen_integers(Py_ssize_t M) noexcept nogil:
    return 5 * M + 3


cdef struct Whitening:
    double log_determinant
    Py_ssize_t n_floored


cdef Whitening whiten_one(
    double* matrix, int M, const double* floors, double tiny, double* root, double* work
) noexcept nogil:
    """Make the least change that leaves matrix − diag(floors) semidefinite; fill root with H.

    Counts the directions raised, other than those of discrete columns, whose floors exceed `tiny`.
    Work holds the M eigenvalues, M units and both of dsyevd's workspaces.
    """
    cdef Whitening result = Whitening(0, 0)
    cdef Py_ssize_t i, k
    cdef int failed, n_work = eigen_doubles(M), n_integers = eigen_integers(M)
    cdef double continuous_share, bound = 0
    cdef double* line
    cdef double* units = work + M
    cdef double* spare = work + 2 * M
    invert_root(matrix, M, root)
    result.log_determinant = log_determinant_from(root, M)
    for k in range(M):
        for i in range(k + 1):
            bound += root[k * M + i] * root[k * M + i] * floors[i]
    if bound < 1:  # tr(matrix⁻¹ diag(floors))
        return result
    # H comes from the eigenvalues themselves: factorising the floored matrix would blur them.
    result.log_determinant = 0
    for k in range(M):
        units[k] = sqrt(floors[k])
        for i in range(k + 1):
            root[k * M + i] = matrix[k * M + i] / (units[k] * units[i])
    dsyevd(
        "V", "U", &M, root, &M, work, spare, &n_work, <int*>(spare + n_work), &n_integers, &failed
    )
    for k in range(M):
        line = root + k * M
        if work[k] < 1:
            continuous_share = 0
            for i in range(M):
                continuous_share += line[i] * line[i] if floors[i] <= tiny else 0
                spare[i] = line[i] * units[i]
            for i in range(M):
                add_scaled(matrix + i * M, spare, (1 - work[k]) * spare[i], M)
            work[k] = 1
            if continuous_share > 0.5:  # the direction lies mostly in continuous columns
                result.n_floored += 1
        result.log_determinant += log(work[k] * floors[k])
        for i in range(M):
            line[i] /= sqrt(work[k]) * units[i]
    return result


def whiten(matrices, floors, double tiny, whiteners, log_determinants, n_floored):
    """Floor matrices, (G, M, M), in place, and fill the other arrays; see `whiten_one`."""
    cdef Py_ssize_t g, G = extent(matrices, 0), M = extent(matrices, 1)
    if M > MAX_COLUMNS:
        raise ValueError(f"LAPACK can decompose at most {MAX_COLUMNS:,} columns, not {M:,}.")
    cdef double* covariances = doubles_of(matrices, G * M * M)
    cdef const double* least = doubles_of(floors, M)
    cdef double* roots = doubles_of(whiteners, G * M * M)
    cdef double* logs = doubles_of(log_determinants, G)
    cdef Py_ssize_t* counts = indices_of(n_floored, G)
    cdef Arena arena = Arena()
    cdef double* work = arena.doubles(2 * M + eigen_doubles(M) + eigen_integers(M))
    cdef Whitening result
    with nogil:
        for g in range(G):
            result = whiten_one(covariances + g * M * M, M, least, tiny, roots + g * M * M, work)
            logs[g], counts[g] = result.log_determinant, result.n_floored
