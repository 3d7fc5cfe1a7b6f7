# Ward's clustering of the predictors into Q blocks, some of whose members may be fixed. It merges
# the nearest clusters i and j, after which the distance to any other, k, is
#
#     ((n_i + n_k) D_ik + (n_j + n_k) D_jk − n_k D_ij) / (n_i + n_j + n_k).
#
# Uses: basics/memory, basics/vectors, disjoint/sums

from libc.math cimport INFINITY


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
    ward.blocks[i] = max(ward.blocks[i], ward.blocks[j])  # any block outranks UNPLACED
    for k in range(p):
        ward.distances[(k if ward.sizes[k] > 0 else j) * p + i] = kept[k]  # line j is now spare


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
        i = NO_PREDICTOR
        for j in range(p):
            if fixed[j] == q and i == NO_PREDICTOR:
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
        if ward.sizes[i] > 0 and ward.blocks[i] != UNPLACED:
            taken[ward.blocks[i]] = True
    q = 0
    for i in range(ward.p):
        if ward.sizes[i] > 0 and ward.blocks[i] == UNPLACED:
            while q < Q - 1 and taken[q]:
                q += 1
            ward.blocks[i], taken[q] = q, True
