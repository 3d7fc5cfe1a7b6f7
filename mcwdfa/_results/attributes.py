"""What attributes, tables and plots read from a fit, worked out in one place."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from .._fitting.fit import Fit
from .._support.records import Floats


def fitted_estimator(model: Any) -> Any:
    """Return a fitted estimator as it is, and a fitted search's winner."""
    check_is_fitted(model)
    return getattr(model, "best_estimator_", model)


def parameters_of(estimator: Any) -> dict[str, Any]:
    """Return a copy of an estimator's parameters, which ``set_params`` will leave alone."""
    return {name: clone(value, safe=False) for name, value in estimator.get_params(False).items()}


def predictor_names(estimator: Any) -> list[str]:
    """Return the predictors' names, or x0, x1 and so on."""
    return column_names(
        getattr(estimator, "feature_names_in_", None), "x", estimator.n_features_in_
    )


def response_names(estimator: Any) -> list[str]:
    """Return the responses' names, or y0, y1 and so on."""
    count = len(estimator._fit.columns.noise_floors)
    return column_names(getattr(estimator, "target_names_in_", None), "y", count)


def column_names(given: Any, prefix: str, count: int) -> list[str]:
    """Return the given names as text, or else numbered ones."""
    return [f"{prefix}{j}" for j in range(count)] if given is None else list(map(str, given))


def cluster_means(fit: Fit) -> tuple[Floats, Floats]:
    """Return the means of the user's predictors, (G, p), and responses, (G, M), in their units."""
    columns, means, p = fit.columns, fit.parameters.means, fit.columns.n_predictors
    return (
        columns.predictor_means + columns.unstandardise(means[:, :p]),
        columns.centre[p:] + fit.columns.response_scales * means[:, p:],
    )


def standardised_factors(fit: Fit) -> tuple[Floats, Floats]:
    """Return loadings, (G, p, Q), and uniquenesses, (G, p), for unit variances in each cluster."""
    loadings, uniquenesses, correlations = fit.factors()
    variances = np.vecdot(loadings @ correlations, loadings) + uniquenesses
    variances[variances == 0] = 1
    return loadings / np.sqrt(variances)[:, :, None], uniquenesses / variances


def factor_effects(fit: Fit) -> Floats:
    """Return each factor's effect on each response, (G, Q, M), both in standard deviations."""
    columns = fit.columns
    loadings = fit.factors()[0][:, columns.kept] / columns.scale[: columns.n_predictors, None]
    return (fit.regression.slopes @ loadings).mT
