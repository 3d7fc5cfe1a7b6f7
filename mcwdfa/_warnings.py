"""Warnings about a fit that should not be trusted as it stands."""

import warnings

from sklearn.exceptions import ConvergenceWarning

from ._fit import Fit
from ._fitting import Settings


class CollapseWarning(ConvergenceWarning):
    """Every start ended with a component whose variance went to zero in some direction."""


def warn_about(fit: Fit, settings: Settings) -> None:
    """Warn the caller of ``fit`` about a collapse, or a run that did not converge."""
    if fit.collapsed:
        warnings.warn(
            "Every start ended with a collapsed component: one with too few rows, or whose rows "
            "all share a value. Its likelihood means little. Use fewer components, or leave out "
            "columns that are mostly one value.",
            CollapseWarning,
            stacklevel=3,
        )
    if not fit.converged and settings.tol > 0:
        warnings.warn(
            f"The fit had not converged after max_iter={settings.max_iter} iterations. "
            "Raise max_iter or tol.",
            ConvergenceWarning,
            stacklevel=3,
        )
