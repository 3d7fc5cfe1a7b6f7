"""One whole fit, from top to bottom: find starts, settle the penalties, and converge."""

from collections.abc import Iterable, Iterator
from math import inf
from typing import Any

import numpy as np

from .._data.source import Source
from .._model.model import Model
from .fit import Fit
from .limits import check_enough_rows
from .run import Run
from .settings import Settings
from .starts.exploration import Effort, find_starts, search_sample
from .tuning import Tuner

_MAX_FINALISTS = 4  # starts to finish, while they collapse
_LEAST_LEAP = 0.01  # in log-likelihood
# Rounds of jumps: at first, and once one has gained, since there then tend to be more.
_FIRST_ROUNDS, _LATER_ROUNDS = 4, 50
# With one component, jumps are the whole search. They get at least this many, over p, rounds.
_LONE_ROUNDS_TIMES_PREDICTORS = 1200


def fit_model(
    model: Model, source: Source, settings: Settings, rng: np.random.Generator, start: Any = None
) -> Fit:
    """Fit from the given memberships, or else from the best start that a search finds."""
    check_enough_rows(model, source, settings.alpha)
    tuner = Tuner(source, settings.alpha, model.n_components)
    if start is not None or model.n_components == 1 or source.rows.are_all_labelled:
        run = Run(model, source)
        run.start_from_memberships(start)
        return finish(run, tuner, settings, rng)
    return finish_until_sound(_finalists(model, source, tuner, settings, rng), tuner, settings, rng)


def _finalists(
    model: Model, source: Source, tuner: Tuner, settings: Settings, rng: np.random.Generator
) -> Iterator[Run]:
    """Search a sample of the rows, and yield runs on all of them from its best optima."""
    sample = search_sample(source, model.n_components, rng)
    if settings.brief:
        effort = Effort.BRIEF
    else:
        effort = Effort.THOROUGH if sample.stands_for(source) else Effort.COARSE
    searched = tuner.for_search(model, sample)
    starts = find_starts(searched, sample, settings.n_init, effort, rng, settings.on_step)
    for parameters in starts[:_MAX_FINALISTS]:
        run = Run(model, source)
        run.start_from_parameters(parameters)
        yield run


def finish_until_sound(
    runs: Iterable[Run],
    tuner: Tuner,
    settings: Settings,
    rng: np.random.Generator,
    least_log_likelihood: float = -inf,
) -> Fit:
    """Finish runs until one is sound. Return it if it is good enough, or else the first of all."""
    fits = []
    for run in runs:
        fits.append(finish(run, tuner, settings, rng))
        if not fits[-1].collapsed:
            return fits[-1] if fits[-1].log_likelihood > least_log_likelihood else fits[0]
    return fits[0]


def finish(run: Run, tuner: Tuner, settings: Settings, rng: np.random.Generator) -> Fit:
    """Fix the objective, then climb to its maximum."""
    tuner.settle(run, settings.max_iter)
    return Fit.of(run, converge(run, settings, rng))


def converge(run: Run, settings: Settings, rng: np.random.Generator) -> bool:
    """Iterate until neither steps nor leaps gain; return whether that came before `max_iter`."""
    rounds, later_rounds = _rounds_of_jumps(run, settings)
    while run.climb(settings.max_iter - len(run.history), settings.tol, settings.on_step):
        has_reseeded = run.reseed(_LEAST_LEAP)
        has_jumped = run.jump(rounds, _LEAST_LEAP, rng)
        if not (has_reseeded or has_jumped):
            return True
        rounds = later_rounds
    return False


def _rounds_of_jumps(run: Run, settings: Settings) -> tuple[int, int]:
    """Return how many to try at first, and how many each time that some have gained."""
    first, later = (1, 1) if settings.brief else (_FIRST_ROUNDS, _LATER_ROUNDS)
    if run.model.n_components > 1:
        return first, later
    if settings.n_init is not None:  # each start after the first is a round
        return settings.n_init - 1, 0
    affordable = _LONE_ROUNDS_TIMES_PREDICTORS // run.source.columns.n_predictors
    return max(first, min(affordable, later)), later
