# Each component's weight n, mean μ and covariance S, brought up to date from the sums of a pass.
# With (δn, s, A) = Σ w δ (1, z − μ, (z − μ)(z − μ)') and m = s / (n + δn),
#
#     S ← (n S + A) / (n + δn) − m m',     μ ← μ + m,     n ← n + δn.
#
# Uses: basics/limits, basics/memory, basics/arrays, basics/vectors, basics/matrices

cdef enum:
    # Subtraction has cost about three digits once a sum of squares is this far below its peak.
    MAX_CANCELLATION = 1000


def absorb(moments, list sums not None):
    """Add the chunks' sums to the moments in place, in order, and centre them on the new means.

    The first chunk's sums are overwritten. Returns whether a column's sum of squares has shrunk so
    far below its peak that the rows should be counted afresh.
    """
    cdef Py_ssize_t G = extent(moments.means, 0), d = extent(moments.means, 1)
    cdef Py_ssize_t c, g, i, j, n_chunks = len(sums), width = extent(sums[0], 1)
    if width <= d or width % MOST_LANES:
        raise ValueError("The sums do not match the moments.")
    cdef double* weights = doubles_of(moments.totals, G)
    cdef double* means = doubles_of(moments.means, G * d)
    cdef double* covariances = doubles_of(moments.covariances, G * d * d)
    cdef double* peaks = doubles_of(moments.peak_scatters, G * d)
    cdef Arena arena = Arena()
    cdef double** chunks = <double**>arena.take(n_chunks * sizeof(double*))
    for c in range(n_chunks):
        chunks[c] = doubles_of(sums[c], G * width * width)

    cdef double* shift = arena.doubles(d)
    cdef double* total
    cdef double* line
    cdef double before, kept, inverse, own_shift
    cdef bint imprecise = False
    with nogil:
        for g in range(G):
            total = chunks[0] + g * width * width
            for c in range(1, n_chunks):
                for i in range(d + 1):
                    line = chunks[c] + (g * width + i) * width
                    add_scaled(total + i * width, line, 1, round_up(i + 1, LANES))
            mirror_lower_triangle(total, width)
            before = weights[g]
            weights[g] += total[d * width + d]
            if weights[g] < EMPTY_WEIGHT:
                weights[g] = 0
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
