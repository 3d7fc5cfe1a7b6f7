"""The AECM loop: update the parameters from the moments, then pass over the data for new ones.

When that crawls, the moments are extrapolated along their last change (Nesterov's momentum), and
now and then the covariances too. A step that would lower the objective is not taken.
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
from .._model.model import Model
from .._support.records import Parameters

# A gain this close to the one before it, for this many steps, starts the momentum.
_CRAWL, _CRAWLING_STEPS = 0.75, 3
_WINDOW = 10  # steps over which an accelerated run must have stalled
_ROUNDING = 1e-14  # as a share of the objective


@dataclass
class _Momentum:
    """The state of a run that has begun to crawl."""

    earlier: Statistics | None = None  # those that the last step started from, unless it failed
    n_pushes: int = 0  # steps since it last failed
    n_steps: int = 0

    def push(self, statistics: Statistics) -> Statistics:
        """Return the moments, carried on along their last change."""
        if self.earlier is None:
            return statistics
        return statistics.extrapolated(self.earlier, (self.n_pushes + 1) / (self.n_pushes + 3))


class Run:
    """One climb of a model's likelihood on a data source, from one start."""

    # Those of the last step. Log-likelihoods and objectives are in standardised units.
    parameters: Parameters
    log_likelihood: float

    def __init__(self, model: Model, source: Source, negligible: float = NEGLIGIBLE) -> None:
        self.source, self.negligible = source, negligible
        self._tracker = source.tracker(model.n_components)
        self.statistics = self._tracker.statistics  # under the current parameters
        self.covariance: Any = None
        self.change_model(model)

    def change_model(self, model: Model) -> None:
        """Go on under another objective, with a new history."""
        self.model = model
        self.history: list[float] = []
        self._start_over()

    def start_from_memberships(self, memberships: Any, covariance: Any = None) -> None:
        """Start from given memberships, and from a guess at the covariances unless given one."""
        self._tracker.assign(memberships)
        self.statistics = self._tracker.statistics
        self.covariance = covariance or self.model.structure.seed(self.statistics)

    def start_from_parameters(self, parameters: Parameters) -> None:
        """Start from the responsibilities under given parameters."""
        self._tracker.scan(partial(self.model.mixture, parameters), self.negligible)
        self.statistics = self._tracker.statistics
        self.covariance = self.model.structure.adopt(parameters.covariance)

    def climb(self, n_steps: int, tol: float, on_step: Callable[[], Any] | None = None) -> bool:
        """Iterate up to `n_steps` times; return whether less than `tol` was left to gain."""
        for _ in range(n_steps):
            self._step(tol / 10)
            if on_step is not None:
                on_step()
            if self._remaining_gain() < tol:
                return True
        return False

    def jump(self, rounds: int, tol: float, rng: np.random.Generator) -> bool:
        """Look for better covariances than local steps can reach; return whether there were any.

        Only a further step makes them the run's parameters.
        """
        if self._has_jumped_in_vain:
            return False
        trial = self.covariance.copy()
        gained = self.model.structure.jump(self.statistics, trial, rounds, tol, rng) > tol
        if gained:
            self.covariance = trial
            self._start_over()
        return gained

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

    def _start_over(self) -> None:
        """Forget the gains and the momentum, which say nothing of what follows a jump."""
        self._gains: deque[float] = deque(maxlen=_WINDOW)
        self._last = -inf
        self._momentum: _Momentum | None = None
        self._has_jumped_in_vain = False

    def _step(self, tol: float) -> None:
        """Run one iteration, whose inner steps stop at gains below `tol`."""
        model, source, momentum = self.model, self.source, self._momentum
        statistics, covariance = self.statistics, self.covariance.copy()
        if momentum is not None:
            self.statistics = statistics.copy()  # the pass will overwrite the tracker's
            statistics = momentum.push(statistics)
            momentum.n_steps += 1
            if momentum.n_steps % _WINDOW == 0:
                covariance = model.structure.follow_ridge(self.statistics, covariance, tol)
        parameters = model.update(statistics, covariance, source.total_weight, tol, source.workers)
        log_likelihood = self._tracker.scan(partial(model.mixture, parameters), self.negligible)
        objective = log_likelihood - model.penalty_of(parameters)

        before = self.history[-1] if self.history else -inf
        if momentum is not None and momentum.earlier is not None and not objective >= before:
            momentum.earlier, momentum.n_pushes = None, 0
        elif objective < before - _ROUNDING * abs(before):
            # Rounding has spoilt the step, as it can beside a variance's floor.
            self._tracker.scan(partial(model.mixture, self.parameters), self.negligible)
            self.statistics, self.covariance = self._tracker.statistics, self.parameters.covariance
            self._has_jumped_in_vain |= not self._gains
            self._gains.append(0.0)
            self._last = before
        else:
            if momentum is not None:
                momentum.earlier, momentum.n_pushes = self.statistics, momentum.n_pushes + 1
            if objective < before:  # in the last digits only
                objective, log_likelihood = before, log_likelihood + (before - objective)
            self.parameters, self.log_likelihood = parameters, log_likelihood
            self.statistics, self.covariance = self._tracker.statistics, covariance
            self._gains.append(objective - self._last)
            self._last = objective
        self.history.append(self._last)
        if momentum is None and self._is_crawling():
            self._momentum = _Momentum()

    def _is_crawling(self) -> bool:
        gains = list(self._gains)[-1 - _CRAWLING_STEPS :]
        is_steady = all(later > _CRAWL * earlier > 0 for earlier, later in pairwise(gains))
        return is_steady and len(gains) > _CRAWLING_STEPS

    def _remaining_gain(self) -> float:
        """Estimate the last gain and all that would follow it."""
        gains = self._gains
        if gains[-1] <= _ROUNDING * abs(self._last):
            return 0.0
        if self._momentum is not None:
            return sum(gains)
        if len(gains) < 3 or gains[-1] >= gains[-2]:
            return inf
        return gains[-1] / (1 - gains[-1] / gains[-2])  # Aitken's extrapolation
