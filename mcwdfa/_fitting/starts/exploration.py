"""The search for the best optimum: varied starts, then changes to the best of their results.

Effort follows need. Two fresh starts that agree all but end the search. A rough likelihood, on
which small changes lead to very different values, prolongs it.
"""

from collections.abc import Callable, Sequence
from enum import Enum
from itertools import cycle, islice
from math import inf
from statistics import median
from typing import Any

import numpy as np

from ..._data.source import ArraySource, Source
from ..._data.tracker import NEGLIGIBLE
from ..._model.model import Model, Parameters
from ..run import Run
from .moves import ATTEMPT_TOL, Moves
from .pool import Optimum, Pool

Move = Callable[[Moves, np.random.Generator], Run]

_FRESH: tuple[Move, ...] = (Moves.cluster, Moves.deal)
# Where optima are few, components are in the wrong places. Where they are many, rows are.
_SMOOTH_CHANGES: tuple[Move, ...] = (
    *(Moves.split, Moves.shake, Moves.split, Moves.cross, Moves.split, Moves.release),
    *(Moves.split, Moves.shake, Moves.cluster, Moves.cross),
)
_ROUGH_CHANGES: tuple[Move, ...] = (
    *(Moves.release, Moves.split, Moves.cross, Moves.shake, Moves.split, Moves.cross),
    *(Moves.shake, Moves.cross) * 4,
    *(Moves.deal, Moves.cross),
)
_ROUGH = 3  # in log-likelihood
_AGREEMENT = 0.5  # objectives this close are taken for the same optimum
_FEW_ROWS, _LARGEST_SAMPLE = 500, 100_000
_MAX_FRESH = 16
_MAX_ATTEMPTS = 800
_MAX_WORK = 1.4e10  # multiplications in one iteration, times attempts
_TRIFLING_WORK, _MODEST_WORK = 1e5, 1e7
_THREADED_WORK = 1e6  # below this, threads would only wait for the GIL
_MOST_PATIENCE = 350  # attempts that gain nothing
_LEG, _MAX_LEGS = 3, 60  # iterations between looks at an attempt, and looks
# Legs for which an attempt's pace might last: to join the pool, and at the very most.
_HORIZON, _FAR_HORIZON = 5, 100


class Effort(Enum):
    """How far a search goes when its starts disagree."""

    BRIEF = "a few attempts, for a fit that will be compared with its neighbours"
    COARSE = "no chasing of fine detail, which a sample does not share with the whole data"
    THOROUGH = "as long as it gains"


def search_sample(source: Source, n_components: int, rng: np.random.Generator) -> ArraySource:
    """Return the rows to search on: a sample, if there are many."""
    affordable = 30_000_000 // source.work_per_row(n_components)
    sample = source.subsample(
        max(500 * n_components, min(source.n_rows // 50, _LARGEST_SAMPLE), affordable), rng
    )
    # Few rows leave many optima, and their order should not pick one.
    return sample.distinct() if np.count_nonzero(sample.rows.frequencies) <= _FEW_ROWS else sample


def find_starts(
    model: Model,
    sample: ArraySource,
    n_init: int | None,
    effort: Effort,
    rng: np.random.Generator,
    on_attempt: Callable[[], Any] | None,
) -> list[Parameters]:
    """Return the best optima that `n_init` starts reach, or the whole search, best first."""
    search = _Search(model, sample, effort, rng, on_attempt)
    if n_init is None:
        search.explore()
    else:
        for first in range(0, n_init, 8):
            search.launch(list(islice(cycle(_FRESH), min(8, n_init - first))))
    return [optimum.parameters for optimum in search.pool.members]


class _Search:
    def __init__(
        self,
        model: Model,
        source: ArraySource,
        effort: Effort,
        rng: np.random.Generator,
        on_attempt: Callable[[], Any] | None,
    ) -> None:
        self.model, self.source, self.rng, self.on_attempt = model, source, rng, on_attempt
        self.effort, self.pool = effort, Pool()
        self.moves = Moves(model, source, self.pool)
        self.work = source.n_rows * source.work_per_row(model.n_components)
        updates = 60 * model.n_components * source.n_columns**2  # which few rows do not make cheap
        self.is_threaded = self.work + updates > _THREADED_WORK
        self.n_attempts = 0
        self.n_confirmations = 0  # fresh starts that reached the best optimum
        self.deviations: list[float] = []  # of shaken optima, from the nearest known value

    def explore(self) -> None:
        G, thorough = self.model.n_components, self.effort is Effort.THOROUGH
        most = 2 + 2 * G if self.effort is Effort.BRIEF else _MAX_ATTEMPTS
        budget = min(max(_MAX_WORK / self.work, 12), most)
        n_fresh = min(_MAX_FRESH if thorough else _MAX_FRESH / 2, budget / 2)
        patience = (3 + 2 * G) * (2 if thorough else 1)
        needed = 2 if self.work > _TRIFLING_WORK else 4  # with few rows, starts agree by chance
        while self.n_confirmations < needed and self.n_attempts < n_fresh:
            self.launch(_FRESH)
        if self.n_confirmations >= needed:
            # In a thin component each row holds itself in place, and takes more tries to move.
            thin = self.source.is_thin(G) and self.work < _MODEST_WORK
            releases = [Moves.release] * (6 if thin else 2)
            while thorough and self.n_attempts < budget and self.launch(releases):
                pass
            return
        smooth, rough, n_idle = cycle(_SMOOTH_CHANGES), cycle(_ROUGH_CHANGES), 0
        while self.n_attempts < budget:
            roughness = median(self.deviations) if thorough and self.deviations else 0
            if n_idle >= patience + min(4 * roughness**2, _MOST_PATIENCE):
                return
            size = min(2 + 2 * (self.n_attempts // 32), 8)
            moves = list(islice(rough if roughness > _ROUGH else smooth, size))
            n_idle = 0 if self.launch(moves) else n_idle + size

    def launch(self, moves: Sequence[Move]) -> bool:
        """Make a wave of attempts side by side; return whether one found a better sound optimum."""
        jobs = list(zip(moves, self.rng.integers(2**63, size=len(moves)).tolist(), strict=True))
        optima = self.source.workers.map(self.attempt, jobs, self.is_threaded)
        before, known = self.pool.best_objective, [member.objective for member in self.pool.members]
        for move, optimum in zip(moves, optima, strict=True):
            self.n_attempts += 1
            if move is Moves.shake and optimum.sound:
                self.deviations.append(min(abs(optimum.objective - value) for value in known))
            if self.agrees_with_best(optimum):
                self.n_confirmations += move in _FRESH
            elif optimum.rank() > self.pool.best_rank:
                self.n_confirmations = int(move in _FRESH and optimum.sound)
            self.pool.add(optimum)
            if self.on_attempt is not None:
                self.on_attempt()
        return self.pool.best_objective > before + _AGREEMENT

    def agrees_with_best(self, optimum: Optimum) -> bool:
        """Return whether a sound optimum is the best one, or that with a few rows misplaced."""
        gap = abs(optimum.objective - self.pool.best_objective) if optimum.sound else inf
        return gap < _AGREEMENT or (gap < _ROUGH and optimum.is_variant_of(self.pool.members[0]))

    def attempt(self, job: tuple[Move, int]) -> Optimum:
        """Climb from a move until it converges, collapses or falls hopelessly behind."""
        move, seed = job
        rng = np.random.default_rng(seed)
        run = move(self.moves, rng)
        is_new = move in _FRESH or move is Moves.split
        best = self.pool.best_objective
        # Only a thorough search has a use for runners-up.
        sound, target = self.pool.threshold if self.effort is Effort.THOROUGH else (True, best)
        target = target if sound else -inf
        for _ in range(_MAX_LEGS):
            converged = run.climb(_LEG, ATTEMPT_TOL)
            if run.is_collapsed:
                break
            if is_new and run.reseed(ATTEMPT_TOL):
                continue
            pace, behind = run.objective - run.history[-_LEG:][0], best - run.objective
            hopeless = run.objective + _HORIZON * pace < target or _FAR_HORIZON * pace < behind
            if (converged or hopeless) and not run.jump(1, ATTEMPT_TOL, rng):
                break
        if (not run.is_collapsed, run.objective - _AGREEMENT) > self.pool.best_rank:
            run.negligible = NEGLIGIBLE  # rows that are skipped can hide a collapse
            run.clear_history()
            run.climb(_LEG * _MAX_LEGS, ATTEMPT_TOL)
        return Optimum(run.objective, not run.is_collapsed, run.parameters, self.model, self.source)
