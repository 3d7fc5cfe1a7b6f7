# Flooring a covariance matrix C, and finding log|C| and a whitener H with H' H = C⁻¹.

from libc.math cimport NAN, log, sqrt
from scipy.linalg.cython_lapack cimport dpotrf, dsyevd, dtrtri

cdef enum:
    SMALL_MATRIX = 24

# The largest M for which the size of dsyevd's workspace, 2 M² + 6 M + 1, fits in LAPACK's int.
MAX_COLUMNS = 32_766


cdef void invert_root(const double* matrix, Py_ssize_t M, double* root) noexcept nogil:
    """Fill root with the inverse of the lower Cholesky factor.

    It has a NaN or an infinity unless the matrix is positive definite. For a few rows, calling
    LAPACK would cost more than the arithmetic.
    """
    cdef Py_ssize_t i, j, k
    cdef double pivot, entry
    cdef double* line
    cdef int failed, size = M
    if M > SMALL_MATRIX:
        for i in range(M):
            for j in range(M):
                root[i * M + j] = matrix[i * M + j] if j <= i else 0
        dpotrf("U", &size, root, &size, &failed)
        if failed:
            root[0] = NAN
        else:
            dtrtri("U", "N", &size, root, &size, &failed)
        return
    for i in range(M):
        line = root + i * M
        for j in range(M):
            line[j] = j == i
        pivot = matrix[i * M + i]
        for k in range(i):
            entry = dot(root + k * M, matrix + i * M, k + 1)
            pivot -= entry * entry
            add_scaled(line, root + k * M, -entry, k + 1)
        pivot = 1 / sqrt(pivot)
        for j in range(i + 1):
            line[j] *= pivot


cdef struct Whitening:
    double log_determinant
    Py_ssize_t n_floored


cdef Whitening whiten_one(
    double* matrix, int M, const double* floors, double tiny, double* root, double* work
) noexcept nogil:
    """Make the least change that leaves matrix − diag(floors) semidefinite; fill root with H.

    Counts the directions raised, other than those of discrete columns, whose floors exceed `tiny`.
    Work holds 2 M² + 11 M + 3 values.
    """
    cdef Whitening result = Whitening(0, 0)
    cdef Py_ssize_t i, k
    cdef int failed, n_work = 2 * M * M + 6 * M + 1, n_integers = 5 * M + 3
    cdef double continuous_share, bound = 0
    cdef double* line
    cdef double* units = work + M
    cdef double* spare = work + 2 * M
    invert_root(matrix, M, root)
    for k in range(M):
        result.log_determinant -= 2 * log(root[k * M + k])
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
                continuous_share += line[i] * line[i] * (floors[i] <= tiny)
                spare[i] = line[i] * units[i]
            for i in range(M):
                add_scaled(matrix + i * M, spare, (1 - work[k]) * spare[i], M)
            work[k] = 1
            result.n_floored += continuous_share > 0.5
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
    cdef double* work = arena.doubles(2 * M * M + 11 * M + 3)
    cdef Whitening result
    with nogil:
        for g in range(G):
            result = whiten_one(covariances + g * M * M, M, least, tiny, roots + g * M * M, work)
            logs[g], counts[g] = result.log_determinant, result.n_floored
