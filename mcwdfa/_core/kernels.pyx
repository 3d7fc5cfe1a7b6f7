# cython: language_level=3, wraparound=False, cdivision=True
# cython: auto_pickle=False, binding=False
"""The compiled kernels: one extension, built once for each instruction level.

Symbols follow docs/model.md. Every kernel sees standardised columns, the p predictors first and
the M responses after them (d = p + M), and releases the GIL while it computes.
"""

include "basics/memory.pxi"
include "basics/vectors.pxi"
include "passes/table.pxi"
include "passes/columns.pxi"
include "passes/mixture.pxi"
include "passes/moments.pxi"
include "passes/scoring.pxi"
include "passes/predictive.pxi"
include "responses/regression.pxi"
include "basics/whitening.pxi"
include "responses/density.pxi"
include "responses/tiers.pxi"
include "responses/evidence.pxi"
include "basics/rank.pxi"
include "full/density.pxi"
include "ordinary/density.pxi"
include "ordinary/update.pxi"
include "disjoint/density.pxi"
include "disjoint/placement.pxi"
include "disjoint/blocks.pxi"
include "disjoint/correlations.pxi"
include "disjoint/sweep.pxi"
include "disjoint/seed.pxi"
include "disjoint/solver.pxi"
