# A first guess at V, W and Ψ: Ward's clustering of the predictors by 1 − |correlation|, then
# loadings whose signs agree with the correlations inside each block:
#
#     w_j = ±√(S_jj / 2),     ψ_j = S_jj / 2,     Φ = I.
#
# Uses: basics/limits, basics/vectors, basics/matrices, disjoint/sums, disjoint/sweep, disjoint/ward

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy, memset


cdef void average_correlations(
    const BlockSums* members, Py_ssize_t count, bint within_blocks, Ward* ward
) noexcept nogil:
    """Fill the distances with the mean |correlation|, or the mean correlation inside blocks."""
    cdef Py_ssize_t g, j, k, p = ward.p
    cdef double own, weight = total_weight(members, count)
    cdef double* inverse_sds = ward.values
    cdef double* line
    cdef const double* covariances
    cdef const Py_ssize_t* partition
    memset(ward.distances, 0, p * p * sizeof(double))
    for g in range(count):
        partition = members[g].partition
        for j in range(p):
            inverse_sds[j] = 1 / sqrt(variance_of(&members[g], j) + ROUNDING_VARIANCE)
        for j in range(p):
            line = ward.distances + j * p
            covariances = members[g].covariance + j * members[g].stride
            own = inverse_sds[j] * members[g].weight / weight
            if within_blocks:
                for k in range(p):
                    line[k] += covariances[k] * inverse_sds[k] * (
                        own if partition[k] == partition[j] else 0.0
                    )
            else:
                for k in range(p):
                    line[k] += fabs(covariances[k]) * inverse_sds[k] * own


cdef void choose_signs(Ward* ward, double* signs) noexcept nogil:
    """Sign the predictors one by one, always the one with the clearest evidence next."""
    cdef Py_ssize_t j, k, _, p = ward.p
    cdef double* evidence = ward.values
    cdef double* doubts = ward.sizes
    for j in range(p):
        evidence[j], doubts[j], ward.closed[j] = 0, 0, 0
    for _ in range(p):
        j = least_sum(doubts, ward.closed, p)
        signs[j], ward.closed[j] = -1 if evidence[j] < 0 else 1, INFINITY
        add_scaled(evidence, ward.distances + j * p, signs[j], p)
        for k in range(p):
            doubts[k] = -fabs(evidence[k])


cdef void seed_parameters(BlockGroup* group, Ward* ward) noexcept nogil:
    """Split each predictor's variance evenly between its factor and its uniqueness."""
    cdef Py_ssize_t g, j, span = group.count if group.shared.loadings else 1
    cdef double pooled, variance, least, weight = total_weight(group.members, group.count)
    cdef BlockSums* b
    for g in range(group.count):
        b = &group.members[g]
        if g % span == 0:
            average_correlations(b, span, within_blocks=True, ward=ward)
            choose_signs(ward, b.loadings)
        else:
            memcpy(b.loadings, group.members.loadings, group.p * sizeof(double))
    for j in range(group.p):
        pooled = 0
        for g in range(group.count):
            pooled += group.members[g].weight * variance_of(&group.members[g], j)
        for g in range(group.count):
            b = &group.members[g]
            variance = pooled / weight if group.shared.loadings else variance_of(b, j)
            b.loadings[j] *= sqrt(variance / 2)
            variance = pooled / weight if group.shared.uniquenesses else variance_of(b, j)
            b.uniquenesses[j] = max(variance / 2, group.floors[j])
    if group.shared.isotropic:
        for g in range(group.count):
            b, least = &group.members[g], INFINITY
            for j in range(group.p):
                least = min(least, b.uniquenesses[j] / group.shape[j])
            for j in range(group.p):
                b.uniquenesses[j] = least * group.shape[j]


cdef void seed_group(BlockGroup* group, Ward* ward) noexcept nogil:
    cdef Py_ssize_t g, j, q, span = group.count if group.shared.partition else 1
    cdef Py_ssize_t reach = group.members.reach
    for g in range(group.count):
        if g % span == 0:
            average_correlations(&group.members[g], span, within_blocks=False, ward=ward)
            cluster_predictors(ward, group.fixed, group.Q, group.members[g].partition)
        else:
            for j in range(group.p):
                group.members[g].partition[j] = group.members[0].partition[j]
        for q in range(group.Q // reach):
            set_identity(group.members[g].correlations + q * reach, reach)
    seed_parameters(group, ward)
    rebuild(group)
    sweep(group, move=False, pinned=NO_PREDICTOR)
