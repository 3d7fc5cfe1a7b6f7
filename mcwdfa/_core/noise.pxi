# The responses' noise covariance Σ, and their density given the predictors:
#
#     −2 log p(y | x) = log|2π Σ| + |H (y − b − B' x)|²,     H' H = Σ⁻¹.

cimport cython
from libc.math cimport log, sqrt
from libc.string cimport memcpy, memset
from scipy.linalg.cython_lapack cimport dsyev


cdef void invert_root(const double* matrix, Py_ssize_t M, double* root) noexcept nogil:
    """Fill root with the inverse of the lower Cholesky factor.

    It has a NaN or an infinity unless the matrix is positive definite. For the few rows that
    these matrices have, calling LAPACK would cost more than the arithmetic.
    """
    cdef Py_ssize_t i, j, k
    cdef double pivot, entry
    cdef double* line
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


cdef Whitening whiten(
    double* matrix, int M, const double* floors, double tiny, double* root, double* work
) noexcept nogil:
    """Make the least change that leaves matrix − diag(floors) semidefinite; fill root with H.

    Counts the directions raised, other than those of discrete columns, whose floors exceed `tiny`.
    Work holds 5 M values.
    """
    cdef Whitening result = Whitening(0, 0)
    cdef Py_ssize_t i, k
    cdef int failed, n_work = 3 * M
    cdef double continuous_share, bound = 0
    cdef double* line
    cdef double* units = work + 4 * M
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
    dsyev("V", "U", &M, root, &M, work, work + M, &n_work, &failed)
    for k in range(M):
        line = root + k * M
        if work[k] < 1:
            continuous_share = 0
            for i in range(M):
                continuous_share += line[i] * line[i] * (floors[i] <= tiny)
                work[M + i] = line[i] * units[i]
            for i in range(M):
                add_scaled(matrix + i * M, work + M, (1 - work[k]) * work[M + i], M)
            work[k] = 1
            result.n_floored += continuous_share > 0.5
        result.log_determinant += log(work[k] * floors[k])
        for i in range(M):
            line[i] /= sqrt(work[k]) * units[i]
    return result


def settle_noise(proportions, bint shared, floors, double tiny, regression):
    """Pool the residual covariances if they are shared, floor them, and fill their whiteners."""
    cdef Py_ssize_t g, G = extent(regression.noise, 0), M = extent(regression.noise, 1)
    cdef const double* shares = doubles_of(proportions, G)
    cdef const double* least = doubles_of(floors, M)
    cdef double* noise = doubles_of(regression.noise, G * M * M)
    cdef double* whiteners = doubles_of(regression.whiteners, G * M * M)
    cdef double* log_determinants = doubles_of(regression.log_determinants, G)
    cdef Py_ssize_t* n_floored = indices_of(regression.n_floored, G)
    cdef Arena arena = Arena()
    cdef double* pooled = arena.zeros(M * M)
    cdef double* work = arena.doubles(5 * M)
    cdef Whitening result
    with nogil:
        for g in range(G):
            add_scaled(pooled, noise + g * M * M, shares[g], M * M)
        for g in range(G):
            if shared:
                memcpy(noise + g * M * M, pooled, M * M * sizeof(double))
            result = whiten(noise + g * M * M, M, least, tiny, whiteners + g * M * M, work)
            log_determinants[g], n_floored[g] = result.log_determinant, result.n_floored


def whitened_slope_norm(regression):
    """Return Σ_g tr(Σ_g⁻¹ B_g' B_g), which the ridge penalty multiplies."""
    cdef Py_ssize_t g, k, G = extent(regression.slopes, 0)
    cdef Py_ssize_t M = extent(regression.slopes, 1), p = extent(regression.slopes, 2)
    cdef const double* slopes = doubles_of(regression.slopes, G * M * p)
    cdef const double* whiteners = doubles_of(regression.whiteners, G * M * M)
    cdef Arena arena = Arena()
    cdef double* line = arena.doubles(p)
    cdef double total = 0
    for g in range(G):
        for k in range(g * M, (g + 1) * M):
            combine_slopes(slopes + g * M * p, whiteners + k * M, M, p, line)
            total += dot(line, line, p)
    return total


cdef void combine_slopes(
    const double* slopes, const double* factors, Py_ssize_t M, Py_ssize_t p, double* out
) noexcept nogil:
    """Fill out with −Σ_m factors_m slopes_m."""
    cdef Py_ssize_t m
    memset(out, 0, p * sizeof(double))
    for m in range(M):
        add_scaled(out, slopes + m * p, -factors[m], p)


@cython.final
cdef class ResponseDensity(Density):
    """N(y; b_g + B_g' x, Σ_g): the whitened residuals are one linear map of the row."""

    cdef LinearMap residuals
    cdef Py_ssize_t n_responses

    def __cinit__(self, means, regression):
        cdef Py_ssize_t g, j, k, G = extent(regression.slopes, 0)
        cdef Py_ssize_t M = extent(regression.slopes, 1), p = extent(regression.slopes, 2)
        cdef Py_ssize_t d = p + M
        cdef const double* mean = doubles_of(means, G * d)
        cdef const double* slopes = doubles_of(regression.slopes, G * M * p)
        cdef const double* whiteners = doubles_of(regression.whiteners, G * M * M)
        cdef const double* log_determinants = doubles_of(regression.log_determinants, G)
        self.allocate(G, d)
        self.n_responses = M
        self.residuals = new_linear_map(self.arena, d, G * M)
        self.scratch_size = self.residuals.stride * TILE
        cdef double* line = self.arena.doubles(d)
        for g in range(G):
            self.log_determinants[g] = log_determinants[g] + M * LOG_2PI
            for k in range(g * M, (g + 1) * M):
                combine_slopes(slopes + g * M * p, whiteners + k * M, M, p, line)
                memcpy(line + p, whiteners + k * M, M * sizeof(double))
                self.residuals.intercepts[k] = -dot(line, mean + g * d, d)
                for j in range(d):
                    self.residuals.coefficients[j * self.residuals.stride + k] = line[j]

    cdef void add_distances(
        self, const double* columns, double* deviances, double* scratch
    ) noexcept nogil:
        cdef Py_ssize_t g, M = self.n_responses
        apply_linear_map(&self.residuals, columns, scratch)
        for g in range(self.n_components):
            add_squares(scratch + g * M * TILE, M, deviances + g * TILE)
