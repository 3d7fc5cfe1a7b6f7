# Central intervals of univariate Gaussian mixtures: the roots of Σ_g z_g Φ((y − m_g) / s_g) = Φ(z).

from libc.math cimport INFINITY, M_PI, M_SQRT1_2, erfc, exp, fabs, sqrt


cdef double lower_quantile(
    const double* shares, const double* centres, const double* scales, Py_ssize_t G, Py_ssize_t M,
    double z, double side,
) noexcept nogil:
    """The quantile of side · y, by Newton's method inside the components' own quantiles."""
    cdef double tail = erfc(-z * M_SQRT1_2) / 2, negligible = 1e-10 * tail
    cdef double low = INFINITY, high = -INFINITY, y = 0, own, excess, density, step
    cdef Py_ssize_t g, _
    for g in range(G):
        if shares[g] > negligible:
            own = side * centres[g * M] + z * scales[g * M]
            low, high, y = min(low, own), max(high, own), y + shares[g] * own
    if low == high:
        return low
    for _ in range(200):
        y = y if low <= y <= high else (low + high) / 2
        excess, density = -tail, 0
        for g in range(G):
            if shares[g] > negligible:
                own = (y - side * centres[g * M]) / scales[g * M]
                excess += shares[g] * erfc(-own * M_SQRT1_2) / 2
                density += shares[g] * exp(-own * own / 2) / scales[g * M]
        low, high = (low, y) if excess > 0 else (y, high)
        step = excess * sqrt(2 * M_PI) / density
        if fabs(excess) < 1e-6 * tail and low <= y - step <= high:
            return y - step
        y = y - step if low < y - step < high else (low + high) / 2
    return y


def mixture_interval(responsibilities, centres, scales, double z, out):
    """Fill out, (n, 2, M), with both ends. Centres and scales are (n, G, M), and z < 0."""
    cdef Py_ssize_t end, i, m, n = extent(centres, 0), G = extent(centres, 1)
    cdef Py_ssize_t M = extent(centres, 2)
    cdef const double* shares = doubles_of(responsibilities, n * G)
    cdef const double* means = doubles_of(centres, n * G * M)
    cdef const double* sds = doubles_of(scales, n * G * M)
    cdef double* ends = doubles_of(out, n * 2 * M)
    cdef double side
    with nogil:
        for i in range(n):
            for end in range(2):
                side = 1 - 2 * end
                for m in range(M):
                    ends[(2 * i + end) * M + m] = side * lower_quantile(
                        shares + i * G, means + i * G * M + m, sds + i * G * M + m, G, M, z, side
                    )
