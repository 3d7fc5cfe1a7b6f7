# Results for each row of a table. Every kernel fills rows start to stop of outputs that are as long
# as the table, and returns whether all of those rows had a finite density.
#
# Uses: basics/memory, basics/arrays, basics/vectors, basics/linear_map, passes/table,
#       passes/mixture


cdef inline Py_ssize_t most_probable(const double* responsibilities, Py_ssize_t G) noexcept nogil:
    cdef Py_ssize_t g, best = 0
    cdef double largest = responsibilities[0]
    for g in range(1, G):
        best = g if responsibilities[g * TILE] > largest else best
        largest = max(largest, responsibilities[g * TILE])
    return best


def score_rows(
    Table table not None,
    Mixture mixture not None,
    Py_ssize_t start,
    Py_ssize_t stop,
    log_densities=None,
    responsibilities=None,
    components=None,
    certainties=None,
):
    """Fill any of: log p, (n,); z_g, (n, G); argmax_g z_g, (n,); max_g z_g, (n,)."""
    cdef Py_ssize_t g, r, row, n = table.n_rows, G = mixture.n_components
    cdef double* log_density_out = doubles_or_null(log_densities, n)
    cdef double* responsibility_out = doubles_or_null(responsibilities, n * G)
    cdef Py_ssize_t* component_out = NULL if components is None else indices_of(components, n)
    cdef double* certainty_out = doubles_or_null(certainties, n)
    cdef Arena arena = Arena()
    cdef Tile* tile = table.new_tile(arena, start, stop)
    cdef Posterior posterior = mixture.new_posterior(arena, table)
    cdef const double* shares
    cdef bint finite = True
    with nogil:
        while table.advance(tile, stop, need_rows=False, need_columns=True):
            mixture.evaluate(tile, table.labels, &posterior)
            finite = finite and all_finite(posterior.log_densities, tile.count)
            for r in range(tile.count):
                row, shares = tile.first + r, posterior.responsibilities + r
                if log_density_out != NULL:
                    log_density_out[row] = posterior.log_densities[r]
                if responsibility_out != NULL:
                    for g in range(G):
                        responsibility_out[row * G + g] = shares[g * TILE]
                if component_out != NULL:
                    component_out[row] = most_probable(shares, G)
                if certainty_out != NULL:
                    certainty_out[row] = shares[most_probable(shares, G) * TILE]
    return finite


def mix_linear(
    Table table not None,
    Mixture mixture not None,
    Py_ssize_t start,
    Py_ssize_t stop,
    slopes,
    intercepts,
    bint hard,
    out,
):
    """Fill out, (n, K), with Σ_g z_g (intercepts_g + slopes_g x); slopes are (G, K, p).

    With `hard`, z is 1 for the most probable component. This gives predictions and factor scores.
    """
    cdef Py_ssize_t g, k, r, v, G = mixture.n_components
    cdef Py_ssize_t K = extent(slopes, 1), p = extent(slopes, 2)
    if p > table.n_columns:
        raise ValueError("The slopes have more columns than the table.")
    cdef double* results = doubles_of(out, table.n_rows * K)
    cdef Arena arena = Arena()
    cdef Tile* tile = table.new_tile(arena, start, stop)
    cdef Posterior posterior = mixture.new_posterior(arena, table)
    cdef LinearMap functions = linear_map_of(arena, slopes, intercepts, G * K, p)
    cdef double* values = arena.doubles(functions.stride * TILE)
    cdef double* shares = posterior.responsibilities
    cdef vec total
    cdef bint finite = True
    with nogil:
        while table.advance(tile, stop, need_rows=False, need_columns=True):
            mixture.evaluate(tile, table.labels, &posterior)
            finite = finite and all_finite(posterior.log_densities, tile.count)
            apply_linear_map(&functions, tile.columns, values)
            if not hard:  # leave the average in the first component's place
                for k in range(K):
                    for v in range(VECTORS):
                        total = splat(0.0)
                        for g in range(G):
                            total += load(shares + g * TILE + v * LANES) * load(
                                values + (g * K + k) * TILE + v * LANES
                            )
                        store(values + k * TILE + v * LANES, total)
            for r in range(tile.count):
                g = most_probable(shares + r, G) if hard else 0
                for k in range(K):
                    results[(tile.first + r) * K + k] = values[(g * K + k) * TILE + r]
    return finite
