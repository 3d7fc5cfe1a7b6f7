# cython: language_level=3, wraparound=False, cdivision=True
# cython: auto_pickle=False, binding=False
"""The compiled kernels: one extension, built once for each instruction level.

Symbols follow docs/model.md. Every kernel sees standardised columns, the p predictors first and
the M responses after them (d = p + M), and releases the GIL while it computes.
"""

include "memory.pxi"
include "vectors.pxi"
include "table.pxi"
include "columns.pxi"
include "mixture.pxi"
include "moments.pxi"
include "scoring.pxi"
include "predictive.pxi"
include "regression.pxi"
include "whitening.pxi"
include "response_density.pxi"
include "tiers.pxi"
include "evidence.pxi"
include "rank.pxi"
include "full_density.pxi"
include "factor_density.pxi"
include "factor_update.pxi"
include "disjoint_density.pxi"
include "disjoint_placement.pxi"
include "disjoint_blocks.pxi"
include "disjoint_correlations.pxi"
include "disjoint_sweep.pxi"
include "disjoint_seed.pxi"
include "disjoint_search.pxi"
