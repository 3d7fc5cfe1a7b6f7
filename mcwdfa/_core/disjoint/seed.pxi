# A first guess at V, W and Ψ: Ward's clustering of the predictors by 1 − |correlation|, then
# loadings whose signs agree with the correlations inside each block.

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy, memset


cdef struct Ward:
    Py_ssize_t p
    double* distances  # (p, p); infinite to itself, and between two fixed blocks
    double* sizes  # (p,) 0 once merged away
    double* closed  # (p,) infinite once merged away, and 0 until then
    double* values  # (p,) scratch
    Py_ssize_t* nearest  # (p,)
    Py_ssize_t* parents  # (p,) what each cluster was merged into, or itself
    Py_ssize_t* blocks  # (p,) each cluster's block, or UNPLACED


cdef Ward new_ward(Arena arena, Py_ssize_t p) except *:
    return Ward(
        p, arena.doubles(p * p), arena.doubles(p), arena.doubles(p), arena.doubles(p),
        arena.indices(p), arena.indices(p), arena.indices(p),
    )


cdef void average_correlations(
    const BlockSums* members, Py_ssize_t count, bint within_blocks, Ward* ward
) noexcept nogil:
    """Fill the distances with the mean |correlation|, or the mean correlation inside blocks."""
    cdef Py_ssize_t g, j, k, p = ward.p
    cdef double own, weight = 0
    cdef double* inverse_sds = ward.values
    cdef double* line
    cdef const double* covariances
    cdef const Py_ssize_t* partition
    memset(ward.distances, 0, p * p * sizeof(double))
    for g in range(count):
        weight += members[g].weight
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


cdef void find_nearest(Ward* ward, Py_ssize_t i) noexcept nogil:
    cdef const double* line = ward.distances + i * ward.p
    cdef Py_ssize_t k = least_sum(line, ward.closed, ward.p)
    ward.nearest[i], ward.values[i] = k, line[k] + ward.closed[k]


cdef void merge_clusters(Ward* ward, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    """Merge cluster j into i, by the Lance-Williams formula."""
    cdef Py_ssize_t k, p = ward.p
    cdef double* kept = ward.distances + i * p
    cdef const double* lost = ward.distances + j * p
    cdef double between = kept[j], n_i = ward.sizes[i], n_j = ward.sizes[j]
    for k in range(p):
        kept[k] = (
            (n_i + ward.sizes[k]) * kept[k] + (n_j + ward.sizes[k]) * lost[k]
            - ward.sizes[k] * between
        ) / (n_i + n_j + ward.sizes[k])
    ward.sizes[i], ward.sizes[j], ward.closed[j], ward.parents[j] = n_i + n_j, 0, INFINITY, i
    ward.blocks[i] = max(ward.blocks[i], ward.blocks[j])
    for k in range(p):
        ward.distances[(k if ward.sizes[k] else j) * p + i] = kept[k]  # line j is now spare


cdef void cluster_predictors(
    Ward* ward, const Py_ssize_t* fixed, Py_ssize_t Q, Py_ssize_t* partition
) noexcept nogil:
    """Merge down to Q blocks, from the similarities in ward.distances, keeping fixed blocks."""
    cdef Py_ssize_t i, j, k, q, p = ward.p, n_clusters = ward.p
    for i in range(p):
        ward.sizes[i], ward.closed[i], ward.parents[i], ward.blocks[i] = 1, 0, i, UNPLACED
        for k in range(p):
            ward.distances[i * p + k] = max(0.0, 1 - ward.distances[i * p + k])  # and never NaN
        ward.distances[i * p + i] = INFINITY
    for q in range(Q):
        i = UNPLACED
        for j in range(p):
            if fixed[j] == q and i == UNPLACED:
                i = j
            elif fixed[j] == q:
                merge_clusters(ward, i, j)
                n_clusters -= 1
    for i in range(p):
        ward.blocks[i] = fixed[i]
        if fixed[i] != UNPLACED:
            for k in range(p):
                if fixed[k] != UNPLACED:
                    ward.distances[i * p + k] = INFINITY
    for i in range(p):
        find_nearest(ward, i)
    while n_clusters > Q:
        i = least_sum(ward.values, ward.closed, p)
        j = ward.nearest[i]
        # A merged cluster is never nearer than both its parts, so a stale value is a lower bound.
        if ward.distances[i * p + j] + ward.closed[j] <= ward.values[i]:
            merge_clusters(ward, i, j)
            n_clusters -= 1
        find_nearest(ward, i)
    number_blocks(ward, Q)
    for j in range(p):
        i = j
        while ward.parents[i] != i:
            i = ward.parents[i]
        partition[j] = ward.blocks[i]


cdef void number_blocks(Ward* ward, Py_ssize_t Q) noexcept nogil:
    """Give the clusters without a fixed block the numbers that are left."""
    cdef Py_ssize_t i, q
    cdef Py_ssize_t* taken = ward.nearest
    for q in range(Q):
        taken[q] = False
    for i in range(ward.p):
        if ward.sizes[i] and ward.blocks[i] != UNPLACED:
            taken[ward.blocks[i]] = True
    q = 0
    for i in range(ward.p):
        if ward.sizes[i] and ward.blocks[i] == UNPLACED:
            while q < Q - 1 and taken[q]:
                q += 1
            ward.blocks[i], taken[q] = q, True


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
    cdef double pooled, weight, variance, least
    cdef BlockSums* b
    for g in range(group.count):
        b = &group.members[g]
        if g % span == 0:
            average_correlations(b, span, True, ward)
            choose_signs(ward, b.loadings)
        else:
            memcpy(b.loadings, group.members.loadings, group.p * sizeof(double))
    for j in range(group.p):
        pooled, weight = 0, 0
        for g in range(group.count):
            pooled += group.members[g].weight * variance_of(&group.members[g], j)
            weight += group.members[g].weight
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
    cdef Py_ssize_t g, j, span = group.count if group.shared.partition else 1
    cdef Py_ssize_t reach = group.members.reach
    for g in range(group.count):
        if g % span == 0:
            average_correlations(&group.members[g], span, False, ward)
            cluster_predictors(ward, group.fixed, group.Q, group.members[g].partition)
        else:
            for j in range(group.p):
                group.members[g].partition[j] = group.members[0].partition[j]
        for j in range(group.Q * reach):
            group.members[g].correlations[j] = reach == 1 or j % (group.Q + 1) == 0
    seed_parameters(group, ward)
    rebuild(group)
    sweep(group, False, UNPLACED)
