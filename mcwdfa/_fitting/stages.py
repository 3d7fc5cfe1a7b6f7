"""One whole fit: from checked rows and a model to a fitted mixture."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data import validation as check
from .._data.columns import VARIANCE_FLOOR, Columns
from .._data.measuring import measure_columns
from .._data.reading import open_source
from .._data.rows import Data
from .._data.source import Source
from .._model.model import Model
from .._model.responses.ridge import Ridge
from .._support.threads import Workers, single_threaded_blas
from .fit import Fit
from .limits import check_enough_rows, check_memory
from .run import Run
from .starts.exploration import Effort, find_starts, search_sample
from .tuning import Tuner

_MAX_FINALISTS = 4
_LEAST_NOISE_SHARE = 0.5  # a floor below this share of the noise is not lowered
_LEAST_JUMP = 0.01  # in log-likelihood
_FIRST_ROUNDS, _THOROUGH_ROUNDS = 4, 50


@dataclass(frozen=True)
class Settings:
    """How to fit a model, and how hard to work on it. None is "auto"."""

    alpha: float | None
    n_init: int | None
    max_iter: int
    tol: float
    on_step: Callable[[], Any] | None = None
    brief: bool = False  # one of many fits, which can start each other

    @classmethod
    def check(cls, alpha: Any, n_init: Any, max_iter: Any, tol: Any) -> "Settings":
        """Return the settings that a user's parameters stand for."""
        check.check_non_negative(alpha, "alpha", other="auto")
        check.check_integer(n_init, "n_init", other="auto")
        check.check_integer(max_iter, "max_iter")
        check.check_non_negative(tol, "tol")
        return cls(
            None if alpha == "auto" else float(alpha),
            None if n_init == "auto" else int(n_init),
            int(max_iter),
            float(tol),
        )


@contextmanager
def prepare(
    rows: Data, n_components: int, n_threads: int | None, floor_ties: bool = True
) -> Iterator[Source]:
    """Measure the columns, and yield a source to fit to.

    Only several components can exploit ties, but one needs their floors to be compared with them.
    """
    check_memory(rows, n_components)
    with Workers(n_threads) as workers, single_threaded_blas():
        source = open_source(rows, measure_columns(rows, workers, floor_ties), workers)
        if source.columns.noise_floors.max(initial=0) > VARIANCE_FLOOR:
            source = open_source(rows, _with_floors_below_noise(source), workers)
        yield source


def _with_floors_below_noise(source: Source) -> Columns:
    """Make each tied response's floor a share of the noise that one regression leaves of it."""
    columns, p = source.columns, source.columns.n_predictors
    ridge = Ridge.shared(source.pooled_statistics, p, independence=1)
    noise = ridge.path.variances[ridge.deviances().argmin(axis=0)].diagonal()
    shares = np.maximum(columns.noise_floors, _LEAST_NOISE_SHARE)
    floors = (shares * noise).clip(VARIANCE_FLOOR, columns.noise_floors)
    return replace(columns, floors=np.concatenate([columns.floors[:p], floors]))


def fit_model(
    model: Model,
    source: Source,
    settings: Settings,
    rng: np.random.Generator,
    start: Any = None,
) -> Fit:
    """Fit from the given memberships, or else from the best start that a search finds."""
    check_enough_rows(model, source, settings.alpha)
    tuner = Tuner(source, settings.alpha, model.n_components)
    if start is not None or model.n_components == 1 or source.rows.label_values[0] >= 0:
        run = Run(model, source)
        run.start_from_memberships(start)
        return finish(run, tuner, settings, rng)

    sample = search_sample(source, model.n_components, rng)
    searched = tuner.for_search(model, sample)
    effort = Effort.THOROUGH if sample.stands_for(source) else Effort.COARSE
    effort = Effort.BRIEF if settings.brief else effort
    starts = find_starts(searched, sample, settings.n_init, effort, rng, settings.on_step)
    fits = []
    for parameters in starts[:_MAX_FINALISTS]:
        run = Run(model, source)
        run.start_from_parameters(parameters)
        fits.append(finish(run, tuner, settings, rng))
        if not fits[-1].collapsed:
            return fits[-1]
    return fits[0]


def finish(run: Run, tuner: Tuner, settings: Settings, rng: np.random.Generator) -> Fit:
    """Fix the objective, then climb to its maximum."""
    tuner.settle(run, settings.max_iter // 10)
    return Fit.of(run, converge(run, settings, rng))


def converge(run: Run, settings: Settings, rng: np.random.Generator) -> bool:
    """Iterate until neither steps nor jumps gain; return whether that came before `max_iter`."""
    rounds, later_rounds = (1, 1) if settings.brief else (_FIRST_ROUNDS, _THOROUGH_ROUNDS)
    if run.model.n_components == 1 and settings.n_init is not None:
        rounds, later_rounds = settings.n_init - 1, 0
    elif run.model.n_components == 1:  # jumps are then the whole search, and cheap if p is small
        rounds = max(rounds, min(1200 // run.source.columns.n_predictors, later_rounds))
    while True:
        converged = run.climb(settings.max_iter - len(run.history), settings.tol, settings.on_step)
        if not (converged and run.jump(0, _LEAST_JUMP, rng) | run.jump(rounds, _LEAST_JUMP, rng)):
            return converged
        rounds = later_rounds  # where one jump gained, there tend to be more
