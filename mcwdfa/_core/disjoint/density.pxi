# The density of x under C = W V Φ V' W + Ψ. Within a block, z_j = (x_j − μ_j) / √ψ_j varies by its
# factor only along the unit vector b_j = w_j / √(ψ_j d), where d = Σ w_j² / ψ_j. So with each
# block's s = Σ b_j z_j, and their covariance K = I + √d Φ √d,
#
#     r' C⁻¹ r = Σ (z_j − b_j s)² + s' K⁻¹ s,     log|C| = Σ log ψ_j + log|K|.
#
# This is Woodbury's identity as a sum of squares, which does not cancel when a ψ is tiny. A row
# costs O(p), plus O(Q²) if the factors correlate; otherwise K is diagonal.
#
# Uses: basics/arrays, basics/vectors, basics/cholesky, passes/density

cimport cython
from libc.math cimport log, sqrt


cdef struct Term:  # one predictor, in units of √ψ
    Py_ssize_t offset  # of its column in a tile
    double gain
    double shift
    double loading


@cython.final
cdef class DisjointDensity(Density):
    """N(x; μ_g, W_g V_g Φ_g V_g' W_g + Ψ_g)."""

    cdef Py_ssize_t n_factors, reach  # each factor is linked to all Q, or only to itself
    cdef Term* terms  # (G, p), block by block
    cdef Py_ssize_t* sizes  # (G, Q)
    cdef double* whiteners  # (G, Q, reach) lower triangular H, H' H = K⁻¹

    def __cinit__(self, means, blocks, Py_ssize_t Q):
        cdef Py_ssize_t g, j, q, G = extent(blocks.loadings, 0), p = extent(blocks.loadings, 1)
        cdef Py_ssize_t d = row_length(means, p)
        cdef const double* mean = doubles_of(means, G * d)
        cdef const Py_ssize_t* partition = partition_of(blocks.partition, G * p, 0, Q)
        cdef const double* loadings = doubles_of(blocks.loadings, G * p)
        cdef const double* uniquenesses = doubles_of(blocks.uniquenesses, G * p)
        cdef Py_ssize_t reach = Q if extent(blocks.correlations, 2) > 1 else 1
        cdef const double* correlations = doubles_of(blocks.correlations, G * Q * reach)
        self.allocate(G, p)
        self.n_factors, self.reach, self.scratch_size = Q, reach, (p + Q) * TILE
        self.terms = <Term*>self.arena.take(G * p * sizeof(Term))
        self.sizes = self.arena.indices(G * Q)
        self.whiteners = self.arena.doubles(G * Q * reach)
        cdef Py_ssize_t* places = self.arena.indices(Q)
        cdef Py_ssize_t* sizes
        cdef double* lengths = self.arena.doubles(Q)  # √d
        cdef double* spread = self.arena.doubles(reach * reach)
        cdef Term* term
        for g in range(G):
            sizes = self.sizes + g * Q
            for q in range(Q):
                sizes[q], lengths[q] = 0, 0
            for j in range(g * p, (g + 1) * p):
                sizes[partition[j]] += 1
            for q in range(Q):
                places[q] = places[q - 1] + sizes[q - 1] if q > 0 else g * p
            for j in range(p):
                q = partition[g * p + j]
                term = &self.terms[places[q]]
                places[q] += 1
                term.offset = j * TILE
                term.gain = 1 / sqrt(uniquenesses[g * p + j])
                term.shift = -mean[g * d + j] * term.gain
                term.loading = loadings[g * p + j] * term.gain
                lengths[q] += term.loading * term.loading
                self.log_determinants[g] += log(uniquenesses[g * p + j]) + LOG_2PI
            for q in range(Q):
                lengths[q] = sqrt(lengths[q])
                if lengths[q] != 0:
                    for j in range(places[q] - sizes[q], places[q]):
                        self.terms[j].loading /= lengths[q]
            for q in range(Q // reach):
                j = (g * Q + q) * reach
                self.log_determinants[g] += whiten_factors(
                    correlations + j, lengths + q, reach, spread, self.whiteners + j
                )

    cdef void add_distances(
        self, const double* columns, double* deviances, double* scratch
    ) noexcept nogil:
        cdef vec totals[VECTORS]
        cdef vec sums[VECTORS]
        cdef vec value
        cdef Term term
        cdef const Term* terms = self.terms
        cdef const double* whitener = self.whiteners
        cdef double* earlier = scratch + self.n_columns * TILE  # the linked blocks' s
        cdef Py_ssize_t g, k, q, v, size, n_earlier, Q = self.n_factors, reach = self.reach
        for g in range(self.n_components):
            for v in range(VECTORS):
                totals[v] = load(deviances + g * TILE + v * LANES)
            for q in range(Q):
                size, n_earlier = self.sizes[g * Q + q], q if reach > 1 else 0
                for v in range(VECTORS):
                    sums[v] = splat(0.0)
                for k in range(size):
                    term = terms[k]
                    for v in range(VECTORS):
                        value = load(columns + term.offset + v * LANES) * term.gain + term.shift
                        store(scratch + k * TILE + v * LANES, value)
                        sums[v] += value * term.loading
                for k in range(size):
                    term = terms[k]
                    for v in range(VECTORS):
                        value = load(scratch + k * TILE + v * LANES) - sums[v] * term.loading
                        totals[v] += value * value
                for v in range(VECTORS):
                    store(earlier + n_earlier * TILE + v * LANES, sums[v])
                    sums[v] *= whitener[n_earlier]
                for k in range(n_earlier):
                    for v in range(VECTORS):
                        sums[v] += load(earlier + k * TILE + v * LANES) * whitener[k]
                for v in range(VECTORS):
                    totals[v] += sums[v] * sums[v]
                terms += size
                whitener += reach
            for v in range(VECTORS):
                store(deviances + g * TILE + v * LANES, totals[v])


cdef double whiten_factors(
    const double* correlations, const double* lengths, Py_ssize_t n, double* spread, double* out
) noexcept nogil:
    """Fill out with H for n linked factors, and return log|K|."""
    cdef Py_ssize_t q, r
    for q in range(n):
        for r in range(n):
            # K = I + √d Φ √d. Spelt otherwise, the sum is fused, and so rounded, differently.
            spread[q * n + r] = lengths[q] * correlations[q * n + r] * lengths[r] + (q == r)
    invert_root(spread, n, out)
    return log_determinant_from(out, n)
