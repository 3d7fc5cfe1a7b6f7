"""The R² of a model's predictions, chunk by chunk."""

from dataclasses import replace
from functools import partial

import numpy as np

from .._data.source import ArraySource, Source
from .._data.validation import refuse_bad_values
from .._support.records import Floats
from .prediction import Regressions


def r2(regressions: Regressions, source: Source) -> float:
    """Return the R² of the predictions, averaged over the responses."""
    firsts, *sums = map(
        np.array, zip(*source.map(partial(_squares_of_chunk, regressions)), strict=True)
    )
    weights, offsets, squares, errors = sums
    means = firsts + offsets / np.maximum(weights, 1e-300)
    between = means - means[0] - np.average(means - means[0], 0, weights[:, 0])
    totals = (squares - offsets * (means - firsts) + weights * between**2).sum(axis=0)
    errors = errors.sum(axis=0)
    # As in scikit-learn, a constant response scores 1 if it is met exactly, and else 0.
    unexplained = np.where(totals > 0, errors / np.maximum(totals, 1e-300), errors > 0)
    return float(1 - unexplained.mean())


def _squares_of_chunk(regressions: Regressions, source: ArraySource) -> tuple[Floats, ...]:
    rows = source.rows
    assert rows.Y is not None
    Y, weights = rows.Y.astype(float), rows.frequencies
    if not np.isfinite(Y).all():
        refuse_bad_values(rows)
    errors = Y - regressions.predict(source.over(replace(rows, Y=None)))
    first = Y[weights.argmax()]
    return (
        first,
        weights.sum(keepdims=True),
        weights @ (Y - first),
        weights @ (Y - first) ** 2,
        weights @ errors**2,
    )
