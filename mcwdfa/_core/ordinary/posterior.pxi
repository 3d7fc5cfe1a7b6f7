# The factors' posterior under C = Λ Λ' + Ψ with a dense Λ. Given r = x − μ it is N(A r, U), where
#
#     U = (I + Λ' Ψ⁻¹ Λ)⁻¹,     A = U Λ' Ψ⁻¹,     log|C| = Σ log ψ_j − log|U|.
#
# Uses: basics/memory, basics/matrices, basics/cholesky

from libc.math cimport log, sqrt


cdef struct FactorPosterior:  # the factors' posterior in one component
    Py_ssize_t p, Q
    double* root  # (Q, Q) upper triangular, R' R = U⁻¹
    double* coefficients  # (Q, p) A
    double* line  # (Q,) scratch
    double log_determinant  # of C


cdef FactorPosterior new_factor_posterior(Arena arena, Py_ssize_t p, Py_ssize_t Q) except *:
    return FactorPosterior(p, Q, arena.doubles(Q * Q), arena.doubles(Q * p), arena.doubles(Q), 0)


cdef void find_factor_posterior(
    FactorPosterior* s, const double* loadings, const double* uniquenesses
) noexcept nogil:
    """Loadings are (Q, p). Rotations build R without squaring, which a tiny ψ would not survive."""
    cdef Py_ssize_t j, k, q, p = s.p, Q = s.Q
    cdef double gain, radius, cosine, sine, kept
    cdef double* row
    set_identity(s.root, Q)
    s.log_determinant = 0
    for j in range(p):
        s.log_determinant += log(uniquenesses[j])
        gain = 1 / sqrt(uniquenesses[j])
        for q in range(Q):
            s.line[q] = loadings[q * p + j] * gain
            s.coefficients[q * p + j] = s.line[q] * gain
        for q in range(Q):
            row = s.root + q * Q
            radius = sqrt(row[q] * row[q] + s.line[q] * s.line[q])
            cosine, sine = row[q] / radius, s.line[q] / radius
            for k in range(q, Q):
                kept = row[k]
                row[k] = cosine * kept + sine * s.line[k]
                s.line[k] = cosine * s.line[k] - sine * kept
    for q in range(Q):
        s.log_determinant += 2 * log(s.root[q * Q + q])
    solve_with_root(s.root, Q, s.coefficients, p)
