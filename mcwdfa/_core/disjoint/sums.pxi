# One component's running sums, from which any predictor's place in any block is judged. With
# a_k = w_k / ψ_k and sums over the members of blocks q and r,
#
#     cross_qj = Σ_k a_k S_kj,     T_qr = Σ_kl a_k a_l S_kl,     d_q = Σ_k a_k w_k,
#     U = (Φ⁻¹ + diag d)⁻¹,     F = U T U:
#
# the factors' posterior covariance, and the covariance of their scores. Each factor is linked to
# `reach` factors: all Q, or for independent factors only itself. Then these matrices are diagonal,
# and a row stride of 0 stores them as vectors. Otherwise they are padded to whole vectors.
#
# Uses: basics/limits, basics/vectors, basics/matrices, disjoint/placement

from libc.math cimport log
from libc.string cimport memcpy, memset

cdef enum:
    UNPLACED = -1  # in the place of a block
    NO_PREDICTOR = -1
    # Subtracting a member that outweighs the rest of its block by this much would cancel.
    MAX_DOMINANCE = 1000


cdef struct BlockSums:
    Py_ssize_t p, Q, reach
    Py_ssize_t link_stride  # between the rows of T, U and F
    Py_ssize_t stride  # between the rows of S
    const double* covariance
    double weight
    Py_ssize_t* partition  # (p,)
    double* loadings  # (p,)
    double* uniquenesses  # (p,)
    double* correlations  # (Q, reach) Φ
    double* cross  # (Q, p)
    double* precision  # (Q,) d
    Py_ssize_t* sizes  # (Q,)
    double* quadratic  # T
    double* posterior  # U
    double* scores  # F
    double* links  # the covariances of the predictor in hand with the scores
    double* scratch  # as large as U, and two rows more
    # Most predictors go back where they were, so one in hand leaves only its own entry of `cross`.
    double owed  # the −a that the other entries have yet to get
    double stale  # that entry as it was


cdef inline bint correlated(const BlockSums* b) noexcept nogil:
    return b.link_stride != 0


cdef inline double total_weight(const BlockSums* members, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t g
    cdef double total = 0
    for g in range(count):
        total += members[g].weight
    return total


cdef inline double variance_of(const BlockSums* b, Py_ssize_t j) noexcept nogil:
    return b.covariance[j * b.stride + j]


cdef inline Py_ssize_t diagonal(const BlockSums* b, Py_ssize_t q) noexcept nogil:
    return q * b.link_stride + q


cdef inline double score_variance(const BlockSums* b, Py_ssize_t q) noexcept nogil:
    """F_qq, which rounding could have left below zero."""
    return max(b.scores[diagonal(b, q)], 0.0)


cdef inline Py_ssize_t link_size(Py_ssize_t Q, Py_ssize_t link_stride) noexcept nogil:
    return link_stride * link_stride if link_stride > 0 else Q


cdef inline void find_links(BlockSums* b, Py_ssize_t j) noexcept nogil:
    """Take predictor j in hand: links = U cross_j."""
    cdef Py_ssize_t r, v, n = b.link_stride
    cdef vec total
    for v in range(n // LANES):
        total = splat(0.0)
        for r in range(b.Q):
            total += load(b.posterior + r * n + v * LANES) * b.cross[r * b.p + j]
        store(b.links + v * LANES, total)


cdef inline double link(const BlockSums* b, Py_ssize_t j, Py_ssize_t q) noexcept nogil:
    """The covariance of j, the predictor in hand, with the score of factor q."""
    return b.links[q] if correlated(b) else b.posterior[q] * b.cross[q * b.p + j]


cdef inline void add_to_cross(BlockSums* b, Py_ssize_t j, Py_ssize_t q, double a) noexcept nogil:
    add_scaled(b.cross + q * b.p, b.covariance + j * b.stride, a, b.p)


cdef inline double add_to_sums(BlockSums* b, Py_ssize_t j, Py_ssize_t q, int sign) noexcept nogil:
    """Add j to all the sums of block q but `cross`, or with a sign of −1 subtract it; return ±a."""
    cdef double a = sign * b.loadings[j] / b.uniquenesses[j]
    cdef Py_ssize_t r, n = b.link_stride
    cdef double own = b.quadratic[q * n + q]
    own += a * (2 * b.cross[q * b.p + j] + a * variance_of(b, j))
    if correlated(b):
        for r in range(b.Q):
            b.quadratic[q * n + r] = b.quadratic[r * n + q] = (
                b.quadratic[r * n + q] + a * b.cross[r * b.p + j]
            )
    b.quadratic[q * n + q] = own
    b.precision[q] += a * b.loadings[j]
    b.sizes[q] += sign
    return a


cdef inline void condition(BlockSums* b, Py_ssize_t q, double d) noexcept nogil:
    """Add d to entry q of U⁻¹. Row and column q are scaled, as subtracting could cancel."""
    cdef Py_ssize_t r, v, n = b.link_stride
    cdef double* row = b.posterior + q * n
    cdef double* entries
    cdef double kept = 1 / (1 + d * row[q])
    cdef vec distance, line, factors
    for v in range(n // LANES):
        distance = lane_numbers() + <double>(v * LANES - q)
        distance *= distance
        line = if_less(distance, splat(0.5), splat(0.0), load(row + v * LANES) * (d * kept))
        factors = if_less(distance, splat(0.5), splat(kept), splat(1.0))
        for r in range(b.Q):
            entries = b.posterior + r * n + v * LANES
            if r != q:
                store(entries, load(entries) * factors - line * row[r])
    for v in range(n // LANES):
        store(row + v * LANES, load(row + v * LANES) * kept)


cdef inline void find_posterior(BlockSums* b, Py_ssize_t q) noexcept nogil:
    """Work out U and F from the sums, for factor q and those linked to it."""
    cdef Py_ssize_t r, n = b.link_stride
    if not correlated(b):
        b.posterior[q] = 1 / (1 + b.precision[q])
        b.scores[q] = b.posterior[q] * b.posterior[q] * b.quadratic[q]
        return
    memset(b.posterior, 0, n * n * sizeof(double))
    for r in range(b.Q):
        memcpy(b.posterior + r * n, b.correlations + r * b.Q, b.Q * sizeof(double))
    for r in range(b.Q):
        condition(b, r, b.precision[r])
    multiply_squares(b.posterior, b.quadratic, n, b.scratch)
    multiply_squares(b.scratch, b.posterior, n, b.scores)


cdef void observe(BlockSums* b, Py_ssize_t j, Py_ssize_t q, int sign) noexcept nogil:
    """Change U and F as adding j, in hand, to the sums will: a step of Kalman's filter."""
    cdef Py_ssize_t r, v, n = b.link_stride
    cdef double w = b.loadings[j], psi = sign * b.uniquenesses[j]
    cdef double scale = w / (psi + w * w * b.posterior[q * n + q])
    cdef double squared_error = variance_of(b, j) - w * (2 * b.links[q] - w * b.scores[q * n + q])
    cdef double* gains = b.scratch
    cdef double* news = b.scratch + n  # of the scores, in the innovation x_j − w f_q
    cdef double* entries
    cdef vec gain, change
    for v in range(n // LANES):
        gain = load(b.posterior + q * n + v * LANES) * scale
        change = load(b.links + v * LANES) - load(b.scores + q * n + v * LANES) * w
        store(gains + v * LANES, gain)
        store(news + v * LANES, change + gain * (squared_error / 2))
    for v in range(n // LANES):
        gain, change = load(gains + v * LANES), load(news + v * LANES)
        for r in range(b.Q):
            entries = b.scores + r * n + v * LANES
            store(entries, load(entries) + change * gains[r] + gain * news[r])
    condition(b, q, w * w / psi)


cdef inline double count_member(BlockSums* b, Py_ssize_t j, Py_ssize_t q, int sign) noexcept nogil:
    if correlated(b):  # O(Q²), where starting over from the sums would be O(Q³)
        observe(b, j, q, sign)
    cdef double a = add_to_sums(b, j, q, sign)
    if not correlated(b):
        find_posterior(b, q)
    return a


cdef double recount_sums(BlockSums* b) noexcept nogil:
    """Make the sums afresh. Return log|C| + tr C⁻¹ S as if Φ were I, by the chain rule."""
    cdef Py_ssize_t j, q
    cdef double u, total = 0, product = 1
    cdef Placement x
    memset(b.cross, 0, b.Q * b.p * sizeof(double))
    memset(b.precision, 0, b.Q * sizeof(double))
    memset(b.sizes, 0, b.Q * sizeof(Py_ssize_t))
    memset(b.quadratic, 0, link_size(b.Q, b.link_stride) * sizeof(double))
    for j in range(b.p):
        q = b.partition[j]
        if q != UNPLACED:
            u = 1 / (1 + b.precision[q])
            x = Placement(
                block=q, u=u, c=u * b.cross[q * b.p + j], t=u * u * b.quadratic[diagonal(b, q)],
                variance=variance_of(b, j), floor=0, weight=b.weight,
                w=b.loadings[j], psi=b.uniquenesses[j],
            )
            total += misfit(&x) / residual_variance(&x)
            product *= residual_variance(&x)
            if not LEAST_PRODUCT < product < MOST_PRODUCT:
                total, product = total + log(product), 1
            add_to_cross(b, j, q, add_to_sums(b, j, q, 1))
    for q in range(b.Q // b.reach):
        find_posterior(b, q)
    return total + log(product)


cdef void take_out(BlockSums* b, Py_ssize_t j) noexcept nogil:
    """Remove predictor j from the sums, and keep it in hand."""
    cdef Py_ssize_t k, q = b.partition[j]
    cdef double own = b.loadings[j] * b.loadings[j] / b.uniquenesses[j]
    b.owed = 0
    if q != UNPLACED and own < MAX_DOMINANCE * (b.precision[q] - own):
        find_links(b, j)
        b.owed, b.stale = count_member(b, j, q, -1), b.cross[q * b.p + j]
        b.cross[q * b.p + j] += b.owed * variance_of(b, j)
    elif q != UNPLACED:
        memset(b.cross + q * b.p, 0, b.p * sizeof(double))
        b.precision[q], b.sizes[q], b.quadratic[diagonal(b, q)] = 0, 0, 0
        for k in range(b.link_stride):
            b.quadratic[q * b.link_stride + k] = b.quadratic[k * b.link_stride + q] = 0
        for k in range(b.p):
            if b.partition[k] == q and k != j:
                add_to_cross(b, k, q, add_to_sums(b, k, q, 1))
        find_posterior(b, q)
    find_links(b, j)


cdef inline void put_in(BlockSums* b, Py_ssize_t j, const Placement* x) noexcept nogil:
    cdef Py_ssize_t home = b.partition[j]
    b.partition[j], b.loadings[j], b.uniquenesses[j] = x.block, x.w, x.psi
    cdef double a = count_member(b, j, x.block, 1)
    if b.owed != 0:
        b.cross[home * b.p + j] = b.stale
        if home == x.block:
            a += b.owed
        else:
            add_to_cross(b, j, home, b.owed)
    add_to_cross(b, j, x.block, a)


cdef inline Placement placement_in(
    const BlockSums* b, Py_ssize_t j, Py_ssize_t q, double floor
) noexcept nogil:
    """Describe j, the predictor in hand, as a member of block q."""
    return Placement(
        block=q, u=b.posterior[diagonal(b, q)], c=link(b, j, q), t=score_variance(b, q),
        variance=variance_of(b, j), floor=floor, weight=b.weight,
        w=b.loadings[j], psi=b.uniquenesses[j],
    )
