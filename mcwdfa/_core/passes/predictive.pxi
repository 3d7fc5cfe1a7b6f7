# The spread of new responses. For each row and response it is that of a univariate mixture
#
#     Σ_g z_g N(m_g, s_g²),     m_g = b_g + B_g' x,     s_g² = v_g (1 + 1 / n_g + r' V_g r),
#
# and the ends of an interval are its quantiles.
#
# Uses: basics/memory, basics/arrays, basics/vectors, basics/linear_map, passes/table,
#       passes/density, passes/mixture, passes/quantiles

from scipy.special import ndtri


def predict_spread(
    Table table not None,
    Mixture mixture not None,
    Py_ssize_t start,
    Py_ssize_t stop,
    Density leverages not None,
    laws,
    double tail,
    out,
):
    """Fill out with the standard deviations, (n, 1, M), or given a tail the interval, (n, 2, M).

    The distances of `leverages` are r' V_g r. Like the kernels of passes/scoring.pxi, it fills
    rows start to stop, and returns whether all were finite.
    """
    cdef bint interval = tail != 0
    cdef Py_ssize_t n_ends = 2 if interval else 1
    cdef Py_ssize_t count, end, g, k, m, r, v, G = mixture.n_components
    cdef Py_ssize_t M = extent(laws.slopes, 1), p = mixture.n_columns
    if leverages.n_components != G or leverages.n_columns != p:
        raise ValueError("The leverages do not match the mixture.")
    cdef const double* units = doubles_of(laws.scales, G * M)
    cdef const double* sizes = doubles_of(laws.sizes, G)
    cdef double* results = doubles_of(out, table.n_rows * n_ends * M)
    cdef Arena arena = Arena()
    cdef Tile* tile = table.new_tile(arena, start, stop)
    cdef Posterior posterior = mixture.new_posterior(arena, table)
    cdef LinearMap regressions = linear_map_of(arena, laws.slopes, laws.intercepts, G * M, p)
    cdef double* centres = arena.doubles(regressions.stride * TILE)
    cdef double* widths = arena.doubles(G * TILE)  # s_g / √v_g
    cdef double* scratch = arena.doubles(leverages.scratch_size)
    cdef double* lines = arena.doubles((3 * G + 1) * LANES)
    cdef double* answers = lines + 3 * G * LANES
    cdef UnivariateMixture law = UnivariateMixture(
        G, NULL, lines, lines + G * LANES, lines + 2 * G * LANES
    )
    cdef double side, z = ndtri(tail)
    cdef vec scale, share
    cdef bint finite = True
    with nogil:
        while table.advance(tile, stop, need_rows=False, need_columns=True):
            mixture.evaluate(tile, table.labels, &posterior)
            finite = finite and all_finite(posterior.log_densities, tile.count)
            zero_negligible(posterior.responsibilities, G, QUANTILE_TOLERANCE * tail)
            apply_linear_map(&regressions, tile.columns, centres)
            for k in range(G * VECTORS):
                store(widths + k * LANES, splat(1 + 1 / sizes[k // VECTORS]))
            leverages.add_distances(tile.columns, widths, scratch)
            for k in range(G * VECTORS):  # a component without a share may have overflowed
                share = load(posterior.responsibilities + k * LANES)
                scale = vector_sqrt(load(widths + k * LANES))
                store(widths + k * LANES, if_less(splat(0.0), share, scale, splat(1.0)))
            for k in range(round_up(tile.count, LANES) // LANES * M):
                v, m = k // M * LANES, k % M
                law.shares = posterior.responsibilities + v
                for g in range(G):
                    scale = load(widths + g * TILE + v) * units[g * M + m]
                    store(law.centres + g * LANES, load(centres + (g * M + m) * TILE + v))
                    store(law.scales + g * LANES, scale)
                    store(law.precisions + g * LANES, splat(1.0) / scale)
                for end in range(n_ends):
                    if interval:
                        side = 1 if end == 0 else -1  # the upper end of y is the lower end of −y
                        store(answers, side * lower_quantile(&law, tail, z, side))
                    else:
                        store(answers, standard_deviation(&law))
                    count = min(<Py_ssize_t>LANES, tile.count - v)
                    finite = finite and all_finite(answers, count)
                    for r in range(count):
                        results[((tile.first + v + r) * n_ends + end) * M + m] = answers[r]
    return finite
