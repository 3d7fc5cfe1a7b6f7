"""Warnings about a fit that should not be trusted as it stands."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ._fit import Fit
from ._fitting import Settings
from ._structures.disjoint import Disjoint

COLLAPSE = (
    "Every start ended with a collapsed component: one with too few rows, or whose rows all share "
    "a value. Its likelihood means little. Use fewer components, or leave out columns that are "
    "mostly one value."
)
_CLEAR_CORRELATION = 0.1


class CollapseWarning(ConvergenceWarning):
    """Every start ended with a component whose variance went to zero in some direction."""


class CorrelatedFactorsWarning(UserWarning):
    """The model's factors are independent, but the data's clearly are not."""


class GridEdgeWarning(UserWarning):
    """A search's winner has the largest number of components or factors that was tried."""


def warn_about(fit: Fit, settings: Settings, suggest_correlated: bool = True) -> None:
    """Warn the caller of ``fit`` about a collapse, no convergence, or correlated scores."""
    if suggest_correlated and (correlation := unmodelled_correlation(fit)):
        warnings.warn(correlation_message(correlation), CorrelatedFactorsWarning, stacklevel=3)
    if fit.collapsed:
        warnings.warn(COLLAPSE, CollapseWarning, stacklevel=3)
    if not fit.converged and settings.tol > 0:
        warnings.warn(
            f"The fit had not converged after max_iter={settings.max_iter} iterations. "
            "Raise max_iter or tol.",
            ConvergenceWarning,
            stacklevel=3,
        )


def correlation_message(correlation: float) -> str:
    """Say that scores correlate, and what to do about it."""
    return (
        "The model takes its factors to be independent, but their scores correlate by up to "
        f"{correlation:.2f} within a cluster. Extra clusters may then only absorb that "
        "correlation. Use correlated=True, or let ModelSearch choose."
    )


def unmodelled_correlation(fit: Fit) -> float:
    """Return the largest correlation of independent factors' scores, if it is clear, or else 0.

    It is clear if BIC would pay for a component's correlations with what they gain.
    """
    structure, moments = fit.model.structure, fit.moments
    if not isinstance(structure, Disjoint) or structure.correlated or fit.collapsed:
        return 0.0
    Q = structure.n_factors
    correlations = np.abs(
        np.triu(structure.score_correlations(moments, fit.parameters.covariance), 1)
    )
    gains = -moments.weights * np.log1p(-(np.minimum(correlations, 0.999) ** 2)).sum(axis=(1, 2))
    # The margin keeps the best of many partitions from passing by chance.
    clear = gains > Q * (Q - 1) / 2 * np.log(moments.weights.sum()) + 10
    largest = float(correlations[clear].max(initial=0))
    return largest if largest > _CLEAR_CORRELATION else 0.0
