# Triangular roots of a positive definite matrix C: the upper R with R' R = C, for solving, and the
# lower H with H' H = C⁻¹, for whitening.
#
# Uses: basics/vectors

from libc.math cimport NAN, log, sqrt
from libc.string cimport memset
from scipy.linalg.cython_lapack cimport dpotrf, dtrtri

cdef enum:
    SMALL_MATRIX = 24  # rows up to which calling LAPACK costs more than the arithmetic

cdef extern from *:
    const double LEAST_PIVOT "1e-300"  # keeps the root of a singular matrix finite


cdef void upper_cholesky(double* matrix, Py_ssize_t Q) noexcept nogil:
    """Replace the upper triangle of C with R."""
    cdef Py_ssize_t k, q
    for q in range(Q):
        for k in range(q):
            add_scaled(matrix + q * Q + q, matrix + k * Q + q, -matrix[k * Q + q], Q - q)
        rescale(matrix + q * Q + q, 1 / sqrt(max(matrix[q * Q + q], LEAST_PIVOT)), Q - q)


cdef void solve_with_root(
    const double* root, Py_ssize_t Q, double* lines, Py_ssize_t length
) noexcept nogil:
    """Replace lines, (Q, length), with (R' R)⁻¹ lines."""
    cdef Py_ssize_t k, q
    for q in range(Q):
        for k in range(q):
            add_scaled(lines + q * length, lines + k * length, -root[k * Q + q], length)
        rescale(lines + q * length, 1 / root[q * Q + q], length)
    for q in range(Q - 1, -1, -1):
        for k in range(q + 1, Q):
            add_scaled(lines + q * length, lines + k * length, -root[q * Q + k], length)
        rescale(lines + q * length, 1 / root[q * Q + q], length)


cdef void invert_root(const double* matrix, Py_ssize_t M, double* root) noexcept nogil:
    """Fill root with the inverse of the lower Cholesky factor.

    It has a NaN or an infinity unless the matrix is positive definite.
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
            line[j] = 1 if j == i else 0
        pivot = matrix[i * M + i]
        for k in range(i):
            entry = dot(root + k * M, matrix + i * M, k + 1)
            pivot -= entry * entry
            add_scaled(line, root + k * M, -entry, k + 1)
        pivot = 1 / sqrt(pivot)
        for j in range(i + 1):
            line[j] *= pivot


cdef inline double log_determinant_from(const double* root, Py_ssize_t n) noexcept nogil:
    """log|C| = −2 Σ log H_kk."""
    cdef Py_ssize_t k
    cdef double total = 0
    for k in range(n):
        total -= 2 * log(root[k * n + k])
    return total


cdef double invert(const double* matrix, Py_ssize_t Q, double* root, double* out) noexcept nogil:
    """Fill out with the inverse of a positive definite matrix, and return its log-determinant."""
    cdef Py_ssize_t k, q
    invert_root(matrix, Q, root)
    memset(out, 0, Q * Q * sizeof(double))
    for k in range(Q):
        for q in range(k + 1):
            add_scaled(out + q * Q, root + k * Q, root[k * Q + q], Q)
    return log_determinant_from(root, Q)
