"""What the plots read from an estimator, in the same shapes whichever estimator it is."""

from itertools import pairwise
from typing import Any

import numpy as np

from .._data.validation import check_integer
from .._estimators import base
from .._estimators.search import ModelSearch, fitted_estimator
from .._results.factors import FittedFactors
from .._support.records import Floats, Indices

Estimator = base.Estimator | ModelSearch

_MEANINGS = {
    "coef_": "responses",
    "loadings_": "factors",
    "partition_": "a partition of the predictors",
    "weights_": "clusters of rows",
}


def fitted(model: Estimator, plot: str, *needs: str) -> Any:
    """Return the fitted estimator to draw, which must have the attributes that the plot needs."""
    if not isinstance(model, Estimator):
        raise ValueError(
            f"plot.{plot} needs a fitted mcwdfa estimator, not {type(model).__name__}."
        )
    model = fitted_estimator(model)
    for attribute in needs:
        if not hasattr(model, attribute):
            raise ValueError(
                f"plot.{plot} needs a model with {_MEANINGS[attribute]}, "
                f"which {type(model).__name__} lacks."
            )
    return model


def cluster_titles(model: Any, component: int | None) -> dict[int, str]:
    """Return the title of each component to draw: the given one, or all."""
    weights = getattr(model, "weights_", None)
    titles = (
        [""] if weights is None else [f"Cluster {g} ({percent(w)})" for g, w in enumerate(weights)]
    )
    check_integer(component, "component", 0, len(titles) - 1, other=None)
    return {g: title for g, title in enumerate(titles) if component in (None, g)}


def percent(share: float) -> str:
    """Return a share as text, in which a small cluster does not look empty."""
    return "<1%" if 0 < share < 0.01 else f"{share:.0%}"


def factors(model: Any) -> FittedFactors:
    """Return the factors of an estimator that has loadings."""
    return model._result.factors


def varying(model: Any) -> Indices:
    """Return the predictors that are not constant."""
    return np.flatnonzero(model._fit.columns.origins >= 0)


def partitions(model: Any) -> Indices:
    """Return each predictor's factor, (G, p)."""
    return np.atleast_2d(model.partition_)


def block_order(partition: Indices, loadings: Floats) -> Indices:
    """Return one cluster's varying predictors, by factor and then by falling loading."""
    order = np.lexsort((-loadings.sum(axis=1), partition))
    return order[partition[order] >= 0]


def runs(codes: Indices) -> list[tuple[int, int]]:
    """Return the start and stop of each run of equal codes."""
    edges = [0, *(np.flatnonzero(np.diff(codes)) + 1).tolist(), len(codes)]
    return list(pairwise(edges))


def sample_rows(n_rows: int, most: int | None, parameter: str) -> Indices:
    """Return the rows to draw: all, or a random sample that is the same on every call."""
    check_integer(most, parameter, other=None)
    if most is None or n_rows <= most:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, most, replace=False))
