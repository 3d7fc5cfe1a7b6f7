# The update of the factors' correlations. The blocks' estimates of their factors, Σ a_k x_k / d_q,
# have the covariance P = Φ + diag(1 / d) in the model and M in the data, and Φ enters −2 log L only
# through Σ_g n_g (log|P| + tr P⁻¹ M). With Γ the mean of P⁻¹ (M − P) P⁻¹, a step is
#
#     Φ ← E Φ E',     E = I + τ P Γ.
#
# It keeps Φ semidefinite and, unlike EM, closes in on a singular Φ at a steady rate.
#
# Uses: basics/limits, basics/vectors, basics/matrices, basics/cholesky, disjoint/sums

from libc.math cimport isfinite, log, sqrt
from libc.string cimport memcpy, memset

cdef enum:
    CORRELATION_WORK = 8  # squares of scratch

cdef extern from *:
    const double LEAST_PRECISION "1e-12"  # keeps 1 / d finite in a block without loadings
    const double FIRST_LENGTH "0.5"  # τ: E acts on both sides, so this moves P by about M − P
    const double LEAST_EIGENVALUE "1e-10"  # of Φ: one that reached zero could never leave it


cdef inline double floored_precision(const BlockSums* b, Py_ssize_t q) noexcept nogil:
    return max(b.precision[q], LEAST_PRECISION)


cdef double deviance_of_estimates(
    const BlockSums* members, Py_ssize_t count, const double* phi, double* gradient, double* work
) noexcept nogil:
    """Return the mean of log|P| + tr P⁻¹ M, and fill gradient with Γ unless it is NULL."""
    cdef Py_ssize_t g, q, r, Q = members.Q, size = members.Q * members.Q
    cdef double share, weight = total_weight(members, count), total = 0
    cdef double* matrix = work
    cdef double* inverse = work + size
    cdef double* product = work + 2 * size
    cdef const BlockSums* b
    for g in range(count):
        b, share = &members[g], members[g].weight / weight
        memcpy(matrix, phi, size * sizeof(double))
        for q in range(Q):
            matrix[q * Q + q] += 1 / floored_precision(b, q)
        total += share * invert(matrix, Q, product, inverse)
        for q in range(Q):
            for r in range(Q):
                matrix[q * Q + r] = b.quadratic[q * b.link_stride + r] / (
                    floored_precision(b, q) * floored_precision(b, r)
                )
        total += share * dot(inverse, matrix, size)
        if gradient != NULL:
            multiply_squares(inverse, matrix, Q, product)
            multiply_squares(product, inverse, Q, matrix)
            add_scaled(gradient, matrix, share, size)
            add_scaled(gradient, inverse, -share, size)
    return total


cdef double deviance_of_correlations(const BlockSums* b, double* work) noexcept nogil:
    """Return what Φ, in place of I, adds to log|C| + tr C⁻¹ S."""
    cdef double d, total = deviance_of_estimates(b, 1, b.correlations, NULL, work)
    cdef Py_ssize_t q
    for q in range(b.Q):
        d = floored_precision(b, q)
        total -= log(1 + 1 / d) + b.quadratic[diagonal(b, q)] / (d * (1 + d))
    return total


cdef void hold_variances(
    const double* phi, const double* spread, Py_ssize_t Q, double* direction, double* work
) noexcept nogil:
    """Take from the direction P Γ the multiple P diag(μ) that leaves Φ's diagonal at rest."""
    cdef Py_ssize_t q, r, size = Q * Q
    cdef double multiplier
    for q in range(size):
        work[q] = spread[q] * phi[q]
    invert(work, Q, work + 2 * size, work + size)
    for q in range(Q):
        work[q] = dot(direction + q * Q, phi + q * Q, Q)
    for r in range(Q):
        multiplier = dot(work + size + r * Q, work, Q)
        for q in range(Q):
            direction[q * Q + r] -= spread[q * Q + r] * multiplier


cdef void fit_correlations(
    BlockSums* members, Py_ssize_t count, bint own_scale, double* work
) noexcept nogil:
    """Improve the Φ that the members share. With `own_scale`, W takes up the factors' variances."""
    cdef Py_ssize_t g, j, q, r, _, Q = members.Q, size = members.Q * members.Q
    cdef const double* phi = members.correlations
    cdef double* gradient = work + 3 * size
    cdef double* spread = work + 4 * size
    cdef double* direction = work + 5 * size
    cdef double* trial = work + 6 * size
    cdef double* sds = work + 7 * size
    cdef double weight = total_weight(members, count), length = FIRST_LENGTH
    cdef bint definite
    memset(gradient, 0, size * sizeof(double))
    cdef double before = deviance_of_estimates(members, count, phi, gradient, work)
    memcpy(spread, phi, size * sizeof(double))
    for q in range(Q):
        sds[q] = 0
        for g in range(count):
            sds[q] += members[g].weight * floored_precision(&members[g], q)
        spread[q * Q + q] += weight / sds[q]
    multiply_squares(spread, gradient, Q, direction)
    if not own_scale:
        hold_variances(phi, spread, Q, direction, work)

    for _ in range(MAX_BACKTRACKS):
        for q in range(size):
            work[q] = length * direction[q]
        add_identity(work, Q)
        multiply_squares(work, phi, Q, work + size)
        for q in range(Q):
            for r in range(q + 1):
                trial[q * Q + r] = trial[r * Q + q] = dot(work + size + q * Q, work + r * Q, Q)
            trial[q * Q + q] *= 1 + LEAST_EIGENVALUE
            sds[q] = sqrt(trial[q * Q + q])
        if not own_scale:
            scale_to_correlations(trial, sds, Q)
        # Rounding can cost a nearly singular trial its definiteness.
        definite = isfinite(invert(trial, Q, work, work + size))
        if definite and deviance_of_estimates(members, count, trial, NULL, work) < before:
            break
        length /= BACKTRACK_FACTOR
    else:
        return
    if own_scale:
        scale_to_correlations(trial, sds, Q)
    for g in range(count):
        memcpy(members[g].correlations, trial, size * sizeof(double))
        if own_scale:
            for j in range(members.p):
                members[g].loadings[j] *= sds[members[g].partition[j]]


cdef void scale_to_correlations(double* matrix, const double* sds, Py_ssize_t Q) noexcept nogil:
    cdef Py_ssize_t q, r
    for q in range(Q):
        for r in range(Q):
            matrix[q * Q + r] = matrix[q * Q + r] / (sds[q] * sds[r]) if q != r else 1
