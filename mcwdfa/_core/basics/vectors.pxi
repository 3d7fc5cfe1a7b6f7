# Vector arithmetic that the other kernels are made of.
#
# Uses: nothing

from libc.math cimport INFINITY, M_LN2, M_LOG2E, M_SQRT2

cdef extern from "simd.h" nogil:
    # Declared as a double so that Cython passes +, -, * and / through to the C vector type.
    ctypedef double vec
    enum:
        LANES
        VECTORS
        PANEL
        TILE
    vec splat(double x)
    vec lane_numbers()
    vec load(const double* source)
    vec load_floats(const float* source)
    void store(double* target, vec x)
    vec zip_low(vec a, vec b)
    vec zip_high(vec a, vec b)
    vec if_less(vec a, vec b, vec yes, vec no)
    vec power_of_two(vec shifted)
    vec exponent_of(vec x)
    vec vector_sqrt(vec x)
    double sum_lanes(vec x)
    int lowest_bit "__builtin_ctz"(unsigned bits)
    void prefetch "__builtin_prefetch"(const void* address, int for_writing, int locality)

cdef enum:
    MOST_LANES = 8  # at any instruction level
    # Both series are cut where the next term is lost in rounding.
    EXP_DEGREE = 12
    LOG_DEGREE = 19

cdef extern from *:
    const double EXP_DEGREE_FACTORIAL "479001600.0"
    const double LEAST_EXPONENT "(-690.0)"  # its exp is 10⁻³⁰⁰, clear of the slow subnormals
    const double ROUNDING_SHIFT "0x1.8p52"  # adding it rounds to an integer, in the lowest bits
    const double LOG_2PI "1.8378770664093454836"


cdef inline vec vector_abs(vec x) noexcept nogil:
    return if_less(x, splat(0.0), -x, x)


cdef inline vec vector_exp(vec x) noexcept nogil:
    """exp(x) for x ≤ 0, as 2^k exp(r) with |r| ≤ ½ log 2. Zero where it would be subnormal."""
    cdef vec lowest = splat(LEAST_EXPONENT)
    cdef vec bounded = if_less(x, lowest, lowest, x)
    cdef vec shifted = bounded * M_LOG2E + ROUNDING_SHIFT
    cdef vec r = bounded - (shifted - ROUNDING_SHIFT) * M_LN2
    cdef double coefficient = 1.0 / EXP_DEGREE_FACTORIAL
    cdef vec series = splat(coefficient)
    cdef int k
    for k in range(EXP_DEGREE, 0, -1):
        coefficient *= k
        series = series * r + coefficient
    return if_less(x, lowest, splat(0.0), series * power_of_two(shifted))


cdef inline vec vector_log(vec x) noexcept nogil:
    """log(x) for x ≥ 1, as k log 2 + 2 artanh((m − 1) / (m + 1)) with x = 2^k m."""
    cdef vec k = exponent_of(x * M_SQRT2)
    cdef vec m = x * power_of_two(ROUNDING_SHIFT - k)
    cdef vec s = (m - 1.0) / (m + 1.0)
    cdef vec series = splat(0.0)
    cdef int power
    for power in range(LOG_DEGREE, 0, -2):
        series = series * (s * s) + 2.0 / power
    return k * M_LN2 + series * s


cdef inline void add_scaled(
    double* target, const double* source, double factor, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t j = 0
    while j + LANES <= count:
        store(target + j, load(target + j) + load(source + j) * factor)
        j += LANES
    while j < count:
        target[j] += source[j] * factor
        j += 1


cdef inline void rescale(double* values, double factor, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(count):
        values[j] *= factor


cdef inline double dot(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    cdef double total = 0
    cdef vec sums = splat(0.0)
    cdef Py_ssize_t j, n_whole = count // LANES * LANES
    if n_whole:
        for j in range(count // LANES):
            sums += load(a + j * LANES) * load(b + j * LANES)
        total = sum_lanes(sums)
    for j in range(n_whole, count):
        total += a[j] * b[j]
    return total


cdef Py_ssize_t least_sum(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    """The first j at which a[j] + b[j] is least."""
    cdef double sums[LANES]
    cdef double places[LANES]
    cdef vec line, least = splat(INFINITY), where = splat(0.0), here = lane_numbers()
    cdef double value = INFINITY, place = count
    cdef Py_ssize_t j
    for j in range(count // LANES):
        line = load(a + j * LANES) + load(b + j * LANES)
        where, least = if_less(line, least, here, where), if_less(line, least, line, least)
        here += <double>LANES
    store(sums, least)
    store(places, where)
    for j in range(LANES):
        value = min(value, sums[j])
    for j in range(LANES):
        place = min(place, places[j] if sums[j] == value else INFINITY)
    for j in range(count // LANES * LANES, count):
        if a[j] + b[j] < value:
            value, place = a[j] + b[j], j
    return <Py_ssize_t>place
