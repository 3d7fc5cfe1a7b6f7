"""The cells of a search: its axes, each combination's model, and the table of their results."""

from collections.abc import Set
from copy import copy
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._data import validation as check
from .._data.columns import Columns
from .._data.source import Source
from .._fitting.limits import check_enough_rows
from .._fitting.selection.grid import Grid
from .._model.model import Model
from .base import Estimator

CRITERIA = ("bic", "icl", "aic")
_AXES = ("n_components", "n_factors", "model", "correlated")


@dataclass(frozen=True)
class Cell:
    """One combination of an estimator's parameters: a model, or the reason why there is none."""

    parameters: dict[str, Any]
    model: Model | None = None
    refusal: str = ""


def check_axes(estimator: Estimator, *given: Any) -> dict[str, list[Any]]:
    """Return the distinct values of each axis that the estimator has, given all four in order."""
    axes = dict(zip(_AXES, given, strict=True))
    if isinstance(axes["model"], str) and axes["model"] == "all":
        axes["model"] = list(map("".join, product("UC", repeat=len(estimator._CHOICES))))
    axes = {name: _distinct(axes[name]) for name in _AXES if name in estimator.get_params()}
    for name, values in axes.items():
        if not values:
            raise ValueError(f"The search needs at least one value of {name}.")
        for value in values:
            if name == "model":
                check.check_model_code(value, estimator._CHOICES)
            elif name == "correlated":
                check.check_flag(value, name)
            else:
                check.check_integer(value, name)
    return axes


def make_cells(
    estimator: Estimator, axes: dict[str, list[Any]], source: Source, alpha: float | None
) -> list[Cell]:
    """Return every combination of the axes' values."""
    n_named, enough = source.rows.label_values[-1] + 1, set()

    def build(parameters: dict[str, Any]) -> Model:
        if parameters.get("n_components", 1) < n_named:
            raise ValueError(f"labels name {n_named} components.")
        candidate = copy(estimator)
        candidate.__dict__.update(parameters)
        model = candidate._build_model(source.columns)
        if model.n_components not in enough:
            check_enough_rows(model, source, alpha)
            enough.add(model.n_components)
        return model

    cells = []
    for values in product(*axes.values()):
        parameters = dict(zip(axes, values, strict=True))
        try:
            cells.append(Cell(parameters, build(parameters)))
        except ValueError as error:
            cells.append(Cell(parameters, refusal=str(error)))
    if all(cell.model is None for cell in cells):
        raise ValueError(f"No cell could be fitted. The first: {cells[0].refusal}")
    return cells


def find_edges(best: dict[str, Any], axes: dict[str, list[Any]], columns: Columns) -> list[str]:
    """Return the axes on whose largest value the winner lies, if there could be a larger one."""
    limits = {"n_components": np.inf, "n_factors": columns.n_predictors}
    return [
        name
        for name, values in axes.items()
        if name in limits and min(values) < best[name] == max(values) < limits[name]
    ]


def tabulate(cells: list[Cell], grid: Grid) -> dict[str, NDArray[Any]]:
    """Return the columns of ``results_``."""
    names = [*_AXES, "log_likelihood", "n_parameters", *CRITERIA, "status"]
    rows = [[*map(cell.parameters.get, _AXES), *_outcome(cell, grid)] for cell in cells]
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


def _outcome(cell: Cell, grid: Grid) -> list[Any]:
    if cell.model is None:
        return [np.nan] * (2 + len(CRITERIA)) + [cell.refusal]
    fit = grid.best_fit(cell.model)
    status = "ok" if fit.converged else "not converged"
    figures = [fit.log_likelihood, fit.n_parameters, *(fit.criteria[name] for name in CRITERIA)]
    return [*figures, "collapsed" if fit.collapsed else status]


def _distinct(values: Any) -> list[Any]:
    values = sorted(values) if isinstance(values, Set) else values
    return list(dict.fromkeys(np.array(values, dtype=object, ndmin=1).ravel().tolist()))
