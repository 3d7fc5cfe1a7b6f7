"""How well a fitted mixture suits some rows: likelihood, certainty, criteria and R²."""

from dataclasses import replace
from functools import partial
from math import log

import numpy as np

from .._data.source import ArraySource, Source
from .._data.validation import refuse_bad_values
from .._support.records import Floats
from .fit import Assignment, Fit


def assess(fit: Fit, source: Source) -> tuple[float, Assignment]:
    """Return the rows' log-likelihood, and how surely they fall into components."""
    sizes, sums, (log_certainty, log_likelihood) = (
        np.sum(parts, axis=0)
        for parts in zip(*source.map(partial(_assess_chunk, fit)), strict=True)
    )
    shift = source.total_weight * fit.columns.log_jacobian(source.rows.Y is not None)
    certainties = sums / np.where(sizes, sizes, np.nan)
    return float(log_likelihood + shift), Assignment(sizes, certainties, float(log_certainty))


def published(fit: Fit, source: Source) -> Fit:
    """Return the fit under the conventions that users see, with its training rows' assignment."""
    fit = fit.canonical(source.rows.label_values)
    return replace(fit, assignment=assess(fit, source)[1])


def _assess_chunk(fit: Fit, source: ArraySource) -> tuple[Floats, ...]:
    n, G = source.n_rows, fit.model.n_components
    weights = source.rows.frequencies
    components, (certainties, logs) = np.empty(n, np.intp), np.empty((2, n))
    fit.score(source, components=components, certainties=certainties, log_densities=logs)
    return (
        np.bincount(components, weights, G).astype(float),
        np.bincount(components, certainties * weights, G).astype(float),
        np.array([(np.log(certainties) * weights).sum(), (logs * weights).sum()]),
    )


def r2(fit: Fit, source: Source) -> float:
    """Return the R² of the predictions, averaged over the responses."""
    firsts, *sums = map(np.array, zip(*source.map(partial(_squares_of_chunk, fit)), strict=True))
    weights, offsets, squares, errors = sums
    means = firsts + offsets / np.maximum(weights, 1e-300)
    between = means - means[0] - np.average(means - means[0], 0, weights[:, 0])
    totals = (squares - offsets * (means - firsts) + weights * between**2).sum(axis=0)
    errors = errors.sum(axis=0)
    # As in scikit-learn, a constant response scores 1 if it is met exactly, and else 0.
    unexplained = np.where(totals > 0, errors / np.maximum(totals, 1e-300), errors > 0)
    return float(1 - unexplained.mean())


def _squares_of_chunk(fit: Fit, source: ArraySource) -> tuple[Floats, ...]:
    rows = source.rows
    assert rows.Y is not None
    Y, weights = rows.Y.astype(float), rows.frequencies
    if not np.isfinite(Y).all():
        refuse_bad_values(rows)
    errors = Y - fit.predict(source.over(replace(rows, Y=None)))
    first = Y[weights.argmax()]
    return (
        first,
        weights.sum(keepdims=True),
        weights @ (Y - first),
        weights @ (Y - first) ** 2,
        weights @ errors**2,
    )


def criteria(fit: Fit, source: Source) -> dict[str, float]:
    """Return the BIC, ICL and AIC of the source's rows; lower is better."""
    return criteria_of(fit, *assess(fit, source))


def criteria_of(fit: Fit, log_likelihood: float, assignment: Assignment) -> dict[str, float]:
    """Return the criteria of rows that have this log-likelihood and assignment."""
    price = 2 * fit.model.structure.log_n_choices(fit.model.n_components)
    bic = -2 * log_likelihood + fit.n_parameters * log(assignment.sizes.sum()) + price
    aic = -2 * log_likelihood + 2 * fit.n_parameters
    return {"bic": bic, "icl": bic - 2 * assignment.log_certainty, "aic": aic}
