"""Refusing, before any work, problems that are too large for memory or too small for a model."""

from .._core import kernels
from .._data.rows import Data
from .._data.source import Source
from .._model.facts import DataFacts
from .._model.model import Model
from .._support.memory import memory_limit

# Less than importing NumPy and SciPy takes, so small fits need not read the limits.
_SURELY_AVAILABLE_BYTES = 50_000_000


def check_memory(rows: Data, n_components: int) -> None:
    """Refuse a problem whose d × d matrices cannot fit in memory, or be decomposed."""
    d, G = rows.n_columns, min(n_components, rows.n_rows)
    needed = 8 * d**2 * (4 * G + 3)  # moments, their sums in two runs at once, and scratch
    if d > kernels.MAX_COLUMNS:
        raise ValueError(
            f"The moments of {d:,} columns need about {needed / 1e9:,.1f} GB of memory, and "
            f"LAPACK's 32-bit sizes allow at most {kernels.MAX_COLUMNS:,} columns, predictors and "
            "responses together. Use fewer predictors."
        )
    if needed > _SURELY_AVAILABLE_BYTES and needed > (available := memory_limit()):
        raise ValueError(
            f"The moments of {d:,} columns need about {needed / 1e9:,.1f} GB of memory with "
            f"n_components={n_components}, but there is {available / 1e9:,.1f} GB. "
            "Use fewer predictors or components."
        )


def check_enough_rows(model: Model, source: Source, alpha: float | None) -> None:
    """Refuse more components than distinct rows, and likelihoods that cannot be bounded."""
    G = model.n_components
    n_distinct = len(source.distinct_row_weights(G)) if G > 1 else 1
    if n_distinct < G:
        raise ValueError(
            f"n_components is {G}, but must be from 1 to the number of distinct rows, {n_distinct}."
        )
    for part in model.parts:
        part.check_enough_rows(DataFacts(source, G), is_penalised=alpha != 0)
