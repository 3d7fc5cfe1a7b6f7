"""The search for the best optimum: varied starts, then changes to the best of their results.

Effort follows need. Fresh starts that agree all but end the search. A rough likelihood, on which
small changes lead to very different values, prolongs it.
"""

from collections.abc import Callable, Sequence
from enum import Enum
from itertools import cycle, islice
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from ..._data.source import ArraySource, Source
from ..._data.tracker import NEGLIGIBLE
from ..._model.model import Model, Parameters
from ..run import Run
from . import knobs
from .moves import Moves
from .pool import Candidate, Pool

Move = Callable[[Moves, np.random.Generator], Run]

_FRESH: tuple[Move, ...] = (Moves.cluster, Moves.deal)
_FOUNDING = (*_FRESH, Moves.split)  # these make components whose structure is yet to be found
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


class Effort(Enum):
    """How far a search goes when its starts disagree."""

    BRIEF = "a few attempts, for a fit that will be compared with its neighbours"
    COARSE = "no chasing of fine detail, which a sample does not share with the whole data"
    THOROUGH = "as long as it gains"


def search_sample(source: Source, n_components: int, rng: np.random.Generator) -> ArraySource:
    """Return the rows to search on: a sample, if there are many."""
    needed = knobs.SAMPLE_ROWS_PER_COMPONENT * n_components
    proportionate = min(source.n_rows // knobs.ROWS_PER_SAMPLED_ROW, knobs.LARGEST_SAMPLE)
    affordable = knobs.AFFORDABLE_WORK // source.work_per_row(n_components)
    sample = source.subsample(max(needed, proportionate, affordable), rng)
    has_few_rows = np.count_nonzero(sample.rows.frequencies) <= knobs.FEW_ROWS
    return sample.distinct() if has_few_rows else sample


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
        search.start_exactly(n_init)
    return [candidate.parameters for candidate in search.pool.members]


class _Plan(NamedTuple):
    """What a search may spend, in attempts."""

    max_attempts: float
    max_fresh: float
    confirmations: int  # fresh starts that must reach the best optimum
    releases: int  # in each wave, once they have
    patience: int  # changes in a row that may gain nothing, on a smooth likelihood
    is_threaded: bool


def _plan(sample: ArraySource, n_components: int, effort: Effort) -> _Plan:
    work = sample.n_rows * sample.work_per_row(n_components)
    update_work = knobs.UPDATE_WORK * n_components * sample.n_columns**2
    affordable = max(knobs.MAX_TOTAL_WORK / work, knobs.LEAST_BUDGET)
    brief = knobs.BRIEF_ATTEMPTS + knobs.BRIEF_ATTEMPTS_PER_COMPONENT * n_components
    max_attempts = min(affordable, brief if effort is Effort.BRIEF else knobs.MAX_ATTEMPTS)
    factor = knobs.THOROUGH_FACTOR if effort is Effort.THOROUGH else 1
    is_trifling = work <= knobs.TRIFLING_WORK
    is_thin_and_cheap = sample.is_thin(n_components) and work < knobs.MAX_WORK_FOR_THIN_RELEASES
    return _Plan(
        max_attempts=max_attempts,
        max_fresh=min(factor * knobs.MAX_FRESH, knobs.MAX_FRESH_SHARE * max_attempts),
        confirmations=knobs.TRIFLING_CONFIRMATIONS if is_trifling else knobs.CONFIRMATIONS,
        releases=knobs.THIN_RELEASES if is_thin_and_cheap else knobs.RELEASES,
        patience=factor * (knobs.PATIENCE + knobs.PATIENCE_PER_COMPONENT * n_components),
        is_threaded=work + update_work > knobs.THREADED_WORK,
    )


class _Search:
    """Launches waves of attempts, and keeps the best of them in a pool."""

    def __init__(
        self,
        model: Model,
        source: ArraySource,
        effort: Effort,
        rng: np.random.Generator,
        on_attempt: Callable[[], Any] | None,
    ) -> None:
        self.model, self.source, self.rng, self.on_attempt = model, source, rng, on_attempt
        self.is_thorough = effort is Effort.THOROUGH
        self.plan = _plan(source, model.n_components, effort)
        self.pool = Pool()
        self.moves = Moves(model, source, self.pool)
        self.n_attempts = 0
        self.n_confirmations = 0  # fresh starts that reached the best optimum
        self.deviations: list[float] = []  # of shaken optima, from the nearest known objective

    def start_exactly(self, n_starts: int) -> None:
        """Make this many fresh starts, and nothing else."""
        fresh = cycle(_FRESH)
        while self.n_attempts < n_starts:
            size = min(knobs.LARGEST_WAVE, n_starts - self.n_attempts)
            self._launch(list(islice(fresh, size)))

    def explore(self) -> None:
        """Make fresh starts, and go on from them as far as their disagreement calls for."""
        while not self._is_best_confirmed and self.n_attempts < self.plan.max_fresh:
            self._launch(_FRESH)
        if not self._is_best_confirmed:
            self._change_until_patience_ends()
        elif self.is_thorough:
            self._release_while_it_gains()

    def _release_while_it_gains(self) -> None:
        has_gained = True
        while has_gained and self._has_attempts_left:
            has_gained = self._launch([Moves.release] * self.plan.releases)

    def _change_until_patience_ends(self) -> None:
        smooth, rough = cycle(_SMOOTH_CHANGES), cycle(_ROUGH_CHANGES)
        n_in_vain = 0
        while self._has_attempts_left and n_in_vain < self._patience:
            changes = rough if self._roughness > knobs.SMALL_GAP else smooth
            wave = list(islice(changes, self._wave_size))
            has_gained = self._launch(wave)
            n_in_vain = 0 if has_gained else n_in_vain + len(wave)

    @property
    def _is_best_confirmed(self) -> bool:
        return self.n_confirmations >= self.plan.confirmations

    @property
    def _has_attempts_left(self) -> bool:
        return self.n_attempts < self.plan.max_attempts

    @property
    def _roughness(self) -> float:
        """How far a shake tends to land from any known objective, if the search is thorough."""
        return median(self.deviations) if self.is_thorough and self.deviations else 0.0

    @property
    def _patience(self) -> float:
        extra = knobs.PATIENCE_PER_SQUARED_ROUGHNESS * self._roughness**2
        return self.plan.patience + min(extra, knobs.MAX_EXTRA_PATIENCE)

    @property
    def _wave_size(self) -> int:
        n_steps = 1 + self.n_attempts // knobs.ATTEMPTS_PER_WAVE_STEP
        return min(knobs.WAVE_STEP * n_steps, knobs.LARGEST_WAVE)

    def _launch(self, wave: Sequence[Move]) -> bool:
        """Make attempts side by side; return whether one found a better sound optimum."""
        best_before = self.pool.best_objective
        known = [member.objective for member in self.pool.members]
        seeds = self.rng.integers(2**63, size=len(wave)).tolist()
        jobs = list(zip(wave, seeds, strict=True))
        found = self.source.workers.map(
            lambda job: self._attempt(*job), jobs, self.plan.is_threaded
        )
        for move, candidate in zip(wave, found, strict=True):
            if move is Moves.shake and candidate.is_sound:
                self.deviations.append(min(abs(candidate.objective - value) for value in known))
            self._count_confirmations(move, candidate)
            self.pool.add(candidate)
            self.n_attempts += 1
            if self.on_attempt is not None:
                self.on_attempt()
        return self.pool.best_objective > best_before + knobs.AGREEMENT

    def _count_confirmations(self, move: Move, candidate: Candidate) -> None:
        if move not in _FRESH or not candidate.is_sound:
            return
        if self._agrees_with_best(candidate):
            self.n_confirmations += 1
        elif self.pool.would_be_led_by(candidate):
            self.n_confirmations = 1

    def _agrees_with_best(self, candidate: Candidate) -> bool:
        """Return whether it is the best optimum, or that with a few rows misplaced."""
        gap = abs(candidate.objective - self.pool.best_objective)
        if gap < knobs.AGREEMENT:
            return True
        return gap < knobs.SMALL_GAP and candidate.is_variant_of(self.pool.best)

    def _attempt(self, move: Move, seed: int) -> Candidate:
        """Make a move and climb from it. Attempts share the pool, so they only read it."""
        rng = np.random.default_rng(seed)
        run = move(self.moves, rng)
        self._climb_while_promising(run, rng, may_reseed=move in _FOUNDING)
        candidate = self._candidate(run)
        if not self.pool.would_be_led_by(candidate, by=knobs.AGREEMENT):
            return candidate
        _climb_on_all_rows(run)
        return self._candidate(run)

    def _climb_while_promising(self, run: Run, rng: np.random.Generator, may_reseed: bool) -> None:
        """Climb until the run collapses, or it stalls and no jump helps."""
        for _ in range(knobs.MAX_LEGS):
            has_converged = run.climb(knobs.LEG, knobs.ATTEMPT_TOL)
            if run.is_collapsed:
                return
            if may_reseed and run.reseed(knobs.ATTEMPT_TOL):
                continue
            has_stalled = has_converged or self._is_hopeless(run)
            if has_stalled and not run.jump(rounds=1, tol=knobs.ATTEMPT_TOL, rng=rng):
                return

    def _is_hopeless(self, run: Run) -> bool:
        """Return whether the run is too far behind for the pace of its last leg."""
        last_leg = run.history[-knobs.LEG :]
        pace = last_leg[-1] - last_leg[0]
        best = self.pool.best_objective
        # Only a thorough search has a use for runners-up.
        useful = self.pool.entry_objective if self.is_thorough else best
        will_be_of_no_use = run.objective + knobs.HORIZON * pace < useful
        will_never_lead = knobs.FAR_HORIZON * pace < best - run.objective
        return will_be_of_no_use or will_never_lead

    def _candidate(self, run: Run) -> Candidate:
        is_sound = not run.is_collapsed
        return Candidate(run.objective, is_sound, run.parameters, self.model, self.source)


def _climb_on_all_rows(run: Run) -> None:
    """Check a new leader, since the rows that an attempt skips can hide a collapse."""
    run.negligible = NEGLIGIBLE
    run.clear_history()
    run.climb(knobs.LEG * knobs.MAX_LEGS, knobs.ATTEMPT_TOL)
