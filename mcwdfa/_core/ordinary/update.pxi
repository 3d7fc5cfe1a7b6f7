# Ascent on a dense Λ and Ψ, given each component's covariance S. With the posterior's A and U,
#
#     c = A S,     T = A S A',     e_j = S_jj − 2 λ_j' c_j + λ_j' T λ_j,
#     log|C| + tr C⁻¹ S = log|C| + tr T + Σ e_j / ψ_j.
#
# Each round takes a parameter-expanded EM step, then a scoring step on Ψ alone. EM by itself
# crawls as a ψ nears zero.
#
# Uses: basics/limits, basics/memory, basics/arrays, basics/vectors, basics/matrices,
#       basics/cholesky, ordinary/posterior

from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport dgemm

cdef enum:
    SCORING_TRIES = 3  # few, since each costs an E-step and the EM step has already gained

cdef extern from *:
    const double MOST_FALL "0.9"  # the share of a ψ that one step may take, so it stays positive
    # 1 − λ_j' A_j below which the scoring step for ψ_j is lost in rounding
    const double LEAST_SLACK "1e-6"


cdef struct Analyser:  # one component
    const double* covariance  # (p, stride)
    double weight
    double* loadings  # (Q, p)
    double* uniquenesses  # (p,)
    double* saved  # (p,) uniquenesses to go back to
    FactorPosterior posterior
    double* cross  # (Q, p) c
    double* second  # (Q, Q) T + U, the factors' second moment
    double* misfits  # (p,) e
    double deviance  # weight · (log|C| + tr C⁻¹ S)


cdef struct AnalyserGroup:  # components that share parameters, or one that shares none
    Analyser* members
    int count, p, Q, stride
    bint shared_loadings, shared_uniquenesses, isotropic
    const double* floors
    const double* shape
    double* numerators  # (count, p)
    double* denominators  # (count, p)
    double* lines  # (Q, p) scratch
    double* square  # (Q, Q) scratch


cdef void find_misfits(AnalyserGroup* group, Analyser* m, double* out) noexcept nogil:
    """Fill out with S_jj − 2 λ_j' c_j + λ_j' second λ_j."""
    cdef double one = 1, minus_two = -2
    cdef Py_ssize_t j, q, p = group.p
    memcpy(group.lines, m.cross, group.Q * p * sizeof(double))
    dgemm(
        "N", "N", &group.p, &group.Q, &group.Q, &one, m.loadings, &group.p, m.second, &group.Q,
        &minus_two, group.lines, &group.p,
    )
    for j in range(p):
        out[j] = m.covariance[j * group.stride + j]
    for q in range(group.Q):
        for j in range(p):
            out[j] += m.loadings[q * p + j] * group.lines[q * p + j]


cdef double take_e_step(AnalyserGroup* group) noexcept nogil:
    """Find every component's c, T + U and e, and return the summed deviance."""
    cdef double one = 1, zero = 0, total = 0
    cdef Py_ssize_t g, j, q, Q = group.Q
    cdef Analyser* m
    for g in range(group.count):
        m = &group.members[g]
        find_factor_posterior(&m.posterior, m.loadings, m.uniquenesses)
        dgemm(
            "N", "N", &group.p, &group.Q, &group.p, &one, <double*>m.covariance, &group.stride,
            m.posterior.coefficients, &group.p, &zero, m.cross, &group.p,
        )
        dgemm(
            "T", "N", &group.Q, &group.Q, &group.p, &one, m.posterior.coefficients, &group.p,
            m.cross, &group.p, &zero, m.second, &group.Q,
        )
        find_misfits(group, m, m.misfits)
        m.deviance = m.posterior.log_determinant
        for j in range(group.p):
            m.deviance += max(m.misfits[j], 0.0) / m.uniquenesses[j]
        for q in range(Q):
            m.deviance += m.second[q * Q + q]
        set_identity(group.square, Q)
        solve_with_root(m.posterior.root, Q, group.square, Q)
        add_scaled(m.second, group.square, 1, Q * Q)
        m.deviance *= m.weight
        total += m.deviance
    return total


cdef void regress_on_factors(AnalyserGroup* group) noexcept nogil:
    """The EM update of Λ. A shared one weights each component by its n / ψ_j."""
    cdef Py_ssize_t g, j, q, p = group.p, Q = group.Q
    cdef double share
    cdef Analyser* m
    if not group.shared_loadings:
        for g in range(group.count):
            m = &group.members[g]
            memcpy(group.square, m.second, Q * Q * sizeof(double))
            memcpy(m.loadings, m.cross, Q * p * sizeof(double))
            upper_cholesky(group.square, Q)
            solve_with_root(group.square, Q, m.loadings, p)
        return
    for j in range(p):
        memset(group.square, 0, Q * Q * sizeof(double))
        memset(group.lines, 0, Q * sizeof(double))
        for g in range(group.count):
            m = &group.members[g]
            share = m.weight / m.uniquenesses[j]
            add_scaled(group.square, m.second, share, Q * Q)
            for q in range(Q):
                group.lines[q] += share * m.cross[q * p + j]
        upper_cholesky(group.square, Q)
        solve_with_root(group.square, Q, group.lines, 1)
        for g in range(group.count):
            for q in range(Q):
                group.members[g].loadings[q * p + j] = group.lines[q]


cdef void standardise_factors(AnalyserGroup* group) noexcept nogil:
    """Fold the factors' second moment into Λ, so that they have unit variance again."""
    cdef Py_ssize_t g, k, q, p = group.p, Q = group.Q
    cdef Py_ssize_t span = group.count if group.shared_loadings else 1
    cdef double weight
    cdef Analyser* m
    for g in range(group.count):
        m = &group.members[g]
        if g % span == 0:
            memset(group.square, 0, Q * Q * sizeof(double))
            weight = 0
            for k in range(span):
                add_scaled(group.square, m[k].second, m[k].weight, Q * Q)
                weight += m[k].weight
            rescale(group.square, 1 / weight, Q * Q)
            upper_cholesky(group.square, Q)
        for q in range(Q):
            rescale(m.loadings + q * p, group.square[q * Q + q], p)
            for k in range(q + 1, Q):
                add_scaled(m.loadings + q * p, m.loadings + k * p, group.square[q * Q + k], p)


cdef void tie_ratios(AnalyserGroup* group) noexcept nogil:
    """Replace each numerator with its ratio to the denominator, both summed over tied ψ."""
    cdef Py_ssize_t g, j, first, column, p = group.p
    cdef Py_ssize_t span = group.count if group.shared_uniquenesses else 1
    cdef Py_ssize_t width = p if group.isotropic else 1
    cdef double above, below
    for first in range(group.count // span):
        for column in range(p // width):
            above, below = 0, 0
            for g in range(first, first + span):
                for j in range(column, column + width):
                    above += group.members[g].weight * group.numerators[g * p + j]
                    below += group.members[g].weight * group.denominators[g * p + j]
            for g in range(first, first + span):
                for j in range(column, column + width):
                    group.numerators[g * p + j] = above / below


cdef void take_em_step(AnalyserGroup* group) noexcept nogil:
    cdef Py_ssize_t g, j, p = group.p
    regress_on_factors(group)
    for g in range(group.count):
        find_misfits(group, &group.members[g], group.numerators + g * p)
        for j in range(p):
            group.numerators[g * p + j] /= group.shape[j]
            group.denominators[g * p + j] = 1
    tie_ratios(group)
    for g in range(group.count):
        for j in range(p):
            group.members[g].uniquenesses[j] = max(
                group.numerators[g * p + j] * group.shape[j], group.floors[j]
            )
    standardise_factors(group)


cdef double take_scoring_step(AnalyserGroup* group, double before) noexcept nogil:
    """Move each ψ toward its own optimum, all at once, as far as lowers the deviance; return it."""
    cdef Py_ssize_t g, j, q, attempt, p = group.p
    cdef double slack, after = before, length = 1
    cdef Analyser* m
    for g in range(group.count):
        m = &group.members[g]
        memcpy(m.saved, m.uniquenesses, p * sizeof(double))
        for j in range(p):
            slack = 1
            for q in range(group.Q):
                slack -= m.loadings[q * p + j] * m.posterior.coefficients[q * p + j]
            group.numerators[g * p + j] = m.misfits[j] / m.saved[j] - slack
            if slack < LEAST_SLACK:
                slack = LEAST_SLACK
                group.numerators[g * p + j] = max(group.numerators[g * p + j], 0.0)
            group.denominators[g * p + j] = slack * slack
    tie_ratios(group)
    for attempt in range(SCORING_TRIES + 1):  # the last goes back to the saved Ψ
        for g in range(group.count):
            m = &group.members[g]
            for j in range(p):
                m.uniquenesses[j] = max(
                    m.saved[j] * (1 + length * max(group.numerators[g * p + j], -MOST_FALL)),
                    group.floors[j],
                )
        after = take_e_step(group)
        if after <= before:
            break
        length = length / BACKTRACK_FACTOR if attempt + 1 < SCORING_TRIES else 0
    return after


def refine_factors(
    structure, statistics, factors, Py_ssize_t max_steps, double tolerance, deviances
):
    """Take steps until one gains less than the tolerance; leave each component's −2 log L."""
    cdef Py_ssize_t g, k, _, G = extent(factors.loadings, 0), Q = extent(factors.loadings, 1)
    cdef Py_ssize_t p = extent(factors.loadings, 2), d = row_length(statistics.means, p)
    cdef const double* weights = doubles_of(statistics.counts, G)
    cdef const double* covariances = doubles_of(statistics.covariances, G * d * d)
    cdef double* loadings = doubles_of(factors.loadings, G * Q * p)
    cdef double* uniquenesses = doubles_of(factors.uniquenesses, G * p)
    cdef double* out = doubles_of(deviances, G)
    cdef Arena arena = Arena()
    cdef Analyser* members = <Analyser*>arena.take(G * sizeof(Analyser))
    for g in range(G):
        members[g] = Analyser(
            covariances + g * d * d, max(weights[g], EMPTY_WEIGHT), loadings + g * Q * p,
            uniquenesses + g * p, arena.doubles(p), new_factor_posterior(arena, p, Q),
            arena.doubles(Q * p), arena.doubles(Q * Q), arena.doubles(p), 0,
        )
    cdef AnalyserGroup group = AnalyserGroup(
        members, G if structure.shares_parameters else 1, p, Q, d,
        structure.shared_loadings, structure.shared_uniquenesses, structure.isotropic,
        doubles_of(structure.floors, p), doubles_of(structure.shape, p),
        arena.doubles(G * p), arena.doubles(G * p), arena.doubles(Q * p), arena.doubles(Q * Q),
    )
    cdef double before, after
    with nogil:
        for k in range(G // group.count):
            group.members = members + k
            after = take_e_step(&group)
            for _ in range(max_steps):
                take_em_step(&group)
                before, after = after, take_scoring_step(&group, take_e_step(&group))
                if before - after < 2 * tolerance:
                    break
        for g in range(G):
            out[g] = members[g].deviance
