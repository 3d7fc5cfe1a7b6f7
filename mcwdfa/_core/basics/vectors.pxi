# Vector arithmetic that the other kernels are made of.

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

cdef extern from *:
    const double ROUNDING_SHIFT "0x1.8p52"
    const double LOG_2PI "1.8378770664093454836"


cdef inline vec vector_exp(vec x) noexcept nogil:
    """exp(x) for x ≤ 0, as 2^k exp(r) with |r| ≤ ½ log 2. Zero where it would be subnormal."""
    cdef vec lowest = splat(-690.0)
    cdef vec bounded = if_less(x, lowest, lowest, x)
    cdef vec shifted = bounded * M_LOG2E + ROUNDING_SHIFT
    cdef vec r = bounded - (shifted - ROUNDING_SHIFT) * M_LN2
    cdef double coefficient = 1.0 / 479001600.0  # 1 / 12!
    cdef vec series = splat(coefficient)
    cdef int k
    for k in range(12, 0, -1):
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
    for power in range(19, 0, -2):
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


cdef inline void multiply_squares(
    const double* left, const double* right, Py_ssize_t n, double* out
) noexcept nogil:
    """out = left · right, for small n × n matrices."""
    cdef Py_ssize_t i, j, k
    cdef vec sums
    cdef double total
    for i in range(n):
        for j in range(n // LANES):
            sums = splat(0.0)
            for k in range(n):
                sums += load(right + k * n + j * LANES) * left[i * n + k]
            store(out + i * n + j * LANES, sums)
        for j in range(n // LANES * LANES, n):
            total = 0
            for k in range(n):
                total += right[k * n + j] * left[i * n + k]
            out[i * n + j] = total


cdef inline void transpose_block(
    const double* source, Py_ssize_t source_stride, double* target, Py_ssize_t target_stride
) noexcept nogil:
    """Transpose LANES × LANES values, by log2(LANES) perfect shuffles."""
    cdef vec lines[LANES]
    cdef vec zipped[LANES]
    cdef int i, _
    for i in range(LANES):
        lines[i] = load(source + i * source_stride)
    for _ in range(3 if LANES == 8 else LANES // 2):
        for i in range(LANES // 2):
            zipped[2 * i] = zip_low(lines[i], lines[i + LANES // 2])
            zipped[2 * i + 1] = zip_high(lines[i], lines[i + LANES // 2])
        for i in range(LANES):
            lines[i] = zipped[i]
    for i in range(LANES):
        store(target + i * target_stride, lines[i])


cdef inline void multiply_panel(
    const double* left,
    Py_ssize_t left_stride,
    const double* right,
    Py_ssize_t depth,
    double* out,
    Py_ssize_t out_stride,
    int n_vectors,
    const double* intercepts,
) noexcept nogil:
    """out[i, j] += Σ_k left[k, i] right[k, j], for i < PANEL and j < n_vectors · LANES.

    Unless they are NULL, the sums start from intercepts[i] in place of out[i, j]. The lines of
    `right` are TILE apart. Pass a constant `n_vectors`, so that the sums stay in registers.
    """
    cdef vec sums[PANEL][VECTORS]
    cdef vec line[VECTORS]
    cdef Py_ssize_t k
    cdef int i, v
    for i in range(PANEL):
        for v in range(n_vectors):
            if intercepts == NULL:
                sums[i][v] = load(out + i * out_stride + v * LANES)
            else:
                sums[i][v] = splat(intercepts[i])
    for k in range(depth):
        for v in range(n_vectors):
            line[v] = load(right + k * TILE + v * LANES)
        for i in range(PANEL):
            for v in range(n_vectors):
                sums[i][v] += line[v] * left[k * left_stride + i]
    for i in range(PANEL):
        for v in range(n_vectors):
            store(out + i * out_stride + v * LANES, sums[i][v])
