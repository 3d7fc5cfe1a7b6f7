"""The AECM loop: update the parameters from the statistics, then pass over the data for new ones.

When that crawls, the statistics are extrapolated along their last change (Nesterov's momentum), and
now and then the parameters too. A step that would lower the objective is not taken.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from math import inf, isfinite
from typing import Any

import numpy as np

from .._data.source import Source
from .._data.statistics import Statistics
from .._data.tracker import NEGLIGIBLE
from .._model.model import Model, Parameters
from .._model.part import Budget, Part
from .._support.records import PerComponent

# A gain this close to the one before it, for this many steps, starts the momentum.
_CRAWL, _CRAWLING_STEPS = 0.75, 3
_WINDOW = 10  # steps over which an accelerated run must have stalled
_ROUNDING = 1e-14  # as a share of the objective
_INNER_TOL_SHARE = 0.1  # of the run's tolerance, for the steps inside one update


@dataclass(slots=True)
class _Step:
    """New parameters, and how well they fit."""

    parameters: Parameters
    log_likelihood: float
    objective: float


@dataclass
class _Momentum:
    """The state of a run that has begun to crawl."""

    earlier: Statistics | None = None  # those that the last step started from, unless it failed
    n_pushes: int = 0  # steps since it last failed
    n_steps: int = 0


class Run:
    """One climb of a model's likelihood on a data source, from one start."""

    # Those of the last step. Log-likelihoods and objectives are in standardised units.
    parameters: Parameters
    log_likelihood: float

    _momentum: _Momentum | None

    def __init__(self, model: Model, source: Source, negligible: float = NEGLIGIBLE) -> None:
        self.source, self.negligible = source, negligible
        self._tracker = source.tracker(model.n_components)
        self.statistics = self._tracker.statistics  # under the current parameters
        self._guess: Parameters | None = None  # what the next update starts from
        self.change_model(model)

    def start_from_memberships(self, memberships: Any, guess: Parameters | None = None) -> None:
        """Start from given memberships. Without a guess, parts that iterate seed themselves."""
        self._tracker.assign(memberships)
        self.statistics, self._guess = self._tracker.statistics, guess

    def start_from_parameters(self, parameters: Parameters) -> None:
        """Start from the responsibilities under the parameters of this model, or a nested one."""
        self._scan(parameters)
        self.statistics = self._tracker.statistics
        self._guess = self.model.revise(parameters, lambda part, record: part.adopt(record))

    def change_model(self, model: Model) -> None:
        """Go on under another objective."""
        self.model = model
        self.clear_history()

    def clear_history(self) -> None:
        """Go on as if the run began here."""
        self.history: list[float] = []
        self._forget_pace()

    def climb(self, n_steps: int, tol: float, on_step: Callable[[], Any] | None = None) -> bool:
        """Iterate up to `n_steps` times; return whether less than `tol` was left to gain."""
        budget = Budget(self.source.total_weight, tol * _INNER_TOL_SHARE, self.source.workers)
        for _ in range(n_steps):
            if self._momentum is None:
                self._step(budget)
            else:
                self._step_with_momentum(self._momentum, budget)
            if on_step is not None:
                on_step()
            if self._remaining_gain() < tol:
                return True
        return False

    def reseed(self, tol: float) -> bool:
        """Try a fresh guess; return whether it gains. Only a further step makes it the run's."""
        return self._leap(lambda part, record: part.reseed(self.statistics, record, tol))

    def jump(self, rounds: int, tol: float, rng: np.random.Generator) -> bool:
        """Try leaps to other local optima, in the same way."""
        return self._leap(lambda part, record: part.jump(self.statistics, record, rounds, tol, rng))

    @property
    def objective(self) -> float:
        """The objective under the current parameters."""
        return self.history[-1]

    @property
    def is_collapsed(self) -> bool:
        """Whether the objective is owed to a degenerate component."""
        if not isfinite(self.objective):
            return True
        return self.model.find_collapse(self.statistics, self.parameters) is not None

    def _step(self, budget: Budget) -> None:
        self._take(self._try(self.statistics, self._guess, budget))
        if self._is_crawling():
            self._momentum = _Momentum()

    def _step_with_momentum(self, momentum: _Momentum, budget: Budget) -> None:
        start, guess = self.statistics.copy(), self._guess  # the pass will overwrite the tracker's
        momentum.n_steps += 1
        if guess is not None and momentum.n_steps % _WINDOW == 0:
            guess = self.model.revise(
                guess, lambda part, own: part.follow_ridge(start, own, budget.tol)
            )
        if momentum.earlier is None:
            step = self._try(start, guess, budget)
        else:
            share = (momentum.n_pushes + 1) / (momentum.n_pushes + 3)
            step = self._try(start.extrapolated(momentum.earlier, share), guess, budget)
            if not step.objective >= self.objective:  # it overshot
                self.statistics, momentum.earlier, momentum.n_pushes = start, None, 0
                self.history.append(self.objective)
                return
        momentum.earlier, momentum.n_pushes = start, momentum.n_pushes + 1
        self._take(step)

    def _try(self, statistics: Statistics, guess: Parameters | None, budget: Budget) -> _Step:
        """Run one iteration: the update, and then the pass."""
        parameters = self.model.update(statistics, guess, budget)
        log_likelihood = self._scan(parameters)
        return _Step(parameters, log_likelihood, log_likelihood - self.model.penalty_of(parameters))

    def _scan(self, parameters: Parameters) -> float:
        return self._tracker.scan(partial(self.model.mixture, parameters), self.negligible)

    def _take(self, step: _Step) -> None:
        """Move to the step's parameters, unless rounding has spoilt them, as it can on a floor."""
        before = self.history[-1] if self.history else -inf
        is_first = not self._gains
        if step.objective < before - _ROUNDING * abs(before):
            self._scan(self.parameters)
            self._has_leapt_in_vain |= is_first
            self._gains.append(0.0)
            self.history.append(before)
        else:
            lost_digits = before - step.objective if step.objective < before else 0.0
            self.parameters, self.log_likelihood = (
                step.parameters,
                step.log_likelihood + lost_digits,
            )
            self._gains.append(inf if is_first else step.objective + lost_digits - before)
            self.history.append(step.objective + lost_digits)
        self.statistics, self._guess = self._tracker.statistics, self.parameters

    def _leap(self, leap: Callable[[Part[Any], Any], PerComponent | None]) -> bool:
        if self._guess is None or self._has_leapt_in_vain:
            return False
        guess = self.model.revise(self._guess, leap)
        if guess is self._guess:
            return False
        self._guess = guess
        self._forget_pace()
        return True

    def _forget_pace(self) -> None:
        """Forget the gains and the momentum, which say nothing of what follows a leap."""
        self._gains: deque[float] = deque(maxlen=_WINDOW)
        self._momentum = None
        self._has_leapt_in_vain = False

    def _is_crawling(self) -> bool:
        if len(self._gains) <= _CRAWLING_STEPS:
            return False
        recent = list(self._gains)[-1 - _CRAWLING_STEPS :]
        return all(later > _CRAWL * earlier > 0 for earlier, later in pairwise(recent))

    def _remaining_gain(self) -> float:
        """Estimate the last gain and all that would follow it."""
        gains = self._gains
        if gains[-1] <= _ROUNDING * abs(self.objective):
            return 0.0
        if self._momentum is not None:
            return sum(gains)
        if len(gains) < 3 or gains[-1] >= gains[-2]:
            return inf
        return gains[-1] / (1 - gains[-1] / gains[-2])  # Aitken's extrapolation
