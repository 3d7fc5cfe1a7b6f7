# Moves that a sweep cannot make: dissolve one block, and start it anew from one predictor. A walk
# sweeps from each jump to an optimum, and stays there with Metropolis's probability
#
#     min(1, exp(−Δ / (TEMPERATURE n))),     Δ = the rise in −2 log L.
#
# Uses: disjoint/placement, disjoint/sums, disjoint/sweep

from libc.math cimport log
from libc.string cimport memcpy

cdef enum:
    MAX_SWEEPS = 50  # from one jump; a safeguard, since HORIZON ends a hopeless ascent sooner

cdef extern from *:
    const double TEMPERATURE "0.1"  # the mean allowance for a worse −2 log L, for each row
    # A new factor is much like the one that it leaves. A share below 1 keeps Φ definite.
    const double INHERITED_SHARE "0.8"


cdef void copy_parameters(
    const BlockSums* source, BlockSums* target, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t g, p = source.p, n_links = source.Q * source.reach
    for g in range(count):
        memcpy(target[g].partition, source[g].partition, p * sizeof(Py_ssize_t))
        memcpy(target[g].loadings, source[g].loadings, p * sizeof(double))
        memcpy(target[g].uniquenesses, source[g].uniquenesses, p * sizeof(double))
        memcpy(target[g].correlations, source[g].correlations, n_links * sizeof(double))


cdef bint restart_block(
    BlockGroup* group, Py_ssize_t member, Py_ssize_t q, Py_ssize_t j
) noexcept nogil:
    """Dissolve block q into the others, and start it anew from predictor j, if that is allowed.

    This merges one block away and splits the block of j.
    """
    cdef Py_ssize_t g, k, n_left = 0
    cdef BlockSums* b = &group.members[member]
    cdef double inherited
    for k in range(group.p):
        if k != j and b.partition[k] == b.partition[j]:
            n_left += 1
        if group.fixed[k] == q:
            return False
    if group.fixed[j] != UNPLACED or n_left == 0:
        return False
    for g in range(group.count):
        if g == member or group.shared.partition:
            b = &group.members[g]
            if correlated(b) and b.partition[j] != q:
                for k in range(b.Q):
                    if k != q:
                        inherited = INHERITED_SHARE * b.correlations[b.partition[j] * b.Q + k]
                        b.correlations[q * b.Q + k] = b.correlations[k * b.Q + q] = inherited
            for k in range(group.p):
                if b.partition[k] == q:
                    b.partition[k] = UNPLACED
            b.partition[j] = q
            group.trial[0] = Placement(
                block=q, u=1, c=0, t=0, variance=variance_of(b, j), floor=group.floors[j],
                weight=1, w=b.loadings[j], psi=b.uniquenesses[j],
            )
            fit_own(group.trial, group.shared)
            b.loadings[j], b.uniquenesses[j] = group.trial.w, group.trial.psi
    rebuild(group)
    sweep(group, move=True, pinned=j)
    return True


cdef struct Walk:  # from optimum to optimum; the values are −2 log L
    BlockSums* best
    BlockSums* current
    double first
    double least
    double value
    double tolerance


cdef void begin_walk(BlockGroup* group, Walk* walk) noexcept nogil:
    walk.first = walk.least = walk.value = rebuild(group)
    copy_parameters(group.members, walk.best, group.count)
    copy_parameters(group.members, walk.current, group.count)


cdef double end_walk(BlockGroup* group, Walk* walk) noexcept nogil:
    """Go back to the best optimum on the way, and return the log-likelihood gained."""
    copy_parameters(walk.best, group.members, group.count)
    return (walk.first - walk.least) / 2


cdef void judge_jump(BlockGroup* group, Walk* walk, double allowance) noexcept nogil:
    """Sweep from a jump, and stay there unless it is worse by more than the allowance."""
    cdef double value = ascend(group, MAX_SWEEPS, walk.tolerance, walk.value + allowance)
    if value < walk.least - walk.tolerance:
        walk.least = value
        copy_parameters(group.members, walk.best, group.count)
    if value < walk.value + allowance:
        walk.value = value
        copy_parameters(group.members, walk.current, group.count)
    else:
        copy_parameters(walk.current, group.members, group.count)


cdef inline Py_ssize_t pick(double uniform, Py_ssize_t count) noexcept nogil:
    return min(max(<Py_ssize_t>(uniform * count), 0), count - 1)


cdef struct Draw:  # the uniform numbers that decide one jump
    double member, block, founder, allowance


cdef void try_jump(BlockGroup* group, Walk* walk, const Draw* draw) noexcept nogil:
    cdef Py_ssize_t member = pick(draw.member, group.count)
    if restart_block(group, member, pick(draw.block, group.Q), pick(draw.founder, group.p)):
        judge_jump(group, walk, -log(1 - draw.allowance) * TEMPERATURE * group.members.weight)
