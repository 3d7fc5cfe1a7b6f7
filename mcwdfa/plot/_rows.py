"""Scatter plots of rows, coloured by cluster."""

from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from numpy.typing import ArrayLike

from .._data import validation as check
from .._data.reading import check_rows
from .._support.records import Floats, Indices
from . import _canvas as canvas
from . import _models as models
from ._models import Estimator
from ._projection import best_plane

_MOST_VECTOR_POINTS = 2000  # more make a PDF or SVG file slow to open


def clusters(
    model: Estimator,
    X: ArrayLike,
    y: ArrayLike | None = None,
    ax: Axes | None = None,
    *,
    max_points: int | None = 5000,
) -> Axes:
    """Plot the rows in the plane that best separates the clusters' means.

    The axes are Fisher's discriminants, and principal components where there are fewer than three
    clusters. They come from the fit, so training and new rows share them. Clusters that differ
    mostly in their covariances or slopes will overlap in any such plane.

    Parameters
    ----------
    model : MCWDFA, CWFA, CWM, DisjointMixture or ModelSearch
        A fitted model.
    X : array-like of shape (n, p)
        Predictors.
    y : array-like of shape (n,) or (n, M), optional
        Responses. If given, they inform both the memberships and the plane.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    max_points : int or None, default=5000
        The most rows to draw, as a random sample that is the same on every call. None draws all.
        The legend counts every row.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    estimator = models.fitted(model, "clusters", "weights_")
    check.refuse_dask(X, "plot.clusters")
    labels = estimator.predict_cluster(X, y)
    shown = models.sample_rows(len(labels), max_points, "max_points")
    points = estimator._fit.columns.standardise(check_rows(X, y).preview.take(shown))
    directions, names = best_plane(estimator._fit.statistics, points.shape[1])
    points = points @ directions
    if len(names) == 1:
        points, names = np.column_stack([points, shown]), [*names, "Row"]

    own, ax = ax is None, canvas.one_axes(ax, (7.5, 5))
    _scatter(ax, points, labels, shown)
    # Numbers on the clouds tell clusters apart where colours repeat or look alike.
    halo = [withStroke(linewidth=3, foreground="white")]
    for g in np.unique(labels[shown]):
        across, up = np.median(points[labels[shown] == g], axis=0)
        ax.text(across, up, str(g), weight="bold", ha="center", va="center", path_effects=halo)
    ax.set_xlabel(names[0])
    ax.set_ylabel(names[1])
    if len(shown) < len(labels):
        ax.set_title(f"{len(shown):,} of {len(labels):,} rows")
    canvas.legend(ax, outside=own)
    _strengthen(ax.get_legend())
    return ax


def predictions(
    model: Estimator,
    X: ArrayLike,
    y: ArrayLike,
    *,
    response: int | str | None = None,
    ax: Axes | None = None,
    max_points: int | None = 5000,
) -> Figure:
    """Plot predicted against observed values of each response, with its R².

    Predictions use `X` alone. Colours are the most probable clusters given both `X` and `y`.

    Parameters
    ----------
    model : MCWDFA, CWFA, CWM or ModelSearch
        A fitted model.
    X : array-like of shape (n, p)
        Predictors.
    y : array-like of shape (n,) or (n, M)
        All the observed responses.
    response : int or str, optional
        The position or name of the one response to draw. By default each has a panel.
    ax : matplotlib.axes.Axes, optional
        Where to draw a single panel. By default, on a new figure.
    max_points : int or None, default=5000
        The most rows to draw, as a random sample that is the same on every call. None draws all.
        R² and the legend count every row.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn on.
    """
    estimator = models.fitted(model, "predictions", "coef_")
    check.refuse_dask(X, "plot.predictions")
    names = estimator._result.response_labels
    chosen = _choose_responses(response, names)
    labels = estimator.predict_cluster(X, check.require_y(estimator, y))
    shown = models.sample_rows(len(labels), max_points, "max_points")
    observed = np.asarray(check_rows(X, y).Y)
    predicted = estimator.predict(X).reshape(observed.shape)

    width = max(3.2, 0.7 + 1.4 * canvas.name_width(names))  # titles are in a larger font
    figure, axes = canvas.panels(len(chosen), ax, (width, 3.3), "response")
    for panel, m in zip(axes, chosen, strict=True):
        points = np.column_stack([observed[shown, m], predicted[shown, m]])
        _scatter(panel, points, labels, shown)
        # The same range on both axes puts perfect predictions on the diagonal.
        limits = [*panel.get_xlim(), *panel.get_ylim()]
        low, high = min(limits), max(limits)
        panel.axline((low, low), slope=1, color="0.3", linewidth=0.8, linestyle="--")
        panel.set(xlim=(low, high), ylim=(low, high), xlabel="Observed", ylabel="Predicted")
        panel.set_title(names[m], **canvas.LITERAL)
        _write_r2(panel, observed[:, m].astype(float), predicted[:, m])
    if len(estimator.weights_) > 1:
        handles = axes[0].get_legend_handles_labels()[0]
        if ax is None:
            n_columns = min(len(handles), int(figure.get_figwidth() / 2))
            figure.set_figheight(figure.get_figheight() + 0.25 * ceil(len(handles) / n_columns))
            key = figure.legend(
                handles=handles,
                loc="outside lower center",
                ncols=n_columns,
                fontsize="small",
                frameon=False,
            )
        else:
            key = ax.legend(handles=handles, loc="lower right", fontsize="small")
        _strengthen(key)
    return figure


def _choose_responses(response: int | str | None, names: list[str]) -> list[int]:
    if isinstance(response, str):
        if response not in names:
            raise ValueError(f"response must be one of {names}, not {response!r}.")
        return [names.index(response)]
    check.check_integer(response, "response", 0, len(names) - 1, other=None)
    return list(range(len(names))) if response is None else [response]


def _write_r2(ax: Axes, observed: Floats, predicted: Floats) -> None:
    if np.ptp(observed) > 0:
        r2 = 1 - np.mean((observed - predicted) ** 2) / observed.var()
        ax.text(0.04, 0.96, f"R² = {r2:z.2f}", transform=ax.transAxes, va="top")


def _scatter(ax: Axes, points: Floats, labels: Indices, shown: Indices) -> None:
    """Draw the points of the rows that are shown. `labels` covers all the rows."""
    n, counts = len(points), np.bincount(labels)
    for g in np.flatnonzero(counts).tolist():
        members = points[labels[shown] == g]
        ax.scatter(
            members[:, 0],
            members[:, 1],
            s=np.clip(ax.bbox.height / ax.figure.dpi * 100 / np.sqrt(n), 4, 30),
            color=canvas.colour(g),
            marker=canvas.marker(g),
            alpha=0.75 if n <= 1000 else 0.55,
            linewidths=0,
            rasterized=n > _MOST_VECTOR_POINTS,
            label=f"Cluster {g} (n = {counts[g]:,})",
        )


def _strengthen(legend: Any) -> None:
    """Make a legend's markers large and opaque, however faint the points are."""
    for handle in legend.legend_handles:
        if isinstance(handle, PathCollection):
            handle.set(sizes=[36], alpha=1)
