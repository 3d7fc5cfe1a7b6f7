# The responses' density given the predictors:
#
#     −2 log p(y | x) = log|2π Σ| + |H (y − b − B' x)|²,     H' H = Σ⁻¹.
#
# Uses: basics/arrays, basics/vectors, basics/matrices, basics/linear_map, passes/density

cimport cython
from libc.string cimport memcpy


@cython.final
cdef class ResponseDensity(Density):
    """N(y; b_g + B_g' x, Σ_g): the whitened residuals are one linear map of the row."""

    cdef LinearMap residuals
    cdef Py_ssize_t n_responses

    def __cinit__(self, means, regression):
        cdef Py_ssize_t g, k, G = extent(regression.slopes, 0)
        cdef Py_ssize_t M = extent(regression.slopes, 1), p = extent(regression.slopes, 2)
        cdef Py_ssize_t d = p + M
        cdef const double* mean = doubles_of(means, G * d)
        cdef const double* slopes = doubles_of(regression.slopes, G * M * p)
        cdef const double* whiteners = doubles_of(regression.whiteners, G * M * M)
        cdef const double* log_determinants = doubles_of(regression.log_determinants, G)
        self.allocate(G, d)
        self.n_responses = M
        self.residuals = new_linear_map(self.arena, d, G * M)
        self.scratch_size = self.residuals.stride * TILE
        cdef double* line = self.arena.doubles(d)
        for g in range(G):
            self.log_determinants[g] = log_determinants[g] + M * LOG_2PI
            for k in range(g * M, (g + 1) * M):
                negated_combination(slopes + g * M * p, whiteners + k * M, M, p, line)
                memcpy(line + p, whiteners + k * M, M * sizeof(double))
                set_output(&self.residuals, k, line, -dot(line, mean + g * d, d))

    cdef void add_distances(
        self, const double* columns, double* deviances, double* scratch
    ) noexcept nogil:
        cdef Py_ssize_t g, M = self.n_responses
        apply_linear_map(&self.residuals, columns, scratch)
        for g in range(self.n_components):
            add_squares(scratch + g * M * TILE, M, deviances + g * TILE)
