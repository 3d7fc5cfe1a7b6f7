# The density of x under C = Λ Λ' + Ψ with a dense Λ, in O(pQ) for each row. With r = x − μ,
#
#     U = (I + Λ' Ψ⁻¹ Λ)⁻¹,     A = U Λ' Ψ⁻¹,     f = A r,
#     r' C⁻¹ r = |f|² + Σ (r_j − λ_j' f)² / ψ_j,     log|C| = Σ log ψ_j − log|U|.

cimport cython
from libc.math cimport log, sqrt
from libc.string cimport memset


cdef struct FactorPosterior:  # the factors' posterior in one component
    Py_ssize_t p, Q
    double* root  # (Q, Q) upper triangular, R' R = U⁻¹
    double* coefficients  # (Q, p) A
    double* line  # (Q,) scratch
    double log_determinant  # of C


cdef FactorPosterior new_factor_posterior(Arena arena, Py_ssize_t p, Py_ssize_t Q) except *:
    return FactorPosterior(p, Q, arena.doubles(Q * Q), arena.doubles(Q * p), arena.doubles(Q), 0)


cdef void solve_with_root(
    const double* root, Py_ssize_t Q, double* lines, Py_ssize_t length
) noexcept nogil:
    """Replace lines, (Q, length), with (R' R)⁻¹ lines."""
    cdef Py_ssize_t k, q
    for q in range(Q):
        for k in range(q):
            add_scaled(lines + q * length, lines + k * length, -root[k * Q + q], length)
        rescale(lines + q * length, 1 / root[q * Q + q], length)
    for q in range(Q - 1, -1, -1):
        for k in range(q + 1, Q):
            add_scaled(lines + q * length, lines + k * length, -root[q * Q + k], length)
        rescale(lines + q * length, 1 / root[q * Q + q], length)


cdef void find_factor_posterior(
    FactorPosterior* s, const double* loadings, const double* uniquenesses
) noexcept nogil:
    """Loadings are (Q, p). Rotations build R without squaring, which a tiny ψ would not survive."""
    cdef Py_ssize_t j, k, q, p = s.p, Q = s.Q
    cdef double gain, radius, cosine, sine, kept
    cdef double* row
    memset(s.root, 0, Q * Q * sizeof(double))
    for q in range(Q):
        s.root[q * Q + q] = 1
    s.log_determinant = 0
    for j in range(p):
        s.log_determinant += log(uniquenesses[j])
        gain = 1 / sqrt(uniquenesses[j])
        for q in range(Q):
            s.line[q] = loadings[q * p + j] * gain
            s.coefficients[q * p + j] = s.line[q] * gain
        for q in range(Q):
            row = s.root + q * Q
            radius = sqrt(row[q] * row[q] + s.line[q] * s.line[q])
            cosine, sine = row[q] / radius, s.line[q] / radius
            for k in range(q, Q):
                kept = row[k]
                row[k] = cosine * kept + sine * s.line[k]
                s.line[k] = cosine * s.line[k] - sine * kept
    for q in range(Q):
        s.log_determinant += 2 * log(s.root[q * Q + q])
    solve_with_root(s.root, Q, s.coefficients, p)


@cython.final
cdef class FactorDensity(Density):
    """N(x; μ_g, Λ_g Λ_g' + Ψ_g)."""

    cdef Py_ssize_t n_factors
    cdef LinearMap scores  # x to every component's f
    cdef LinearMap* fitted  # (G,) f to −(μ + Λ f) / √ψ
    cdef double* gains  # (G, p) 1 / √ψ

    def __cinit__(self, means, factors):
        cdef Py_ssize_t g, j, q, G = extent(factors.loadings, 0), Q = extent(factors.loadings, 1)
        cdef Py_ssize_t p = extent(factors.loadings, 2), d = max(p, extent(means, 1))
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
