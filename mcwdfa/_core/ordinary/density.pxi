# The density of x under C = Λ Λ' + Ψ with a dense Λ, in O(pQ) for each row. With r = x − μ
# and the factors' posterior mean f = A r,
#
#     r' C⁻¹ r = |f|² + Σ (r_j − λ_j' f)² / ψ_j.
#
# Uses: basics/memory, basics/arrays, basics/vectors, basics/linear_map, passes/density,
#       ordinary/posterior

cimport cython
from libc.math cimport sqrt


@cython.final
cdef class FactorDensity(Density):
    """N(x; μ_g, Λ_g Λ_g' + Ψ_g)."""

    cdef Py_ssize_t n_factors
    cdef LinearMap scores  # x to every component's f
    cdef LinearMap* fitted  # (G,) f to −(μ + Λ f) / √ψ
    cdef double* gains  # (G, p) 1 / √ψ

    def __cinit__(self, means, factors):
        cdef Py_ssize_t g, j, q, G = extent(factors.loadings, 0), Q = extent(factors.loadings, 1)
        cdef Py_ssize_t p = extent(factors.loadings, 2), d = row_length(means, p)
        cdef const double* mean = doubles_of(means, G * d)
        cdef const double* loadings = doubles_of(factors.loadings, G * Q * p)
        cdef const double* uniquenesses = doubles_of(factors.uniquenesses, G * p)
        self.allocate(G, p)
        self.n_factors, self.gains = Q, self.arena.doubles(G * p)
        self.scores = new_linear_map(self.arena, p, G * Q)
        self.fitted = <LinearMap*>self.arena.take(G * sizeof(LinearMap))
        self.scratch_size = (self.scores.stride + round_up(p, PANEL)) * TILE
        cdef FactorPosterior s = new_factor_posterior(self.arena, p, Q)
        cdef const double* line
        cdef double gain
        for g in range(G):
            find_factor_posterior(&s, loadings + g * Q * p, uniquenesses + g * p)
            self.log_determinants[g] = s.log_determinant + p * LOG_2PI
            for q in range(Q):
                line = s.coefficients + q * p
                set_output(&self.scores, g * Q + q, line, -dot(line, mean + g * d, p))
            self.fitted[g] = new_linear_map(self.arena, Q, p)
            for j in range(p):
                self.gains[g * p + j] = gain = 1 / sqrt(uniquenesses[g * p + j])
                for q in range(Q):
                    s.line[q] = -loadings[(g * Q + q) * p + j] * gain
                set_output(&self.fitted[g], j, s.line, -mean[g * d + j] * gain)

    cdef void add_distances(
        self, const double* columns, double* deviances, double* scratch
    ) noexcept nogil:
        cdef Py_ssize_t g, j, v, p = self.n_columns, Q = self.n_factors
        cdef double* fitted = scratch + self.scores.stride * TILE
        cdef vec totals[VECTORS]
        cdef vec residual
        apply_linear_map(&self.scores, columns, scratch)
        for g in range(self.n_components):
            add_squares(scratch + g * Q * TILE, Q, deviances + g * TILE)
            apply_linear_map(&self.fitted[g], scratch + g * Q * TILE, fitted)
            for v in range(VECTORS):
                totals[v] = load(deviances + g * TILE + v * LANES)
            for j in range(p):
                for v in range(VECTORS):
                    residual = load(columns + j * TILE + v * LANES) * self.gains[g * p + j]
                    residual += load(fitted + j * TILE + v * LANES)
                    totals[v] += residual * residual
            for v in range(VECTORS):
                store(deviances + g * TILE + v * LANES, totals[v])
