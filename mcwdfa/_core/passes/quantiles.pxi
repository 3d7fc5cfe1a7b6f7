# The spread of a univariate mixture Σ_g z_g N(m_g, s_g²), for a vector of rows at once. Its
# variance is Σ_g z_g (s_g² + (m_g − mean)²), and a quantile is the root of
#
#     Σ_g z_g Φ((y − m_g) / s_g) = tail.
#
# Uses: basics/vectors

from libc.math cimport INFINITY, M_PI, sqrt

import numpy as np
from scipy.special import erfcx

cdef enum:
    TAIL_TERMS = 14  # enough for QUANTILE_TOLERANCE
    MAX_NEWTON_STEPS = 200  # a safeguard, with room for bisection across a wide bracket

cdef extern from *:
    const double QUANTILE_TOLERANCE "1e-10"  # of the tail's mass: Φ itself is no more accurate
    # A squared step, in variances of the narrowest component, that leaves about as large an error.
    const double SHORT_STEP "1e-11"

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
    cdef vec t = splat(4.0) / (4.0 + vector_abs(x)), tail = splat(0.0)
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
    cdef vec share, own, bell, mass, density, longest, moving, after_newton, step, narrowest = low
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
        longest = 0.25 * (high - low) * (high - low)  # squared, like the step
        moving = if_less(splat((QUANTILE_TOLERANCE * tail) ** 2), mass * mass, moving, zero)
        y = if_less(zero, moving, if_less(step * step, longest, y - step, (low + high) * 0.5), y)
        # A short step needs no check. A small excess would not do: between components it is flat.
        after_newton = if_less(step * step, SHORT_STEP * narrowest * narrowest, zero, moving)
        moving = if_less(step * step, longest, after_newton, moving)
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
