# Responsibilities and log-densities of a tile, from the densities of a model's parts:
#
#     log p = log Σ_g exp(−½ D_g),   z_g = exp(−½ D_g) / p,
#     D_g = −2 log π_g + Σ over the densities of (log|2π C_g| + r' C_g⁻¹ r).

cimport cython
from cpython.object cimport PyObject
from libc.math cimport INFINITY, log


cdef class Density:
    """G Gaussian densities over some of a table's columns. A subclass supplies the distances."""

    cdef Arena arena
    cdef Py_ssize_t n_components
    cdef Py_ssize_t n_columns  # the leading columns that it reads
    cdef Py_ssize_t scratch_size
    cdef double* log_determinants  # (G,) log|2π C_g|

    cdef int allocate(self, Py_ssize_t n_components, Py_ssize_t n_columns) except -1:
        self.arena = Arena()
        self.n_components, self.n_columns = n_components, n_columns
        self.log_determinants = self.arena.zeros(n_components)
        return 0

    cdef void add_distances(
        self, const double* columns, double* deviances, double* scratch
    ) noexcept nogil:
        """Add r' C_g⁻¹ r to deviances, (G, TILE)."""


cdef struct LinearMap:  # K affine functions of a row
    double* coefficients  # (stride / PANEL, n_inputs, PANEL)
    double* intercepts  # (stride,)
    Py_ssize_t* depths  # (stride / PANEL,) inputs up to each panel's last nonzero coefficient
    Py_ssize_t n_inputs
    Py_ssize_t stride  # K, padded to whole panels


cdef LinearMap new_linear_map(Arena arena, Py_ssize_t n_inputs, Py_ssize_t n_outputs) except *:
    cdef Py_ssize_t k, stride = round_up(n_outputs, PANEL)
    cdef Py_ssize_t* depths = arena.indices(stride // PANEL)
    for k in range(stride // PANEL):
        depths[k] = 0
    return LinearMap(arena.zeros(n_inputs * stride), arena.zeros(stride), depths, n_inputs, stride)


cdef void set_output(
    LinearMap* map, Py_ssize_t k, const double* slopes, double intercept
) noexcept nogil:
    cdef Py_ssize_t j, depth = map.n_inputs, panel = k // PANEL
    while depth and slopes[depth - 1] == 0:
        depth -= 1
    for j in range(depth):
        map.coefficients[(panel * map.n_inputs + j) * PANEL + k % PANEL] = slopes[j]
    map.intercepts[k], map.depths[panel] = intercept, max(map.depths[panel], depth)


cdef LinearMap linear_map_of(
    Arena arena, object slopes, object intercepts, Py_ssize_t K, Py_ssize_t p
) except *:
    cdef const double* slope = doubles_of(slopes, K * p)
    cdef const double* intercept = doubles_of(intercepts, K)
    cdef LinearMap functions = new_linear_map(arena, p, K)
    cdef Py_ssize_t k
    for k in range(K):
        set_output(&functions, k, slope + k * p, intercept[k])
    return functions


cdef void apply_linear_map(const LinearMap* map, const double* columns, double* out) noexcept nogil:
    """Fill out, (stride, TILE)."""
    cdef Py_ssize_t panel
    for panel in range(map.stride // PANEL):
        multiply_panel(
            map.coefficients + panel * map.n_inputs * PANEL, PANEL, columns, map.depths[panel],
            out + panel * PANEL * TILE, TILE, VECTORS, map.intercepts + panel * PANEL,
        )


cdef inline void add_squares(const double* lines, Py_ssize_t count, double* out) noexcept nogil:
    """Add to out, (TILE,), the squares of lines, (count, TILE)."""
    cdef Py_ssize_t k, v
    cdef vec total, value
    for v in range(VECTORS):
        total = load(out + v * LANES)
        for k in range(count):
            value = load(lines + k * TILE + v * LANES)
            total += value * value
        store(out + v * LANES, total)


cdef struct Posterior:
    double* responsibilities  # (G, TILE)
    double* log_densities  # (TILE,)
    double* scratch


@cython.final
cdef class Mixture:
    """Mixing proportions, and densities whose product is each component's."""

    cdef Arena arena
    cdef tuple owners
    cdef PyObject** densities
    cdef readonly Py_ssize_t n_components
    cdef Py_ssize_t n_densities, n_columns, scratch_size
    cdef double* constants

    def __cinit__(self, proportions, densities):
        cdef Py_ssize_t g, k, G = extent(proportions, 0)
        cdef const double* shares = doubles_of(proportions, G)
        cdef Density density
        self.arena, self.owners = Arena(), tuple(densities)
        self.n_components, self.n_densities = G, len(self.owners)
        self.densities = <PyObject**>self.arena.take(self.n_densities * sizeof(PyObject*))
        self.constants = self.arena.doubles(G)
        for g in range(G):
            self.constants[g] = -2 * log(shares[g])
        for k in range(self.n_densities):
            density = self.owners[k]
            if density is None or density.n_components != G:
                raise ValueError(f"A mixture of {G} components needs densities of as many.")
            self.densities[k] = <PyObject*>density
            self.n_columns = max(self.n_columns, density.n_columns)
            self.scratch_size = max(self.scratch_size, density.scratch_size)
            add_scaled(self.constants, density.log_determinants, 1, G)

    cdef Posterior new_posterior(self, Arena arena, Table table) except *:
        if self.n_columns > table.n_columns:
            raise ValueError("The mixture has more columns than the table.")
        return Posterior(
            arena.doubles(self.n_components * TILE),
            arena.doubles(TILE),
            arena.doubles(self.scratch_size),
        )

    cdef void evaluate(
        self, const Tile* tile, const Py_ssize_t* labels, Posterior* out
    ) noexcept nogil:
        """A row with a label of 0 or more belongs to that component alone."""
        cdef Py_ssize_t g, k, r, v, G = self.n_components
        cdef double* deviances = out.responsibilities
        for g in range(G):
            for v in range(VECTORS):
                store(deviances + g * TILE + v * LANES, splat(self.constants[g]))
        for k in range(self.n_densities):
            (<Density>self.densities[k]).add_distances(tile.columns, deviances, out.scratch)
        if labels != NULL:
            for r in range(tile.count):
                for g in range(G):
                    if 0 <= labels[tile.first + r] != g:
                        deviances[g * TILE + r] = INFINITY
        for v in range(VECTORS):
            store(out.log_densities + v * LANES, normalise(deviances + v * LANES, G))


cdef inline vec normalise(double* values, Py_ssize_t G) noexcept nogil:
    """Turn one vector of rows' deviances into responsibilities, and return their log-densities.

    A row with a NaN or an infinity gets a log-density that is not finite.
    """
    cdef vec value, least = load(values), total = splat(0.0)
    cdef Py_ssize_t g
    for g in range(1, G):
        value = load(values + g * TILE)
        least = if_less(value, least, value, least)
    for g in range(G):
        value = vector_exp((least - load(values + g * TILE)) * 0.5)
        store(values + g * TILE, value)
        total += value
    value = splat(1.0) / total
    for g in range(G):
        store(values + g * TILE, load(values + g * TILE) * value)
    return vector_log(total) - least * 0.5
