# Each component's weight n, mean μ and covariance S, brought up to date from the sums of a pass.
# With (δn, s, A) = Σ w δ (1, z − μ, (z − μ)(z − μ)') and m = s / (n + δn),
#
#     S ← (n S + A) / (n + δn) − m m',     μ ← μ + m,     n ← n + δn.
#
# The count of rows is added up apart from n, so the moments may weigh the rows in any way.
#
# Uses: basics/limits, basics/memory, basics/arrays, basics/vectors, basics/matrices, passes/scatter

cdef enum:
    # Subtraction has cost about three digits once a sum of squares is this far below its peak.
    MAX_CANCELLATION = 1000


def absorb(moments, list sums not None):
    """Add the chunks' sums to the moments in place, in order, and centre them on the new means.

    The first chunk's sums are overwritten. Returns whether a column's sum of squares has shrunk so
    far below its peak that the rows should be counted afresh.
    """
    cdef Py_ssize_t G = extent(moments.means, 0), d = extent(moments.means, 1)
    cdef Py_ssize_t c, g, i, j, n_chunks = len(sums), width = extent(sums[0], 2)
    if width <= d or width % MOST_LANES:
        raise ValueError("The sums do not match the moments.")
    cdef double* counts = doubles_of(moments.counts, G)
    cdef double* weights = doubles_of(moments.weights, G)
    cdef double* means = doubles_of(moments.means, G * d)
    cdef double* covariances = doubles_of(moments.covariances, G * d * d)
    cdef double* peaks = doubles_of(moments.peak_scatters, G * d)
    cdef Arena arena = Arena()
    cdef double** chunks = <double**>arena.take(n_chunks * sizeof(double*))
    for c in range(n_chunks):
        chunks[c] = doubles_of(sums[c], G * (width + 1) * width)

    cdef double* shift = arena.doubles(d)
    cdef double* total
    cdef double* chunk
    cdef double* line
    cdef double before, kept, inverse, own_shift
    cdef bint imprecise = False
    with nogil:
        for g in range(G):
            total = chunks[0] + g * (width + 1) * width
            for c in range(1, n_chunks):
                chunk = chunks[c] + g * (width + 1) * width
                for i in range(d + 1):
                    add_scaled(total + i * width, chunk + i * width, 1, round_up(i + 1, LANES))
                add_scaled(total + width * width, chunk + width * width, 1, width)
            counts[g] += total[width * width + TOTAL_COUNT]
            mirror_lower_triangle(total, width)
            before = weights[g]
            weights[g] += total[d * width + d]
            if weights[g] < EMPTY_WEIGHT:
                weights[g] = counts[g] = 0
            inverse = 1 / weights[g] if weights[g] else 0
            kept = before * inverse
            for j in range(d):
                shift[j] = total[d * width + j] * inverse
                means[g * d + j] += shift[j]
            for i in range(d):
                line, own_shift = covariances + (g * d + i) * d, shift[i]
                peaks[g * d + i] = max(peaks[g * d + i], before * line[i] + total[i * width + i])
                for j in range(d):
                    line[j] = kept * line[j] + inverse * total[i * width + j] - own_shift * shift[j]
                line[i] = max(line[i], 0.0)
                if peaks[g * d + i] > MAX_CANCELLATION * weights[g] * (line[i] + ROUNDING_VARIANCE):
                    imprecise = True
    return imprecise
