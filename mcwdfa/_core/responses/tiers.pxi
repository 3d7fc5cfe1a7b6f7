# Responses whose slopes have different penalties. They are taken in an order, and each is regressed
# on the predictors and on the responses before it. From the regression (b, R) of all the responses
# under response j's penalty, and γ = R_<<⁻¹ R_<j,
#
#     B_j = b_j + γ' (B_< − b_<),     Σ_j< = γ' Σ_<<,     Σ_jj = R_jj − γ' R_<j + γ' Σ_<j.
#
# Uses: basics/memory, basics/arrays, basics/vectors, basics/matrices, basics/cholesky

from libc.string cimport memcpy, memset


cdef void invert_ordered_root(
    const double* matrix, const Py_ssize_t* order, Py_ssize_t M, double* root, double* work
) noexcept nogil:
    """Fill root with the inverse Cholesky factor of the matrix with its lines in that order."""
    cdef Py_ssize_t i, j
    for i in range(M):
        for j in range(M):
            work[i * M + j] = matrix[order[i] * M + order[j]]
    invert_root(work, M, root)


def overlay_tier(regression, tier, responses, Py_ssize_t first):
    """Take the responses from place `first` on, given those before them, from another regression.

    `responses` is their order. Only the slopes and the noise are updated.
    """
    cdef Py_ssize_t g, i, j, k, G = extent(regression.slopes, 0)
    cdef Py_ssize_t M = extent(regression.slopes, 1), p = extent(regression.slopes, 2)
    cdef const Py_ssize_t* order = order_of(responses, M)
    cdef double* slopes = doubles_of(regression.slopes, G * M * p)
    cdef double* noise = doubles_of(regression.noise, G * M * M)
    cdef const double* own_slopes = doubles_of(tier.slopes, G * M * p)
    cdef const double* own_noise = doubles_of(tier.noise, G * M * M)
    cdef Arena arena = Arena()
    cdef double* root = arena.doubles(2 * M * M)
    cdef double* line
    cdef double* covariances
    cdef double gamma, pivot
    with nogil:
        for g in range(G):
            invert_ordered_root(own_noise + g * M * M, order, M, root, root + M * M)
            for j in range(max(first, 0), M):
                line, covariances = slopes + (g * M + order[j]) * p, noise + (g * M + order[j]) * M
                pivot = root[j * M + j]
                memcpy(line, own_slopes + (g * M + order[j]) * p, p * sizeof(double))
                memset(covariances, 0, M * sizeof(double))
                for i in range(j):
                    gamma, k = -root[j * M + i] / pivot, g * M + order[i]
                    add_scaled(line, slopes + k * p, gamma, p)
                    add_scaled(line, own_slopes + k * p, -gamma, p)
                    add_scaled(covariances, noise + k * M, gamma, M)
                covariances[order[j]] = 1 / (pivot * pivot)
                for i in range(j):
                    covariances[order[j]] -= root[j * M + i] / pivot * covariances[order[i]]
                    noise[(g * M + order[i]) * M + order[j]] = covariances[order[i]]


def slope_penalty(regression, penalties, tiers, responses, target):
    """Return ½ Σ_g Σ_m λ_gm |row m of H_g Δ_g|², where Δ_g is B_g less the target, unless None.

    `penalties` is (tiers, G). H_g whitens the responses one by one in their order, `responses`.
    """
    cdef Py_ssize_t g, m, G = extent(regression.slopes, 0), n_tiers = extent(penalties, 0)
    cdef Py_ssize_t M = extent(regression.slopes, 1), p = extent(regression.slopes, 2)
    cdef const double* slopes = doubles_of(regression.slopes, G * M * p)
    cdef const double* noise = doubles_of(regression.noise, G * M * M)
    cdef const double* whiteners = doubles_of(regression.whiteners, G * M * M)
    cdef const double* lambdas = doubles_of(penalties, n_tiers * G)
    cdef const double* centre = doubles_or_null(target, M * p)
    cdef const Py_ssize_t* tier = partition_of(tiers, M, 0, n_tiers)
    cdef const Py_ssize_t* order = order_of(responses, M)
    cdef Arena arena = Arena()
    cdef double* departures = arena.doubles(M * p)
    cdef double* line = arena.doubles(p)
    cdef double* root = arena.doubles(2 * M * M)
    cdef double total = 0
    for g in range(G):
        for m in range(M):
            memcpy(departures + m * p, slopes + (g * M + order[m]) * p, p * sizeof(double))
            if centre != NULL:
                add_scaled(departures + m * p, centre + order[m] * p, -1, p)
        if n_tiers == 1:  # any H then serves, and the density's is exact on a floor
            memcpy(root, whiteners + g * M * M, M * M * sizeof(double))
        else:
            invert_ordered_root(noise + g * M * M, order, M, root, root + M * M)
        for m in range(M):
            negated_combination(departures, root + m * M, M, p, line)
            total += lambdas[tier[order[m]] * G + g] * dot(line, line, p)
    return total / 2
