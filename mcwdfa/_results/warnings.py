"""Warnings about a fit that should not be trusted as it stands."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._data.rows import Data
from .._fitting.fit import Fit
from .._fitting.stages import Settings
from .._model.collapse import Cause
from .attributes import column_names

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


class CollapseWarning(ConvergenceWarning):
    """Every start ended with a component whose variance went to zero in some direction."""


class CorrelatedFactorsWarning(UserWarning):
    """The model's factors are independent, but the data's clearly are not."""


class GridEdgeWarning(UserWarning):
    """A search's winner has the largest number of components or factors that was tried."""


def warn_about(fit: Fit, rows: Data, settings: Settings, suggest_correlated: bool = True) -> None:
    """Warn the caller of ``fit`` about a published fit's collapse, convergence or correlations."""
    if suggest_correlated and (note := correlation_note(fit)):
        warnings.warn(note, CorrelatedFactorsWarning, stacklevel=3)
    if fit.collapsed:
        predictors = column_names(rows.predictor_names, "x", rows.X.shape[1])
        responses = column_names(rows.response_names, "y", len(fit.columns.noise_floors))
        warnings.warn(collapse_note(fit, predictors, responses), CollapseWarning, stacklevel=3)
    if not fit.converged and settings.tol > 0:
        message = (
            f"The fit had not converged after max_iter={settings.max_iter} iterations. "
            "Raise max_iter or tol."
            if fit.is_cluster_weighted
            else f"The fit had not converged after {settings.max_iter} iterations."
        )
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def collapse_note(fit: Fit, predictors: list[str], responses: list[str]) -> str:
    """Say which cluster has collapsed, and in which column."""
    opening, verdict = (
        "Every start ended with a collapsed component",
        "Its likelihood means little.",
    )
    if (collapse := fit.model.find_collapse(fit.statistics, fit.parameters)) is None:
        return f"{opening}. {verdict} Use fewer components."
    names = [predictors[j] for j in fit.columns.kept] + responses
    column = None if collapse.column is None else repr(names[collapse.column])
    account = _COLLAPSES[collapse.cause].format(column=column, verdict=verdict)
    return f"{opening}: cluster {collapse.component} {account}"


def correlation_note(fit: Fit) -> str | None:
    """Say that the scores of independent factors correlate, if so, and what to do about it."""
    if not (correlation := _omitted_correlation(fit)):
        return None
    finding = (
        "The model takes its factors to be independent, but their scores correlate by up to "
        f"{correlation:.2f}"
    )
    if not fit.is_cluster_weighted:
        return f"{finding}. Use correlated=True."
    return (
        f"{finding} within a cluster. Extra clusters may then only absorb that correlation. "
        "Use correlated=True, or let ModelSearch choose."
    )


def _omitted_correlation(fit: Fit) -> float:
    """Return the largest correlation of independent factors' scores, if it is clear, or else 0.

    It is clear if BIC would pay for a component's correlations with what they gain.
    """
    if fit.collapsed:
        return 0.0
    statistics = fit.statistics
    omitted = fit.model.structure.omitted_correlations(statistics, fit.parameters.covariance)
    if omitted is None:
        return 0.0
    Q, correlations = omitted.shape[1], np.abs(np.triu(omitted, 1))
    gains = -statistics.counts * np.log1p(-(np.minimum(correlations, 0.999) ** 2)).sum(axis=(1, 2))
    # The margin keeps the best of many partitions from passing by chance.
    clear = gains > Q * (Q - 1) / 2 * np.log(statistics.counts.sum()) + 10
    largest = float(correlations[clear].max(initial=0))
    return largest if largest > _CLEAR_CORRELATION else 0.0
