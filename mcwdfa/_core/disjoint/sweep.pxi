# Coordinate ascent on V, W and Ψ, given each component's covariance S. A sweep takes each
# predictor out and puts it back in the block, and with the parameters, that raise the exact
# likelihood most. With independent factors a candidate costs O(1), a move O(p) and a sweep O(p²).
# No step raises
#
#     −2 log L = Σ_g n_g (log|C_g| + tr C_g⁻¹ S_g),     C = W V Φ V' W + Ψ.
#
# Uses: disjoint/placement, disjoint/sums, disjoint/correlations

from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy

cdef enum:
    HORIZON = 10  # sweeps for which a rate of progress might last

cdef extern from *:
    const double MOVE_MARGIN "1e-10"  # for each row; keeps ties from moving back and forth


cdef struct BlockGroup:  # components that share parameters, or one that shares none
    BlockSums* members
    Py_ssize_t count, p, Q
    Sharing shared
    const double* floors  # (p,)
    const double* shape  # (p,) an isotropic Ψ is a multiple of this
    const Py_ssize_t* fixed  # (p,) each predictor's block, or UNPLACED where it is free
    Placement* best  # (count,)
    Placement* trial  # (count,)
    double* work  # (CORRELATION_WORK, Q, reach)


cdef double rebuild(BlockGroup* group) noexcept nogil:
    """Make the sums afresh, and return Σ_g n_g (log|C_g| + tr C_g⁻¹ S_g)."""
    cdef Py_ssize_t g
    cdef double total = 0
    cdef BlockSums* b
    for g in range(group.count):
        b = &group.members[g]
        total += b.weight * recount_sums(b)
        if correlated(b):
            total += b.weight * deviance_of_correlations(b, group.work)
    return total


cdef inline bint may_leave(
    const BlockGroup* group, const BlockSums* b, Py_ssize_t j
) noexcept nogil:
    """Whether j, now taken out, is free and would not leave its block empty."""
    cdef Py_ssize_t q = b.partition[j]
    return q == UNPLACED or (group.fixed[j] == UNPLACED and b.sizes[q] > 0)


cdef inline Py_ssize_t home_of(const BlockSums* b, Py_ssize_t j) noexcept nogil:
    """The block to try first: the one that j is in, or any if it is in none."""
    return 0 if b.partition[j] == UNPLACED else b.partition[j]


cdef Placement place_in_one(
    const BlockGroup* group, const BlockSums* b, Py_ssize_t j, bint move
) noexcept nogil:
    cdef Py_ssize_t q, home = home_of(b, j)
    cdef Placement trial, best = placement_in(b, j, home, group.floors[j])
    cdef double cross
    fit_own(&best, group.shared)
    if not (move and may_leave(group, b, j)):
        return best
    # `least_cost` without a log: a better block leaves less than v exp(e/v − 1) ≤ v² / (2v − e).
    cdef double v = residual_variance(&best)
    cdef double to_explain = best.variance - v * v / max(2 * v - misfit(&best), 0.0)
    for q in range(b.Q):
        cross = link(b, j, q)
        if q != home and not cross * cross < to_explain * b.scores[diagonal(b, q)]:
            trial = placement_in(b, j, q, group.floors[j])
            fit_own(&trial, group.shared)
            if cost(&trial) < cost(&best) - MOVE_MARGIN:
                best = trial
    return best


cdef void place_in_all(BlockGroup* group, Py_ssize_t j, bint move) noexcept nogil:
    """Fill group.best with one block for predictor j in every component."""
    cdef Py_ssize_t g, q, step, home = home_of(group.members, j)
    cdef double bound, value, least = INFINITY, weight = total_weight(group.members, group.count)
    cdef Py_ssize_t n_candidates = group.Q if move and may_leave(group, group.members, j) else 1
    for step in range(n_candidates):
        q = (home + step) % group.Q
        bound = 0
        for g in range(group.count):
            group.trial[g] = placement_in(&group.members[g], j, q, group.floors[j])
            bound += group.trial[g].weight * least_cost(&group.trial[g]) if q != home else 0
        if bound > least:
            continue
        value = fit_jointly(group.trial, group.count, group.shared)
        if q == home or value < least:
            least = value - MOVE_MARGIN * weight
            memcpy(group.best, group.trial, group.count * sizeof(Placement))


cdef void sweep(BlockGroup* group, bint move, Py_ssize_t pinned) noexcept nogil:
    """Visit every predictor. All but `pinned` may change blocks, if `move`."""
    cdef Py_ssize_t g, j
    for j in range(group.p):
        for g in range(group.count):
            take_out(&group.members[g], j)
        if group.shared.partition:
            place_in_all(group, j, move and j != pinned)
        else:
            for g in range(group.count):
                group.best[g] = place_in_one(group, &group.members[g], j, move and j != pinned)
            if group.count > 1:
                fit_jointly(group.best, group.count, group.shared)
        for g in range(group.count):
            put_in(&group.members[g], j, &group.best[g])
    # Then what no single predictor can change.
    if group.shared.isotropic:
        fit_isotropic(group)
    if not correlated(group.members):
        rescale_factors(group)  # part of the same EM step, so it reads the same sums
        return
    if group.shared.isotropic:
        rebuild(group)
    if group.shared.loadings and group.shared.partition:
        fit_correlations(group.members, group.count, own_scale=True, work=group.work)
    else:
        for g in range(group.count):
            fit_correlations(&group.members[g], 1, not group.shared.loadings, group.work)


cdef inline double factor_second_moment(const BlockSums* b, Py_ssize_t q) noexcept nogil:
    return b.posterior[diagonal(b, q)] + score_variance(b, q)


cdef void fit_isotropic(BlockGroup* group) noexcept nogil:
    """Set σ² to the mean of E (x_j − w_j f)² / shape_j."""
    cdef Py_ssize_t g, j, q
    cdef double w, pooled = 0, weight = total_weight(group.members, group.count)
    cdef BlockSums* b
    for g in range(group.count):
        b = &group.members[g]
        group.trial[g].psi = 0
        for j in range(b.p):
            q, w = b.partition[j], b.loadings[j]
            find_links(b, j)
            group.trial[g].psi += (
                variance_of(b, j)
                - 2 * w * link(b, j, q)
                + w * w * factor_second_moment(b, q)
            ) / (group.shape[j] * b.p)
        pooled += b.weight * group.trial[g].psi
    for g in range(group.count):
        if group.shared.uniquenesses:
            group.trial[g].psi = pooled / weight
        for j in range(group.p):
            group.members[g].uniquenesses[j] = max(
                group.trial[g].psi * group.shape[j], group.floors[j]
            )


cdef void rescale_factors(BlockGroup* group) noexcept nogil:
    """Give each factor unit variance again (parameter expansion).

    Predictors with tiny uniquenesses pin each other's loadings, so that one at a time they could
    change their common scale only by tiny steps.
    """
    cdef Py_ssize_t g, j, k, q, span = group.count if group.shared.loadings else 1
    cdef double total, weight
    cdef BlockSums* b
    if group.shared.loadings and not group.shared.partition:
        return
    for g in range(group.count):
        b = &group.members[g]
        if g % span == 0:
            for q in range(group.Q):
                total, weight = 0, 0
                for k in range(span):
                    total += b[k].weight * factor_second_moment(&b[k], q)
                    weight += b[k].weight
                group.work[q] = sqrt(total / weight)
        for j in range(group.p):
            b.loadings[j] *= group.work[b.partition[j]]


cdef double ascend(
    BlockGroup* group, Py_ssize_t max_sweeps, double tolerance, double target
) noexcept nogil:
    """Sweep until −2 log L stalls, or falls too slowly to reach the target; return it."""
    cdef double before, after = rebuild(group)
    cdef Py_ssize_t _
    for _ in range(max_sweeps):
        sweep(group, move=True, pinned=NO_PREDICTOR)
        before, after = after, rebuild(group)
        if before - after < max(tolerance, (after - target) / HORIZON):
            break
    return after
