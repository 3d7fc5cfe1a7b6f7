# Each component's least-squares slopes and residual covariance, from its moments:
#
#     Δ = (S_xx + λ I / n)⁺ S_xr,     B = T + Δ,     Σ = S_rr − S_rx Δ,
#
# where r = y − T' x is what the target slopes T leave.
# LAPACK is column-major, so the (M, p) slopes are its p × M right-hand sides.
#
# Uses: basics/limits, basics/memory, basics/arrays, basics/vectors

from libc.math cimport sqrt
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport dgemm, dsyrk, dtrsm
from scipy.linalg.cython_lapack cimport dposv, dpotrf, dpstrf

cdef extern from *:
    # Shares of a predictor's variance that the predictors before it leave unexplained.
    const double DOUBTFUL_PIVOT "1e-9"  # below this, only pivoting can tell the rank
    const double NEGLIGIBLE_PIVOT "1e-12"  # below this, it is a combination of them


cdef struct LeastSquares:
    int p, M, rank
    const double* covariance  # (d, d)
    double ridge
    const double* target  # (M, p), or NULL for zero
    double* inverse_sds  # (p,) scaling to a unit diagonal; 0 for a predictor that does not vary
    int* order  # (p,) pivots, from 1
    double* factor  # p × p lower Cholesky factor of the scaled, pivoted S_xx
    double* sides  # p × M
    double* work


cdef void fill_correlations(LeastSquares* s) noexcept nogil:
    cdef Py_ssize_t i, j, p = s.p, d = s.p + s.M
    cdef double own
    for j in range(p):
        own = s.inverse_sds[j]
        for i in range(j + 1, p):
            s.factor[j * p + i] = s.covariance[j * d + i] * s.inverse_sds[i] * own
        s.factor[j * p + j] = 1 if own > 0 else 0
        s.order[j] = j + 1


cdef void factorise(LeastSquares* s) noexcept nogil:
    cdef Py_ssize_t j, p = s.p, d = s.p + s.M
    cdef double variance, tolerance = NEGLIGIBLE_PIVOT
    cdef int failed
    for j in range(p):
        variance = s.covariance[j * d + j] + s.ridge
        s.inverse_sds[j] = 1 / sqrt(variance) if variance > ROUNDING_VARIANCE else 0
    fill_correlations(s)
    s.rank = s.p
    dpotrf("L", &s.p, s.factor, &s.p, &failed)
    for j in range(p):
        if s.factor[j * p + j] * s.factor[j * p + j] < DOUBTFUL_PIVOT:
            failed = True
    if failed:
        fill_correlations(s)
        dpstrf("L", &s.p, s.factor, &s.p, s.order, &s.rank, &tolerance, s.work, &failed)


cdef void spread_over_dependents(LeastSquares* s) noexcept nogil:
    """Turn slopes β on the independent predictors x₁ into the shortest equivalent slopes.

    With x₂ = K x₁, those are b₂ = (I + K K')⁻¹ K β and b₁ = β − K' b₂.
    """
    cdef int failed, k = s.p - s.rank
    cdef Py_ssize_t j, p = s.p
    cdef double one = 1, zero = 0, minus_one = -1
    cdef double* K = s.factor + s.rank
    cdef double* gram = K + s.rank * p
    cdef double* lower = s.sides + s.rank
    dtrsm("R", "L", "N", "N", &k, &s.rank, &one, s.factor, &s.p, K, &s.p)
    dsyrk("L", "N", &k, &s.rank, &one, K, &s.p, &zero, gram, &s.p)
    for j in range(k):
        gram[j * p + j] += 1
    dgemm("N", "N", &k, &s.M, &s.rank, &one, K, &s.p, s.sides, &s.p, &zero, lower, &s.p)
    dposv("L", &k, &s.M, gram, &s.p, lower, &s.p, &failed)
    dgemm("T", "N", &s.rank, &s.M, &k, &minus_one, K, &s.p, lower, &s.p, &one, s.sides, &s.p)


cdef void subtract_target(LeastSquares* s, double* cross, double* residual) noexcept nogil:
    """Fill cross, (M, p), with S_rx, and the lower triangle of residual with S_rr."""
    cdef Py_ssize_t i, m, p = s.p, M = s.M
    cdef int d = s.p + s.M
    cdef double one = 1, minus_one = -1
    cdef const double* responses = s.covariance + p * d
    for m in range(M):
        memcpy(cross + m * p, responses + m * d, p * sizeof(double))
        memcpy(residual + m * M, responses + m * d + p, M * sizeof(double))
    if s.target == NULL:
        return
    dgemm(
        "N", "N", &s.p, &s.M, &s.p, &minus_one, <double*>s.covariance, &d, <double*>s.target, &s.p,
        &one, cross, &s.p,
    )
    for m in range(M):
        for i in range(m + 1):
            residual[m * M + i] -= dot(s.target + m * p, responses + i * d, p)
            residual[m * M + i] -= dot(cross + m * p, s.target + i * p, p)


cdef void solve_slopes(LeastSquares* s, double* slopes, double* residual) noexcept nogil:
    cdef Py_ssize_t i, j, m, p = s.p, M = s.M
    cdef double one = 1
    subtract_target(s, slopes, residual)
    for m in range(M):
        for i in range(p):
            j = s.order[i] - 1
            s.sides[m * p + i] = slopes[m * p + j] * s.inverse_sds[j]
    dtrsm("L", "L", "N", "N", &s.rank, &s.M, &one, s.factor, &s.p, s.sides, &s.p)
    for m in range(M):
        for i in range(m + 1):
            residual[m * M + i] -= dot(s.sides + m * p, s.sides + i * p, s.rank)
            residual[i * M + m] = residual[m * M + i]
    dtrsm("L", "L", "T", "N", &s.rank, &s.M, &one, s.factor, &s.p, s.sides, &s.p)
    if 0 < s.rank < p:
        spread_over_dependents(s)
    for m in range(M):
        for i in range(p):
            j = s.order[i] - 1
            slopes[m * p + j] = s.sides[m * p + i] * s.inverse_sds[j]
    if s.target != NULL:
        add_scaled(slopes, s.target, 1, M * p)


def regress(statistics, ridges, target, Py_ssize_t first, Py_ssize_t last, regression):
    """Fill the slopes, noise and ranks of components first to last.

    `ridges` is λ, (G,), and `target` is T, (M, p); None is zero.
    """
    cdef Py_ssize_t g, G = extent(regression.slopes, 0)
    cdef Py_ssize_t M = extent(regression.slopes, 1), p = extent(regression.slopes, 2), d = p + M
    if not 0 <= first <= last <= G:
        raise ValueError(f"Components {first} to {last} are outside the mixture.")
    cdef const double* weights = doubles_of(statistics.counts, G)
    cdef const double* covariances = doubles_of(statistics.covariances, G * d * d)
    cdef double* slopes = doubles_of(regression.slopes, G * M * p)
    cdef double* noise = doubles_of(regression.noise, G * M * M)
    cdef Py_ssize_t* ranks = indices_of(regression.ranks, G)
    cdef Arena arena = Arena()
    cdef LeastSquares solver
    cdef const double* penalties = doubles_or_null(ridges, G)
    solver.p, solver.M = p, M
    solver.target = doubles_or_null(target, M * p)
    solver.inverse_sds, solver.order = arena.doubles(p), <int*>arena.take(p * sizeof(int))
    solver.factor, solver.sides = arena.doubles(p * p), arena.doubles(p * M)
    solver.work = arena.doubles(2 * p)
    with nogil:
        for g in range(first, last):
            solver.covariance = covariances + g * d * d
            solver.ridge = 0 if penalties == NULL else penalties[g] / max(weights[g], EMPTY_WEIGHT)
            factorise(&solver)
            solve_slopes(&solver, slopes + g * M * p, noise + g * M * M)
            ranks[g] = solver.rank
