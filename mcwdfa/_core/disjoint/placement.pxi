# The best loading w and uniqueness ψ for one predictor in one block, given the block's other
# members. Let u be the factor's posterior variance without the predictor, t the variance of the
# factor's score and c its covariance with the predictor. Each row then adds to −2 log L
#
#     log v + e / v,     v = ψ + w² u,     e = S_jj − 2 w c + w² t.
#
# Uses: basics/limits

from libc.math cimport cbrt, copysign, fabs, log, sqrt

cdef enum:
    MAX_CUBIC_STEPS = 60  # a safeguard: from its upper bound Newton's method needs only a few

cdef extern from *:
    const double CUBIC_TOLERANCE "1e-9"  # a relative step whose square, the error left, is rounding
    const double LEAST_SHARED_STEP "1e-7"  # relative; a shorter one's gain is lost in rounding


cdef struct Sharing:  # which parameters are common to the components
    bint partition
    bint loadings
    bint uniquenesses
    bint isotropic


cdef struct Placement:
    Py_ssize_t block
    double u, c, t, variance
    double floor  # of ψ
    double weight  # of the component
    double w, psi


cdef inline double misfit(const Placement* x) noexcept nogil:
    return max(x.variance - x.w * (2 * x.c - x.w * x.t), 0.0)


cdef inline double residual_variance(const Placement* x) noexcept nogil:
    return x.psi + x.w * x.w * x.u


cdef inline double cost(const Placement* x) noexcept nogil:
    return log(residual_variance(x)) + misfit(x) / residual_variance(x)


cdef inline double least_cost(const Placement* x) noexcept nogil:
    """A bound that no w and ψ can beat."""
    return log(max(0.0, x.variance - x.c * x.c / x.t)) + 1


cdef double best_loading(const Placement* x) noexcept nogil:
    """The best w for a given ψ: y = u |w| is the one positive root of y³ + |c| y² + a y − b."""
    cdef double c = fabs(x.c), b = c * x.psi * x.u
    cdef double a = (x.u + x.t) * x.psi - x.u * x.variance
    cdef double y, step, radical = sqrt(a * a + 4 * c * b)
    cdef int _
    if b == 0:
        return sqrt(max(-a, 0.0)) / x.u
    # The cubic is convex for y > 0, so Newton's method descends from any upper bound.
    y = 2 * b / (a + radical) if a > 0 else min((radical - a) / (2 * c), sqrt(-a) + cbrt(b))
    for _ in range(MAX_CUBIC_STEPS):
        step = (((y + c) * y + a) * y - b) / ((3 * y + 2 * c) * y + a)
        y -= step
        if step <= CUBIC_TOLERANCE * y:
            break
    return copysign(y / x.u, x.c)


cdef inline void fit_own(Placement* x, Sharing shared) noexcept nogil:
    """Set the parameters that belong to this predictor and component alone."""
    if shared.uniquenesses or shared.isotropic:
        if not shared.loadings:
            x.w = best_loading(x)
    elif shared.loadings:
        x.psi = max(misfit(x) - x.w * x.w * x.u, x.floor)
    else:
        x.psi = 0
        if x.t > 0:
            x.w = x.c / x.t
            x.psi = x.variance - x.w * (x.c + x.w * x.u)
        if not x.psi >= x.floor:
            x.psi = x.floor
            x.w = best_loading(x)


cdef double fit_each(Placement* xs, Py_ssize_t count, Sharing shared) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t g
    for g in range(count):
        fit_own(&xs[g], shared)
        total += xs[g].weight * cost(&xs[g])
    return total


cdef double scoring_step(const Placement* xs, Py_ssize_t count, bint loading) noexcept nogil:
    """Fisher's scoring step for a shared w, or else for a shared ψ."""
    cdef double gradient = 0, information = 0, precision, slope, lever
    cdef const Placement* x
    cdef Py_ssize_t g
    for g in range(count):
        x = &xs[g]
        precision = 1 / residual_variance(x)
        slope = precision * (1 - misfit(x) * precision)
        lever = 2 * x.w * x.u if loading else 1
        gradient += x.weight * lever * slope
        information += x.weight * (lever * precision) * (lever * precision)
        if loading:
            gradient += x.weight * 2 * (x.w * x.t - x.c) * precision
            information += x.weight * 2 * x.t * precision
    return -gradient / information if information > 0 else 0


cdef double improve_shared(
    Placement* xs, Py_ssize_t count, Sharing shared, bint loading, double before
) noexcept nogil:
    """Step the shared w or ψ, halving until the total cost, now `before`, does not rise."""
    cdef double start = xs[0].w if loading else xs[0].psi
    cdef double after = before, step = scoring_step(xs, count, loading)
    cdef Py_ssize_t g, attempt
    if not loading:
        step = max(step, xs[0].floor - start)
    if fabs(step) <= LEAST_SHARED_STEP * fabs(start):
        return before
    for attempt in range(MAX_BACKTRACKS + 1):
        step = step if attempt < MAX_BACKTRACKS else 0
        for g in range(count):
            if loading:
                xs[g].w = start + step
            else:
                xs[g].psi = max(start + step, xs[g].floor)
        after = fit_each(xs, count, shared)
        if after <= before:
            break
        step /= 2
    return after


cdef double fit_jointly(Placement* xs, Py_ssize_t count, Sharing shared) noexcept nogil:
    """Improve one predictor's parameters in all the components; return the weighted cost."""
    cdef double total = fit_each(xs, count, shared)
    if shared.loadings:
        total = improve_shared(xs, count, shared, loading=True, before=total)
    if shared.uniquenesses and not shared.isotropic:
        total = improve_shared(xs, count, shared, loading=False, before=total)
    return total
