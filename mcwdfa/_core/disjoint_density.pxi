# The density of x under C = W V V' W + Ψ, in O(p) for each row. For each block, with r = x − μ,
#
#     u = 1 / (1 + Σ w_j² / ψ_j),     f = u Σ w_j r_j / ψ_j,
#     r' C⁻¹ r = f² + Σ (r_j − w_j f)² / ψ_j,     log|C| = Σ log ψ_j − log u.
#
# This is Woodbury's identity written as a sum of squares, which does not cancel when a ψ is tiny.

cimport cython
from libc.math cimport log, sqrt


cdef struct Term:  # one predictor, in units of √ψ
    Py_ssize_t offset  # of its column in a tile
    double gain
    double shift
    double loading


cdef Py_ssize_t* partition_of(
    object array, Py_ssize_t size, Py_ssize_t lowest, Py_ssize_t Q
) except NULL:
    cdef Py_ssize_t* partition = indices_of(array, size)
    cdef Py_ssize_t j
    for j in range(size):
        if not lowest <= partition[j] < Q:
            raise ValueError(f"A partition into {Q} blocks names block {partition[j]}.")
    return partition


@cython.final
cdef class DisjointDensity(Density):
    """N(x; μ_g, W_g V_g V_g' W_g + Ψ_g)."""

    cdef Py_ssize_t n_factors
    cdef Term* terms  # (G, p), block by block
    cdef Py_ssize_t* sizes  # (G, Q)
    cdef double* posterior_variances  # (G, Q) u

    def __cinit__(self, means, blocks, Py_ssize_t Q):
        cdef Py_ssize_t g, j, q, G = extent(blocks.loadings, 0), p = extent(blocks.loadings, 1)
        cdef Py_ssize_t d = max(p, extent(means, 1))
        cdef const double* mean = doubles_of(means, G * d)
        cdef const Py_ssize_t* partition = partition_of(blocks.partition, G * p, 0, Q)
        cdef const double* loadings = doubles_of(blocks.loadings, G * p)
        cdef const double* uniquenesses = doubles_of(blocks.uniquenesses, G * p)
        self.allocate(G, p)
        self.n_factors, self.scratch_size = Q, p * TILE
        self.terms = <Term*>self.arena.take(G * p * sizeof(Term))
        self.sizes = self.arena.indices(G * Q)
        self.posterior_variances = self.arena.zeros(G * Q)
        cdef Py_ssize_t* places = self.arena.indices(Q)
        cdef Py_ssize_t* sizes
        cdef double* variances
        cdef Term* term
        for g in range(G):
            sizes, variances = self.sizes + g * Q, self.posterior_variances + g * Q
            for q in range(Q):
                sizes[q] = 0
            for j in range(g * p, (g + 1) * p):
                sizes[partition[j]] += 1
            for q in range(Q):
                places[q] = places[q - 1] + sizes[q - 1] if q else g * p
            for j in range(p):
                q = partition[g * p + j]
                term = &self.terms[places[q]]
                places[q] += 1
                term.offset = j * TILE
                term.gain = 1 / sqrt(uniquenesses[g * p + j])
                term.shift = -mean[g * d + j] * term.gain
                term.loading = loadings[g * p + j] * term.gain
                variances[q] += term.loading * term.loading
                self.log_determinants[g] += log(uniquenesses[g * p + j]) + LOG_2PI
            for q in range(Q):
                variances[q] = 1 / (1 + variances[q])
                self.log_determinants[g] -= log(variances[q])

    cdef void add_distances(
        self, const double* columns, double* deviances, double* scratch
    ) noexcept nogil:
        cdef vec totals[VECTORS]
        cdef vec factors[VECTORS]
        cdef vec value
        cdef Term term
        cdef const Term* terms = self.terms
        cdef Py_ssize_t g, k, q, v, size, Q = self.n_factors
        for g in range(self.n_components):
            for v in range(VECTORS):
                totals[v] = load(deviances + g * TILE + v * LANES)
            for q in range(g * Q, (g + 1) * Q):
                size = self.sizes[q]
                for v in range(VECTORS):
                    factors[v] = splat(0.0)
                for k in range(size):
                    term = terms[k]
                    for v in range(VECTORS):
                        value = load(columns + term.offset + v * LANES) * term.gain + term.shift
                        store(scratch + k * TILE + v * LANES, value)
                        factors[v] += value * term.loading
                for v in range(VECTORS):
                    factors[v] *= self.posterior_variances[q]
                    totals[v] += factors[v] * factors[v]
                for k in range(size):
                    term = terms[k]
                    for v in range(VECTORS):
                        value = load(scratch + k * TILE + v * LANES) - factors[v] * term.loading
                        totals[v] += value * value
                terms += size
            for v in range(VECTORS):
                store(deviances + g * TILE + v * LANES, totals[v])
