"""Plots of how the predictors fall into blocks."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from .._data.columns import VARIANCE_FLOOR
from .._model.alignment import number_alike
from .._support.records import Floats, Indices
from . import _canvas as canvas
from . import _models as models
from ._models import Estimator

_MOST_NAMES_SIDE_BY_SIDE = 40


def correlations(
    model: Estimator, *, component: int | None = None, ax: Axes | None = None
) -> Figure:
    """Plot each cluster's observed correlations of the predictors, with its blocks outlined.

    The correlations are those of the training rows, weighted by membership. Independent factors
    imply none outside the blocks, so strong colour there speaks for ``correlated=True``.

    Constant predictors are left out, and one that is constant in a cluster is grey there.
    Predictors are named where there is room: with more than about 40, draw one `component`.

    Parameters
    ----------
    model : MCWDFA, DisjointMixture, DisjointFactorAnalysis or ModelSearch
        A fitted model.
    component : int, optional
        The one cluster to draw. By default each has a panel.
    ax : matplotlib.axes.Axes, optional
        Where to draw a single panel. By default, on a new figure.

    Returns
    -------
    matplotlib.figure.Figure
        The figure drawn on.
    """
    estimator = models.fitted(model, "correlations", "partition_")
    titles, names = models.cluster_titles(estimator, component), estimator._result.predictor_labels
    partitions, loadings = (
        models.partitions(estimator),
        models.factors(estimator).standardised_loadings,
    )
    p = len(models.varying(estimator))
    crowded = len(titles) > 1 and p > _MOST_NAMES_SIDE_BY_SIDE
    side = max(3.5, 0.85 * canvas.list_height(p))
    size = (4.2, 4.4) if crowded else (side + canvas.name_width(names) - 0.4, side)

    figure, axes = canvas.panels(len(titles), ax, size)
    for panel, (g, title) in zip(axes, titles.items(), strict=True):
        order = models.block_order(partitions[g], loadings[g])
        image = canvas.heatmap(panel, _observed_correlations(estimator, g, order))
        _outline_blocks(panel, partitions[g, order])
        canvas.name_rows(panel, [names[j] for j in order], crowded)
        panel.set_title(title)
    canvas.colour_bar(image, axes, "Correlation")
    return figure


def _observed_correlations(model: Any, component: int, predictors: Indices) -> Floats:
    columns = model._fit.columns
    origins = columns.origins[predictors]
    covariance = model._fit.statistics.covariances[component][np.ix_(origins, origins)]
    variances = covariance.diagonal()
    deviations = np.sqrt(np.where(variances > VARIANCE_FLOOR, variances, np.nan))
    deviations *= columns.unit_free(np.ones(columns.n_predictors))[predictors]  # of repeats
    return covariance / np.outer(deviations, deviations)


def _outline_blocks(ax: Axes, factors: Indices) -> None:
    least_gap = 0.15 * len(factors) * ax.figure.dpi / ax.bbox.width  # between numbers, in columns
    ticks: list[float] = []
    for start, stop in models.runs(factors):
        corner, side = (start - 0.5, start - 0.5), stop - start
        ax.add_patch(Rectangle(corner, side, side, fill=False, edgecolor="black", clip_on=False))
        centre = (start + stop - 1) / 2
        if not ticks or centre - ticks[-1] >= least_gap:
            ticks.append(centre)
    ax.set_xticks(ticks, [str(factors[int(tick)]) for tick in ticks], fontsize="small")
    ax.set_xlabel("Factor")


def regrouping(model: Estimator, ax: Axes | None = None) -> Axes:
    """Plot each predictor's factor in each cluster, to show which predictors change company.

    Numbers are those of ``partition_``, and each has a colour, so a row of one colour is a
    predictor that stays in its block. Colours repeat after nine factors. Constant predictors are
    left out.

    Parameters
    ----------
    model : MCWDFA, DisjointMixture or ModelSearch
        A fitted model.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    estimator = models.fitted(model, "regrouping", "partition_", "weights_")
    varying, names = models.varying(estimator), estimator._result.predictor_labels
    partitions = estimator.partition_[:, varying]
    structure, record = estimator._fit.model.predictors, models.factors(estimator).record
    # This changes nothing, unless the model comes from a file of format 1.
    numbers = number_alike(structure.standardised_loadings(record), structure.fixed)
    matched = np.take_along_axis(numbers, partitions, axis=1)
    order = np.lexsort(matched[::-1])
    G, p = partitions.shape

    width = canvas.name_width(names) + max(3.5, min(1.1 * G, 3 + 0.4 * G))
    ax = canvas.one_axes(ax, (width, canvas.list_height(p)))
    canvas.name_rows(ax, [names[j] for j in varying[order]])
    row_points = 72 * ax.bbox.height / ax.figure.dpi / p
    for g in range(G):
        starts, stops = np.transpose(models.runs(partitions[g, order]))
        fills = [canvas.colour(factor) for factor in matched[g, order[starts]]]
        sides = g - 0.47, g + 0.47, starts - 0.5, stops - 0.5
        canvas.boxes(ax, *sides, facecolors=fills, edgecolors="white", linewidths=0.6)
        for start, stop, fill in zip(starts, stops, fills, strict=True):
            if (size := min(10, 0.9 * row_points * (stop - start))) >= canvas.SMALLEST_FONT:
                ax.text(
                    g,
                    (start + stop - 1) / 2,
                    str(partitions[g, order[start]]),
                    color=canvas.ink(fill),
                    fontsize=size,
                    ha="center",
                    va="center_baseline",
                )
    ax.set_xlim(-0.5, G - 0.5)
    ax.set_xticks(range(G))
    ax.set_xlabel("Cluster")
    ax.tick_params(axis="x", length=0)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    n_moved = np.count_nonzero((matched != matched[0]).any(axis=0))
    ax.set_title(f"Each predictor's factor\n{n_moved} of {p} change block")
    return ax
