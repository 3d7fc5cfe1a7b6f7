# Responsibilities and log-densities of a tile, from the densities of a model's parts:
#
#     log p = log Σ_g exp(−½ D_g),   z_g = exp(−½ D_g) / p,
#     D_g = −2 log π_g + Σ over the densities of (log|2π C_g| + r' C_g⁻¹ r).
#
# Uses: basics/memory, basics/arrays, basics/vectors, passes/table, passes/density

cimport cython
from cpython.object cimport PyObject
from libc.math cimport INFINITY, isfinite, log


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


cdef inline void zero_negligible(double* shares, Py_ssize_t G, double negligible) noexcept nogil:
    cdef Py_ssize_t v
    cdef vec share
    for v in range(G * VECTORS):
        share = load(shares + v * LANES)
        store(shares + v * LANES, if_less(share, splat(negligible), splat(0.0), share))


cdef inline bint all_finite(const double* values, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t r, n_finite = 0
    for r in range(count):
        n_finite += 1 if isfinite(values[r]) else 0
    return n_finite == count
