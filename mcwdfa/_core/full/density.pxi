# The density of x under an unrestricted covariance:  r' C⁻¹ r = |H r|²,  H' H = C⁻¹.
#
# Uses: basics/memory, basics/arrays, basics/vectors, basics/linear_map, passes/density

cimport cython


@cython.final
cdef class FullDensity(Density):
    """N(x; μ_g, C_g), from the roots H_g, (G, p, p), and the logs of |C_g|, (G,)."""

    cdef LinearMap* whitened  # (G,)

    def __cinit__(self, means, roots, logs):
        cdef Py_ssize_t g, k, G = extent(roots, 0)
        cdef Py_ssize_t p = extent(roots, 1), d = row_length(means, p)
        cdef const double* mean = doubles_of(means, G * d)
        cdef const double* whiteners = doubles_of(roots, G * p * p)
        cdef const double* log_determinants = doubles_of(logs, G)
        cdef const double* line
        cdef LinearMap* whitened
        self.allocate(G, p)
        self.whitened = <LinearMap*>self.arena.take(G * sizeof(LinearMap))
        self.scratch_size = round_up(p, PANEL) * TILE
        for g in range(G):
            self.log_determinants[g] = log_determinants[g] + p * LOG_2PI
            whitened = &self.whitened[g]
            whitened[0] = new_linear_map(self.arena, p, p)
            for k in range(p):
                line = whiteners + (g * p + k) * p
                set_output(whitened, k, line, -dot(line, mean + g * d, p))

    cdef void add_distances(
        self, const double* columns, double* deviances, double* scratch
    ) noexcept nogil:
        cdef Py_ssize_t g
        for g in range(self.n_components):
            apply_linear_map(&self.whitened[g], columns, scratch)
            add_squares(scratch, self.n_columns, deviances + g * TILE)
