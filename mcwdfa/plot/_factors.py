"""Plots of what the factors are made of, and what they do to the responses."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from .._support.records import Floats, Indices
from . import _canvas as canvas
from . import _models as models
from ._models import Estimator

_LOADING = "Standardised loading"


def loadings(model: Estimator, *, component: int | None = None, ax: Axes | None = None) -> Figure:
    """Plot each cluster's standardised loadings.

    A standardised loading is the fitted correlation of a predictor with a factor, within the
    cluster. Disjoint models get a bar for each predictor, grouped by factor; `CWFA` gets a heat
    map. Constant predictors are left out, and the rest are named where there is room.

    Parameters
    ----------
    model : MCWDFA, CWFA, DisjointMixture, DisjointFactorAnalysis or ModelSearch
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
    estimator = models.fitted(model, "loadings", "loadings_")
    titles, names = models.cluster_titles(estimator, component), estimator._result.predictor_labels
    values, order = models.factors(estimator).standardised_loadings, models.varying(estimator)
    disjoint = hasattr(estimator, "partition_")

    width = 3 if disjoint else max(2, 0.3 * values.shape[2])
    size = (width + canvas.name_width(names), canvas.list_height(len(order)))
    figure, axes = canvas.panels(len(titles), ax, size)
    for panel, (g, title) in zip(axes, titles.items(), strict=True):
        if disjoint:
            partition = models.partitions(estimator)[g]
            order = models.block_order(partition, values[g])
            _draw_bars(panel, values[g, order, partition[order]], partition[order])
        else:
            image = canvas.heatmap(panel, values[g, order])
            panel.set_xticks(range(values.shape[2]))
            panel.set_xlabel("Factor")
        canvas.name_rows(panel, [names[j] for j in order])
        panel.set_title(title)
    if not disjoint:
        canvas.colour_bar(image, axes, _LOADING)
    return figure


def _draw_bars(ax: Axes, values: Floats, factors: Indices) -> None:
    colours = [canvas.NEGATIVE if value < 0 else canvas.POSITIVE for value in values]
    rows = np.arange(len(values))
    canvas.boxes(ax, 0, values, rows - 0.4, rows + 0.4, facecolors=colours, linewidths=0)
    ax.axvline(0, color="black", linewidth=0.6)
    for start, stop in models.runs(factors):
        if start:
            ax.axhline(start - 0.5, color="0.7", linewidth=0.6)
        ax.text(
            1.02,
            (start + stop - 1) / 2,
            f"Factor {factors[start]}",
            transform=ax.get_yaxis_transform(),
            fontsize="small",
            va="center",
        )
    ax.set_xlim(-1.03, 1.03)
    ax.set_xlabel(_LOADING)


def factor_effects(
    model: Estimator, *, component: int | None = None, ax: Axes | None = None
) -> Figure:
    """Plot the effect on each response of one standard deviation of each factor.

    The effects are ``coef_[g] @ loadings_[g]``, with the other factors held fixed, in units of
    the response's standard deviation over all the training rows. The clusters share one colour
    scale. A factor has one number and one direction in all of them, and is labelled with the
    predictor that loads most strongly in each; "(−)" marks one that falls as the factor rises.

    Parameters
    ----------
    model : MCWDFA, CWFA or ModelSearch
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
    estimator = models.fitted(model, "factor_effects", "loadings_", "coef_")
    titles, names = models.cluster_titles(estimator, component), estimator._result.predictor_labels
    responses, effects = (
        estimator._result.response_labels,
        models.factors(estimator).effects(estimator._result.regressions),
    )
    _, Q, M = effects.shape
    limit = float(np.abs(effects).max()) or 1.0
    standardised = models.factors(estimator).standardised_loadings

    size = (
        canvas.name_width(names) + 1.1 + max(1.5, min(0.5 * M, 10)),
        0.65 * canvas.name_width(responses) + 1 + max(1.8, min(0.4 * Q, 10)),
    )
    figure, axes = canvas.panels(len(titles), ax, size)
    for panel, (g, title) in zip(axes, titles.items(), strict=True):
        image = canvas.heatmap(panel, effects[g], limit)
        if max(Q, M) <= 20:
            _write_values(panel, image, effects[g])
        factors = [_factor_label(q, standardised[g, :, q], names) for q in range(Q)]
        panel.set_yticks(range(Q), factors, fontsize="small", **canvas.LITERAL)
        panel.set_xticks(
            range(M),
            responses,
            fontsize="small",
            rotation=40,
            rotation_mode="anchor",
            ha="right",
            **canvas.LITERAL,
        )
        panel.set_ylabel("Factor")
        panel.set_title(title)
    canvas.colour_bar(image, axes, "Effect (response SDs)")
    return figure


def _factor_label(factor: int, values: Floats, names: list[str]) -> str:
    strongest = np.abs(values).argmax()
    if values[strongest] == 0:
        return str(factor)
    return f"{factor}: {names[strongest]}{' (−)' if values[strongest] < 0 else ''}"


def _write_values(ax: Axes, image: AxesImage, values: Floats) -> None:
    fills = image.to_rgba(values)
    for (row, column), value in np.ndenumerate(values):
        text, ink = f"{value:z.2f}".replace("-", "−"), canvas.ink(tuple(fills[row, column]))
        ax.text(column, row, text, color=ink, fontsize=8, ha="center", va="center")
