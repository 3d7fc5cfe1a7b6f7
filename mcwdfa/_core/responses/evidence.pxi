# What the marginal likelihood of a ridge regression needs, at each ridge k = λ / n of a grid. With
# e_j the eigenvalues of S_xx, and c_j the responses' covariances with its eigenvectors,
#
#     R = S_yy − Σ_j c_j c_j' / (e_j + k),     price = Σ_j log(1 + e_j / k),
#
# and the slopes have Σ_j e_j / (e_j + k) degrees of freedom.
#
# Uses: basics/limits, basics/memory, basics/arrays, basics/vectors

from libc.math cimport log


def trace_ridges(eigenvalues, projections, responses, ridges, variances, prices, freedoms):
    """Fill variances, (k, M), with R's diagonal, and prices and freedoms, (k,). c is (M, r)."""
    cdef Py_ssize_t j, k, m, K = extent(ridges, 0), M = extent(projections, 0)
    cdef Py_ssize_t r = extent(eigenvalues, 0)
    cdef const double* e = doubles_of(eigenvalues, r)
    cdef const double* c = doubles_of(projections, M * r)
    cdef const double* S = doubles_of(responses, M * M)
    cdef const double* grid = doubles_of(ridges, K)
    cdef double* variance_out = doubles_of(variances, K * M)
    cdef double* price_out = doubles_of(prices, K)
    cdef double* freedom_out = doubles_of(freedoms, K)
    cdef Arena arena = Arena()
    cdef double* inverses = arena.doubles(r)
    cdef double* squares = arena.doubles(M * r)
    cdef double product
    with nogil:
        for j in range(M * r):
            squares[j] = c[j] * c[j]
        for k in range(K):
            for j in range(r):
                inverses[j] = 1 / (e[j] + grid[k])
            price_out[k], product = 0, 1
            for j in range(r):
                product *= grid[k] * inverses[j]
                if product < LEAST_PRODUCT:
                    price_out[k], product = price_out[k] - log(product), 1
            price_out[k] -= log(product)
            freedom_out[k] = dot(inverses, e, r)
            for m in range(M):
                variance_out[k * M + m] = S[m * M + m] - dot(inverses, squares + m * r, r)


def chain_ridges(eigenvalues, projections, responses, ridges, double least, variances):
    """Fill variances, (k, M), with each response's in R given those before it, or with `least`."""
    cdef Py_ssize_t i, j, k, m, K = extent(ridges, 0), M = extent(projections, 0)
    cdef Py_ssize_t r = extent(eigenvalues, 0)
    cdef const double* e = doubles_of(eigenvalues, r)
    cdef const double* c = doubles_of(projections, M * r)
    cdef const double* S = doubles_of(responses, M * M)
    cdef const double* grid = doubles_of(ridges, K)
    cdef double* out = doubles_of(variances, K * M)
    cdef Arena arena = Arena()
    cdef double* slopes = arena.doubles(r)
    cdef double* R = arena.doubles(M * M)
    cdef double pivot
    with nogil:
        for k in range(K):
            for m in range(M):
                for j in range(r):
                    slopes[j] = c[m * r + j] / (e[j] + grid[k])
                for i in range(m, M):
                    R[m * M + i] = S[m * M + i] - dot(slopes, c + i * r, r)
            for m in range(M):
                pivot = R[m * M + m]
                out[k * M + m] = max(pivot, least)
                if pivot > least:
                    for i in range(m + 1, M):
                        add_scaled(R + i * M + i, R + m * M + i, -R[m * M + i] / pivot, M - i)
