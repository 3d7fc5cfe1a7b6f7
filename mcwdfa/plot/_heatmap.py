"""The data themselves, sorted into the model's clusters of rows and blocks of columns."""

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from .._data import validation as check
from .._support.records import Floats, Indices
from . import _canvas as canvas
from . import _models as models
from ._models import Estimator

_LIMIT = 2.5  # standard deviations at the ends of the colour scale
_MOST_NAMES = 60


def heatmap(
    model: Estimator,
    X: ArrayLike,
    y: ArrayLike | None = None,
    ax: Axes | None = None,
    *,
    component: int = 0,
    max_rows: int | None = 2000,
) -> Axes:
    """Plot the standardised data, with rows ordered by cluster and columns by block.

    Each cluster may have blocks of its own, but a column stays in one place, so the blocks are
    those of one `component`. Within a block, columns go by falling loading. Within a cluster, rows
    go by their score on its strongest factor. Constant columns are left out.

    Parameters
    ----------
    model : MCWDFA, DisjointMixture, DisjointFactorAnalysis or ModelSearch
        A fitted model.
    X : array-like of shape (n, p)
        The rows to draw. Their units are standardised as in the fit.
    y : array-like of shape (n,) or (n, M), optional
        Responses, if the model has any. They inform the memberships, and are not drawn.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    component : int, default=0
        The cluster whose blocks order the columns.
    max_rows : int or None, default=2000
        The most rows to draw, as a random sample that is the same on every call. None draws all.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    estimator = models.fitted(model, "heatmap", "partition_")
    check.refuse_dask(X, "plot.heatmap")
    fit, factors, partitions = (
        estimator._fit,
        models.factors(estimator),
        models.partitions(estimator),
    )
    check.check_integer(component, "component", 0, len(partitions) - 1)
    with estimator._reading(X, y) as source:
        labels, scores = fit.components(source), factors.scores(source, None)
    shown = models.sample_rows(len(labels), max_rows, "max_rows")
    strongest = (factors.standardised_loadings**2).sum(axis=1).argmax(axis=1)
    shown = shown[np.lexsort((scores[shown, strongest[labels[shown]]], labels[shown]))]
    order = models.block_order(partitions[component], factors.standardised_loadings[component])
    values = fit.columns.unit_free(fit.columns.standardise(source.rows.take(shown)))

    names = [estimator._result.predictor_labels[j] for j in order]
    is_named = len(names) <= _MOST_NAMES
    ax = canvas.one_axes(ax, (10, 5.5 + canvas.name_width(names) if is_named else 6))
    _draw_values(ax, values[:, order])
    if is_named:
        ax.set_xticks(range(len(names)), names, rotation=90, fontsize="small", **canvas.LITERAL)
    else:
        ax.set(xticks=[], xlabel=f"{len(names):,} columns")
    _mark_blocks(
        ax, partitions[component, order], component if np.ptp(partitions, axis=0).any() else None
    )
    _mark_clusters(ax, labels[shown], len(labels), has_several=len(partitions) > 1)
    return ax


def _draw_values(ax: Axes, values: Floats) -> None:
    image = canvas.heatmap(ax, values, _LIMIT)
    ax.figure.colorbar(
        image, ax=ax, label="Standard deviations from the mean", extend="both", shrink=0.6, pad=0.02
    )
    ax.tick_params(length=0)


def _mark_blocks(ax: Axes, factors: Indices, component: int | None) -> None:
    """Rule and number the blocks, and say whose they are unless all the clusters share them."""
    starts, stops = np.transpose(models.runs(factors))
    ax.vlines(starts[1:] - 0.5, 0, 1, "black", linewidth=0.8, transform=ax.get_xaxis_transform())
    top = ax.secondary_xaxis("top")
    top.set_xticks((starts + stops - 1) / 2, map(str, factors[starts]), fontsize="small")
    top.tick_params(length=0)
    top.set_xlabel("Factor" if component is None else f"Factor in cluster {component}")


def _mark_clusters(ax: Axes, labels: Indices, n_rows: int, has_several: bool) -> None:
    starts, stops = np.transpose(models.runs(labels))
    ax.hlines(starts[1:] - 0.5, 0, 1, "black", linewidth=1.2, transform=ax.get_yaxis_transform())
    ax.set_yticks([])
    if has_several:
        ax.set_yticks((starts + stops - 1) / 2, [f"Cluster {g}" for g in labels[starts]])
    ax.set_ylabel(
        f"{n_rows:,} rows" if len(labels) == n_rows else f"{len(labels):,} of {n_rows:,} rows"
    )
