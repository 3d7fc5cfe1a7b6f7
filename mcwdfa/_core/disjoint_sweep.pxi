# Coordinate ascent on V, W and Ψ, given each component's covariance S. A sweep takes each
# predictor out and puts it back in the block, and with the parameters, that raise the exact
# likelihood most. With a_k = w_k / ψ_k, three running sums over a block's members,
#
#     Σ_k a_k S_kj,     Σ_kl a_k a_l S_kl,     Σ_k a_k w_k,
#
# make a candidate cost O(1), a move O(p) and a sweep O(p²).

from libc.math cimport INFINITY, exp, sqrt
from libc.string cimport memcpy, memset

cdef enum:
    UNPLACED = -1
    # Subtracting a member that outweighs the rest of its block by this much would cancel.
    MAX_DOMINANCE = 1000
    HORIZON = 10  # sweeps for which a rate of progress might last

cdef extern from *:
    const double MOVE_MARGIN "1e-10"  # for each row; keeps ties from moving back and forth


cdef struct Blocks:  # one component
    Py_ssize_t p, Q, stride
    const double* covariance  # (p, stride)
    double weight
    Py_ssize_t* partition  # (p,)
    double* loadings  # (p,)
    double* uniquenesses  # (p,)
    double* cross  # (Q, p)
    double* quadratic  # (Q,)
    double* precision  # (Q,)
    Py_ssize_t* sizes  # (Q,)


cdef struct Group:  # components that share parameters, or one that shares none
    Blocks* members
    Py_ssize_t count, p, Q
    Sharing shared
    const double* floors  # (p,)
    const double* shape  # (p,) an isotropic Ψ is a multiple of this
    const Py_ssize_t* fixed  # (p,) each predictor's block, or UNPLACED where it is free
    Placement* best  # (count,)
    Placement* trial  # (count,)
    double* scales  # (Q,)


cdef inline double variance_of(const Blocks* b, Py_ssize_t j) noexcept nogil:
    return b.covariance[j * b.stride + j]


cdef inline void count_member(Blocks* b, Py_ssize_t j, Py_ssize_t q, int sign) noexcept nogil:
    """Add predictor j to the sums of block q, or with a sign of −1 subtract it."""
    cdef double a = sign * b.loadings[j] / b.uniquenesses[j]
    b.quadratic[q] += a * (2 * b.cross[q * b.p + j] + a * variance_of(b, j))
    b.precision[q] += a * b.loadings[j]
    b.sizes[q] += sign
    add_scaled(b.cross + q * b.p, b.covariance + j * b.stride, a, b.p)


cdef inline void clear_block(Blocks* b, Py_ssize_t q) noexcept nogil:
    memset(b.cross + q * b.p, 0, b.p * sizeof(double))
    b.quadratic[q], b.precision[q], b.sizes[q] = 0, 0, 0


cdef void take_out(Blocks* b, Py_ssize_t j) noexcept nogil:
    cdef Py_ssize_t k, q = b.partition[j]
    if q == UNPLACED:
        return
    cdef double own = b.loadings[j] * b.loadings[j] / b.uniquenesses[j]
    if own < MAX_DOMINANCE * (b.precision[q] - own):
        count_member(b, j, q, -1)
        return
    clear_block(b, q)
    for k in range(b.p):
        if b.partition[k] == q and k != j:
            count_member(b, k, q, 1)


cdef inline void put_in(Blocks* b, Py_ssize_t j, const Placement* x) noexcept nogil:
    b.partition[j], b.loadings[j], b.uniquenesses[j] = x.block, x.w, x.psi
    count_member(b, j, x.block, 1)


cdef inline Placement consider(
    const Blocks* b, Py_ssize_t j, Py_ssize_t q, double floor
) noexcept nogil:
    """Describe predictor j, which is in no block's sums, as a member of block q."""
    cdef double u = 1 / (1 + b.precision[q])
    return Placement(
        q, u, u * b.cross[q * b.p + j], u * u * max(b.quadratic[q], 0.0), variance_of(b, j),
        floor, b.weight, b.loadings[j], b.uniquenesses[j],
    )


cdef double rebuild(Group* group) noexcept nogil:
    """Make the sums afresh, and return Σ_g n_g (log|C_g| + tr C_g⁻¹ S_g) by the chain rule."""
    cdef Py_ssize_t g, j, q
    cdef double total = 0
    cdef Placement x
    cdef Blocks* b
    for g in range(group.count):
        b = &group.members[g]
        for q in range(b.Q):
            clear_block(b, q)
        for j in range(b.p):
            q = b.partition[j]
            if q != UNPLACED:
                x = consider(b, j, q, 0)
                total += b.weight * cost(&x)
                count_member(b, j, q, 1)
    return total


cdef inline bint may_leave(const Group* group, const Blocks* b, Py_ssize_t j) noexcept nogil:
    """Whether j, now taken out, is free and would not leave its block empty."""
    cdef Py_ssize_t q = b.partition[j]
    return q == UNPLACED or (group.fixed[j] == UNPLACED and b.sizes[q] > 0)


cdef Placement place_in_one(
    const Group* group, const Blocks* b, Py_ssize_t j, bint move
) noexcept nogil:
    cdef Py_ssize_t q, home = max(b.partition[j], 0)
    cdef Placement trial, best = consider(b, j, home, group.floors[j])
    cdef double cross, value, least = fit_own(&best, group.shared) - MOVE_MARGIN
    if not (move and may_leave(group, b, j)):
        return best
    # No parameters can beat log(S_jj − c²/t) + 1, which rules out most blocks at a glance.
    cdef double to_explain = best.variance - exp(least - 1)
    for q in range(b.Q):
        cross = b.cross[q * b.p + j]
        if q != home and cross * cross >= to_explain * b.quadratic[q]:
            trial = consider(b, j, q, group.floors[j])
            value = fit_own(&trial, group.shared)
            if value < least:
                best, least = trial, value
    return best


cdef void place_in_all(Group* group, Py_ssize_t j, bint move) noexcept nogil:
    """Fill group.best with one block for predictor j in every component."""
    cdef Py_ssize_t g, q, step, home = max(group.members[0].partition[j], 0)
    cdef double value, least = INFINITY, weight = 0
    for g in range(group.count):
        weight += group.members[g].weight
    for step in range(group.Q if move and may_leave(group, group.members, j) else 1):
        q = (home + step) % group.Q
        for g in range(group.count):
            group.trial[g] = consider(&group.members[g], j, q, group.floors[j])
        value = fit_jointly(group.trial, group.count, group.shared)
        if step == 0 or value < least:
            least = value - MOVE_MARGIN * weight
            memcpy(group.best, group.trial, group.count * sizeof(Placement))


cdef void sweep(Group* group, bint move, Py_ssize_t pinned) noexcept nogil:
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
    # One EM step on two things that no single predictor can change. Both read only the sums.
    if group.shared.isotropic:
        fit_isotropic(group)
    rescale_factors(group)


cdef inline double factor_second_moment(const Blocks* b, Py_ssize_t q) noexcept nogil:
    cdef double u = 1 / (1 + b.precision[q])
    return u + u * u * max(b.quadratic[q], 0.0)


cdef void fit_isotropic(Group* group) noexcept nogil:
    """Set σ² to the mean of E (x_j − w_j f)² / shape_j."""
    cdef Py_ssize_t g, j, q
    cdef double w, pooled = 0, weight = 0
    cdef Blocks* b
    for g in range(group.count):
        b = &group.members[g]
        group.trial[g].psi = 0
        for j in range(b.p):
            q, w = b.partition[j], b.loadings[j]
            group.trial[g].psi += (
                variance_of(b, j)
                - 2 * w * b.cross[q * b.p + j] / (1 + b.precision[q])
                + w * w * factor_second_moment(b, q)
            ) / (group.shape[j] * b.p)
        pooled += b.weight * group.trial[g].psi
        weight += b.weight
    for g in range(group.count):
        if group.shared.uniquenesses:
            group.trial[g].psi = pooled / weight
        for j in range(group.p):
            group.members[g].uniquenesses[j] = max(
                group.trial[g].psi * group.shape[j], group.floors[j]
            )


cdef void rescale_factors(Group* group) noexcept nogil:
    """Give each factor unit variance again (parameter expansion).

    Predictors with tiny uniquenesses pin each other's loadings, so that one at a time they could
    change their common scale only by tiny steps.
    """
    cdef Py_ssize_t g, j, k, q, span = group.count if group.shared.loadings else 1
    cdef double total, weight
    cdef Blocks* b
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
                group.scales[q] = sqrt(total / weight)
        for j in range(group.p):
            b.loadings[j] *= group.scales[b.partition[j]]


cdef double ascend(
    Group* group, Py_ssize_t max_sweeps, double tolerance, double target
) noexcept nogil:
    """Sweep until −2 log L stalls, or falls too slowly to reach the target; return it."""
    cdef double before, after = rebuild(group)
    cdef Py_ssize_t _
    for _ in range(max_sweeps):
        sweep(group, True, UNPLACED)
        before, after = after, rebuild(group)
        if before - after < max(tolerance, (after - target) / HORIZON):
            break
    return after
