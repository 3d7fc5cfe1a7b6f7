# Products and transposes of small matrices, for which a call to BLAS would cost too much.
#
# Uses: basics/vectors

from libc.string cimport memset


cdef inline void set_identity(double* matrix, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    memset(matrix, 0, n * n * sizeof(double))
    for i in range(n):
        matrix[i * n + i] = 1


cdef inline void add_identity(double* matrix, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        matrix[i * n + i] += 1


cdef void negated_combination(
    const double* lines, const double* factors, Py_ssize_t M, Py_ssize_t p, double* out
) noexcept nogil:
    """Fill out with −Σ_m factors_m lines_m."""
    cdef Py_ssize_t m
    memset(out, 0, p * sizeof(double))
    for m in range(M):
        add_scaled(out, lines + m * p, -factors[m], p)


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


cdef void mirror_lower_triangle(double* matrix, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t i, j, block
    cdef double* corner
    for block in range(width // LANES):
        for j in range(block):
            transpose_block(
                matrix + (block * width + j) * LANES, width,
                matrix + (j * width + block) * LANES, width,
            )
        corner = matrix + block * LANES * (width + 1)
        for i in range(LANES):
            for j in range(i):
                corner[j * width + i] = corner[i * width + j]
