"""Plots of what was optimised: the criterion over a search, and the objective over a run."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._estimators.search import ModelSearch
from . import _canvas as canvas
from ._models import Estimator, fitted


def criterion(search: ModelSearch, ax: Axes | None = None) -> Axes:
    """Plot a search's criterion against G, with a line for each Q and a ring round the winner.

    Each point is the best cell of its size, over the model codes. Collapsed and failed cells
    do not count, so a size with no other leaves a gap.

    Parameters
    ----------
    search : ModelSearch
        A fitted search. One over `CWM` gives a single line, and one over `DisjointFactorAnalysis`
        a single line against Q.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    if not isinstance(search, ModelSearch):
        raise ValueError(f"plot.criterion needs a ModelSearch, not {type(search).__name__}.")
    fitted(search, "criterion")
    results, best = search.results_, search.best_index_
    name = search._fitted_parameters["criterion"]
    sound, values = np.isin(results["status"], ("ok", "not converged")), results[name]
    if "n_components" in search.best_params_:
        across, lines, label = results["n_components"], results["n_factors"], "clusters, G"
    else:
        across, lines, label = results["n_factors"], results["n_components"], "factors, Q"
    sizes = np.unique(across)

    own, ax = ax is None, canvas.one_axes(ax)
    for index, line in enumerate(sorted(set(lines))):
        if (cells := sound & (lines == line)).any():
            ax.plot(
                sizes,
                [min(values[cells & (across == size)], default=np.nan) for size in sizes],
                color=canvas.colour(index),
                marker=canvas.marker(index),
                label=None if line is None else f"Q = {line}",
            )
    ax.plot(
        across[best],
        values[best],
        "o",
        markersize=15,
        markerfacecolor="none",
        markeredgecolor="black",
        markeredgewidth=1.5,
        label="Best" if sound[best] else "Best (collapsed)",
    )
    ax.set_xticks(sizes)
    ax.set_xlabel(f"Number of {label}")
    ax.set_ylabel(f"{name.upper()} (lower is better)")
    ax.set_title(f"Best: {_describe(search.best_params_)}")
    ax.ticklabel_format(axis="y", useOffset=False)
    canvas.legend(ax, outside=own)
    return ax


def _describe(cell: dict[str, Any]) -> str:
    texts = {"n_components": "G = {}", "n_factors": "Q = {}", "model": "{}"}
    parts = [text.format(cell[name]) for name, text in texts.items() if name in cell]
    if cell.get("correlated"):
        parts.append("correlated factors")
    return ", ".join(parts)


def convergence(model: Estimator, ax: Axes | None = None) -> Axes:
    """Plot the objective at each iteration of the final run.

    The objective is the log-likelihood, less the penalty where the slopes are shrunk.

    Parameters
    ----------
    model : estimator or ModelSearch
        A fitted model.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn on.
    """
    estimator = fitted(model, "convergence")
    history = estimator._fit.history  # history_, which DisjointFactorAnalysis does not publish
    n = len(history)
    ax = canvas.one_axes(ax)
    ax.plot(np.arange(1, n + 1), history, color=canvas.colour(0), marker="." if n <= 60 else "")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.ticklabel_format(axis="y", useOffset=False)
    ax.set_xlabel("Iteration")
    penalised = np.any(getattr(estimator, "alpha_", 0))
    ax.set_ylabel("Penalised log-likelihood" if penalised else "Log-likelihood")
    outcome = "Converged" if estimator.converged_ else "Not converged"
    # The final run often starts near the top, and the axis would magnify a trifling climb.
    length = (
        f"{n} iterations (total gain {history[-1] - history[0]:.3g})" if n > 1 else "1 iteration"
    )
    ax.set_title(f"{outcome} after {length}")
    return ax
