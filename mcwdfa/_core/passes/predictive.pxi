# The spread of new responses. For each row and response it is that of a univariate mixture
#
#     Σ_g z_g N(m_g, s_g²),     m_g = b_g + B_g' x,     s_g² = v_g (1 + 1 / n_g + r' V_g r),
#
# and the ends of an interval are the roots of Σ_g z_g Φ((y − m_g) / s_g) = tail.

from libc.math cimport INFINITY, M_PI, sqrt

import numpy as np
from scipy.special import erfcx, ndtri

cdef enum:
    TAIL_TERMS = 14
    MAX_NEWTON_STEPS = 200

# With t = 4 / (4 + a), Φ(−a) exp(a² / 2) / t is a polynomial in t, to one part in 10¹⁰.
cdef double TAIL_POLYNOMIAL[TAIL_TERMS]
TAIL_POLYNOMIAL[:] = np.polynomial.Chebyshev.interpolate(
    lambda t: erfcx((4 / t - 4) / np.sqrt(2)) / (2 * t), TAIL_TERMS - 1, [0, 1]
).convert(kind=np.polynomial.Polynomial).coef[::-1]


cdef struct UnivariateMixture:  # one response's mixture, for one vector of rows
    Py_ssize_t G
    const double* shares  # (G, TILE)
    double* centres  # (G, LANES)
    double* scales  # (G, LANES)
    double* precisions  # (G, LANES) 1 / s


cdef inline vec normal_cdf(vec x, vec bell) noexcept nogil:
    """Φ(x), given bell = exp(−x² / 2)."""
    cdef vec t = splat(4.0) / (4.0 + if_less(x, splat(0.0), -x, x)), tail = splat(0.0)
    cdef int k
    for k in range(TAIL_TERMS):
        tail = tail * t + TAIL_POLYNOMIAL[k]
    tail *= t * bell
    return if_less(x, splat(0.0), tail, 1.0 - tail)


cdef vec lower_quantile(
    const UnivariateMixture* law, double tail, double z, double side
) noexcept nogil:
    """The quantile of side · y, by Newton's method inside the components' own quantiles."""
    cdef vec zero = splat(0.0), low = splat(INFINITY), high = -low, y = zero, total = zero
    cdef vec share, own, bell, mass, density, usable, moving, step, narrowest = low
    cdef Py_ssize_t g, _
    for g in range(law.G):
        share = load(law.shares + g * TILE)
        own = side * load(law.centres + g * LANES) + z * load(law.scales + g * LANES)
        low = if_less(zero, share, if_less(own, low, own, low), low)
        high = if_less(zero, share, if_less(own, high, high, own), high)
        y, total = y + share * own, total + share
        own = load(law.scales + g * LANES)
        narrowest = if_less(zero, share, if_less(own, narrowest, own, narrowest), narrowest)
    # Each lane stops by itself, so that a row's result owes nothing to its neighbours.
    y, moving = y / total, if_less(low, high, splat(1.0), zero)
    for _ in range(MAX_NEWTON_STEPS):
        if sum_lanes(moving) == 0:
            break
        mass, density = zero, zero
        for g in range(law.G):
            share = load(law.shares + g * TILE)
            own = (y - side * load(law.centres + g * LANES)) * load(law.precisions + g * LANES)
            bell = vector_exp(-0.5 * own * own)
            mass += share * normal_cdf(own, bell)
            density += share * bell * load(law.precisions + g * LANES)
        mass -= tail
        low, high = if_less(zero, mass, low, y), if_less(zero, mass, y, high)
        step = mass * sqrt(2 * M_PI) / density
        # y is one end of the bracket. Longer steps could swing from end to end for ever.
        usable = if_less(step * step, 0.25 * (high - low) * (high - low), splat(1.0), zero)
        moving *= if_less(splat((1e-10 * tail) ** 2), mass * mass, splat(1.0), zero)
        y = if_less(zero, moving, if_less(zero, usable, y - step, (low + high) * 0.5), y)
        # A short step needs no check. A small excess would not do: between components it is flat.
        moving *= if_less(step * step, 1e-11 * narrowest * narrowest, 1.0 - usable, splat(1.0))
    return y


cdef vec standard_deviation(const UnivariateMixture* law) noexcept nogil:
    cdef vec offset, scale, mean = splat(0.0), variance = splat(0.0)
    cdef Py_ssize_t g
    for g in range(law.G):
        mean += load(law.shares + g * TILE) * load(law.centres + g * LANES)
    for g in range(law.G):
        offset, scale = load(law.centres + g * LANES) - mean, load(law.scales + g * LANES)
        variance += load(law.shares + g * TILE) * (offset * offset + scale * scale)
    return vector_sqrt(variance)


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

    The distances of `leverages` are r' V_g r. Returns what the kernels of scoring.pxi do.
    """
    cdef Py_ssize_t count, end, g, k, m, r, v, G = mixture.n_components, n_ends = 2 if tail else 1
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
        while table.advance(tile, stop, False, True):
            mixture.evaluate(tile, table.labels, &posterior)
            finite &= all_finite(posterior.log_densities, tile.count)
            zero_negligible(posterior.responsibilities, G, 1e-10 * tail)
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
                    side = 1 - 2 * end
                    if tail:
                        store(answers, side * lower_quantile(&law, tail, z, side))
                    else:
                        store(answers, standard_deviation(&law))
                    count = min(<Py_ssize_t>LANES, tile.count - v)
                    finite &= all_finite(answers, count)
                    for r in range(count):
                        results[((tile.first + v + r) * n_ends + end) * M + m] = answers[r]
    return finite
