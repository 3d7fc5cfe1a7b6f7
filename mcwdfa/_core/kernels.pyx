# cython: language_level=3, wraparound=False, cdivision=True
# cython: auto_pickle=False, binding=False
"""The compiled kernels: one extension, built once for each instruction level.

Symbols follow docs/model.md. Every kernel sees standardised columns, the p predictors first and
the M responses after them (d = p + M), and releases the GIL while it computes.

The included files share one namespace. Each names those that it draws on in a `Uses` line, and
comes after them. A folder uses only basics/, passes/ and itself.
"""

# Memory, vectors and small linear algebra.
include "basics/limits.pxi"
include "basics/memory.pxi"
include "basics/arrays.pxi"
include "basics/vectors.pxi"
include "basics/matrices.pxi"
include "basics/linear_map.pxi"
include "basics/cholesky.pxi"
include "basics/whitening.pxi"
include "basics/rank.pxi"

# Passes over the rows, for any densities.
include "passes/table.pxi"
include "passes/columns.pxi"
include "passes/density.pxi"
include "passes/mixture.pxi"
include "passes/scatter.pxi"
include "passes/tally.pxi"
include "passes/moments.pxi"
include "passes/scoring.pxi"
include "passes/quantiles.pxi"
include "passes/predictive.pxi"

# The responses given the predictors.
include "responses/regression.pxi"
include "responses/density.pxi"
include "responses/tiers.pxi"
include "responses/evidence.pxi"

# An unrestricted covariance of the predictors.
include "full/density.pxi"

# Ordinary factors: Λ Λ' + Ψ.
include "ordinary/posterior.pxi"
include "ordinary/density.pxi"
include "ordinary/update.pxi"

# Disjoint factors: W V Φ V' W + Ψ.
include "disjoint/density.pxi"
include "disjoint/placement.pxi"
include "disjoint/sums.pxi"
include "disjoint/correlations.pxi"
include "disjoint/sweep.pxi"
include "disjoint/ward.pxi"
include "disjoint/seed.pxi"
include "disjoint/jumps.pxi"
include "disjoint/solver.pxi"
