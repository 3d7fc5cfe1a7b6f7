# K affine functions of every row of a tile at once:  out_k = intercept_k + Σ_j slope_kj z_j.
#
# Uses: basics/memory, basics/arrays, basics/vectors, basics/matrices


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
