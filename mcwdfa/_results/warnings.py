"""Warnings about a fit that should not be trusted as it stands."""

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._fitting.settings import Settings
from .._model.collapse import Cause
from .result import Result

_COLLAPSES = {
    Cause.FEW_ROWS: "has too few distinct rows. {verdict} Use fewer components.",
    Cause.SHARED_VALUE: (
        "has rows that all share a value of {column}. {verdict} Use fewer components, or leave "
        "that column out."
    ),
    Cause.DEPENDENCY: (
        "has rows in which other columns determine {column} exactly. {verdict} Use fewer "
        "components, or leave that column out."
    ),
}
_CLEAR_CORRELATION = 0.1
_MARGIN = 10  # in BIC; it keeps the best of many partitions from passing by chance


class CollapseWarning(ConvergenceWarning):
    """Every start ended with a component whose variance went to zero in some direction."""


class CorrelatedFactorsWarning(UserWarning):
    """The model's factors are independent, but the data's clearly are not."""


class GridEdgeWarning(UserWarning):
    """A search's winner has the largest number of components or factors that was tried."""


def find_warnings(
    result: Result, settings: Settings, has_clusters: bool, suggest_correlated: bool = True
) -> list[Warning]:
    """Return those that a fit calls for. Only an estimator with clusters has the means to act."""
    found: list[Warning] = []
    if suggest_correlated and (note := correlation_note(result, has_clusters)):
        found.append(CorrelatedFactorsWarning(note))
    if result.fit.collapsed:
        found.append(CollapseWarning(collapse_note(result)))
    if not result.fit.converged and settings.tol > 0:
        message = (
            f"The fit had not converged after max_iter={settings.max_iter} iterations. "
            "Raise max_iter or tol."
            if has_clusters
            else f"The fit had not converged after {settings.max_iter} iterations."
        )
        found.append(ConvergenceWarning(message))
    return found


def collapse_note(result: Result) -> str:
    """Say which cluster has collapsed, and in which column."""
    fit = result.fit
    opening, verdict = (
        "Every start ended with a collapsed component",
        "Its likelihood means little.",
    )
    if (collapse := fit.model.find_collapse(fit.statistics, fit.parameters)) is None:
        return f"{opening}. {verdict} Use fewer components."
    column = None if collapse.column is None else repr(result.column_labels[collapse.column])
    account = _COLLAPSES[collapse.cause].format(column=column, verdict=verdict)
    return f"{opening}: cluster {collapse.component} {account}"


def correlation_note(result: Result, has_clusters: bool) -> str | None:
    """Say that the scores of independent factors correlate, if so, and what to do about it."""
    if not (correlation := _omitted_correlation(result)):
        return None
    finding = (
        "The model takes its factors to be independent, but their scores correlate by up to "
        f"{correlation:.2f}"
    )
    if not has_clusters:
        return f"{finding}. Use correlated=True."
    return (
        f"{finding} within a cluster. Extra clusters may then only absorb that correlation. "
        "Use correlated=True, or let ModelSearch choose."
    )


def _omitted_correlation(result: Result) -> float:
    """Return the largest correlation of independent factors' scores, if it is clear, or else 0.

    It is clear if BIC would pay for a component's correlations with what they gain.
    """
    statistics, factors = result.fit.statistics, result.factors
    if factors is None or result.fit.collapsed:
        return 0.0
    omitted = factors.part.omitted_correlations(statistics, factors.record)
    if omitted is None:
        return 0.0
    Q, correlations = omitted.shape[1], np.abs(np.triu(omitted, 1))
    gains = -statistics.counts * np.log1p(-(np.minimum(correlations, 0.999) ** 2)).sum(axis=(1, 2))
    clear = gains > Q * (Q - 1) / 2 * np.log(statistics.counts.sum()) + _MARGIN
    largest = float(correlations[clear].max(initial=0))
    return largest if largest > _CLEAR_CORRELATION else 0.0
