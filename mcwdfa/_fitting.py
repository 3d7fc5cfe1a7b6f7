"""One whole fit: from a data source and a model to a fitted mixture."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._aecm import Run
from ._fit import Fit
from ._model import Model
from ._optimum import find_starts
from ._records import Floats, Indices
from ._source import ArraySource

_MAX_FINALISTS = 4
_LEAST_JUMP = 0.01  # in log-likelihood
_THOROUGH_ROUNDS = 50


@dataclass(frozen=True)
class Settings:
    """How hard to work on a fit."""

    n_init: int | None  # None: as many as the data need
    max_iter: int
    tol: float
    on_step: Callable[[], Any] | None = None


def fit_model(
    model: Model,
    source: ArraySource,
    settings: Settings,
    rng: np.random.Generator,
    start: Floats | Indices | None = None,
) -> Fit:
    """Fit from the given memberships, or else from the best start that a search finds."""
    _check_enough_rows(model, source)
    labels = source.rows.labels
    if start is None and (model.n_components == 1 or (labels is not None and labels.min() >= 0)):
        start = np.zeros(source.n_rows, np.intp)  # known labels take precedence
    if start is not None:
        run = Run(model, source)
        run.start_from_memberships(start)
        return finish(run, settings, rng)

    fits = []
    starts = find_starts(model, source, settings.n_init, rng, settings.on_step)
    for parameters in starts[:_MAX_FINALISTS]:
        run = Run(model, source)
        run.start_from_parameters(parameters)
        fits.append(finish(run, settings, rng))
        if not fits[-1].collapsed:
            return fits[-1]
    return fits[0]


def finish(run: Run, settings: Settings, rng: np.random.Generator) -> Fit:
    """Iterate until neither steps nor jumps gain, and put the result in canonical order."""
    rounds = 1
    while converged := run.climb(
        settings.max_iter - len(run.history), settings.tol, settings.on_step
    ):
        if not (run.jump(0, _LEAST_JUMP, rng) | run.jump(rounds, _LEAST_JUMP, rng)):
            break
        rounds = _THOROUGH_ROUNDS  # where one jump gained, there tend to be more

    model, source, parameters = run.model, run.source, run.parameters
    order = np.argsort(-parameters.proportions, kind="stable")
    if source.rows.labels is not None:  # components that have known rows keep their numbers
        named = np.isin(np.arange(len(order)), source.rows.labels)
        free = order[~named[order]]
        order = np.arange(len(order))
        order[~named] = free
    ordered = parameters.take(order)
    shift = source.total_weight * source.columns.log_jacobian(parameters.regression is not None)
    return Fit(
        columns=source.columns,
        model=model,
        parameters=replace(ordered, covariance=model.structure.canonical(ordered.covariance)),
        log_likelihood=run.log_likelihood + shift,
        history=np.array(run.history) + shift,
        n_parameters=model.n_parameters(run.moments, parameters),
        converged=converged,
        collapsed=run.is_collapsed,
    )


def _check_enough_rows(model: Model, source: ArraySource) -> None:
    G, M, d = model.n_components, len(model.noise_floors), source.table.n_columns
    n_distinct = source.count_distinct_rows(at_most=G)
    if n_distinct < G:
        raise ValueError(
            f"n_components is {G}, but must be from 1 to the number of distinct rows, {n_distinct}."
        )
    if M == 0 or model.penalty or source.total_weight > G * d:
        return
    tracker = source.tracker(1)
    tracker.assign(np.zeros(source.n_rows, np.intp))
    rank = model.regress_pooled(tracker.moments).ranks[0]
    if source.total_weight <= G * (rank + M):
        raise ValueError(
            f"With alpha=0 each component needs more than {rank + M} rows (the predictors' rank, "
            f"{rank}, plus {M} responses), or its likelihood is unbounded; there are "
            f"{source.total_weight:g} rows for n_components={G}. "
            "Use fewer components or predictors."
        )
