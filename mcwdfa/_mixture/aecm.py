"""The AECM loop: update the parameters from the moments, then pass over the data for new ones.

When that crawls, the moments are extrapolated along their last change (Nesterov's momentum). A step
that would lower the objective is not taken, so it still never falls.
"""

from collections import deque
from collections.abc import Callable
from math import inf, isfinite
from typing import Any

import numpy as np

from .._data.source import Source
from .._data.tracker import NEGLIGIBLE
from .._records import Moments, Parameters
from .model import Model

_CRAWL = 0.75  # a gain this close to the one before it, for three steps, starts the momentum
_WINDOW = 10  # steps over which an accelerated run must have stalled


class Run:
    """One climb of a model's likelihood on a data source, from one start."""

    # Those of the last step. Log-likelihoods and objectives are in standardised units.
    parameters: Parameters
    log_likelihood: float

    def __init__(self, model: Model, source: Source, negligible: float = NEGLIGIBLE) -> None:
        self.source, self.negligible = source, negligible
        self._tracker = source.tracker(model.n_components)
        self.moments = self._tracker.moments  # under the current parameters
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
        self.moments = self._tracker.moments
        self.covariance = covariance or self.model.structure.seed(self.moments)

    def start_from_parameters(self, parameters: Parameters) -> None:
        """Start from the responsibilities under given parameters."""
        self._tracker.scan(self.model, parameters, self.negligible)
        self.moments = self._tracker.moments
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
        trial = self.covariance.copy()
        gained = self.model.structure.jump(self.moments, trial, rounds, tol, rng) > tol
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
        return not isfinite(self.objective) or self.model.is_collapsed(
            self.moments, self.parameters
        )

    def _start_over(self) -> None:
        """Forget the gains and the momentum, which say nothing of what follows a jump."""
        self._gains: deque[float] = deque(maxlen=_WINDOW)
        self._last = -inf
        self._earlier: Moments | None = None
        self._n_pushes = -1  # steps with momentum since it last failed; −1 until the run crawls

    def _step(self, tol: float) -> None:
        """Run one iteration, whose inner steps stop at gains below `tol`."""
        model, source, moments, covariance = self.model, self.source, self.moments, self.covariance
        if self._n_pushes >= 0:
            self.moments = moments.copy()  # the pass will overwrite the tracker's
            if self._earlier is not None:
                momentum = (self._n_pushes + 1) / (self._n_pushes + 3)
                moments, covariance = (
                    moments.extrapolated(self._earlier, momentum),
                    covariance.copy(),
                )
        parameters = model.update(moments, covariance, source.total_weight, tol, source.workers)
        log_likelihood = self._tracker.scan(model, parameters, self.negligible)
        objective = log_likelihood - model.penalty_of(parameters)

        if self._earlier is not None and not objective >= self._last:
            self._earlier, self._n_pushes, objective = None, 0, self._last
        else:
            if self._n_pushes >= 0:
                self._earlier, self._n_pushes = self.moments, self._n_pushes + 1
            self.parameters, self.log_likelihood = parameters, log_likelihood
            self.moments, self.covariance = self._tracker.moments, covariance
            self._gains.append(objective - self._last)
        self._last = objective
        self.history.append(objective)
        gains = self._gains
        if self._n_pushes < 0 and len(gains) > 3:
            crawling = (
                gains[-1] > _CRAWL * gains[-2] > _CRAWL**2 * gains[-3] > _CRAWL**3 * gains[-4]
            )
            self._n_pushes += crawling and gains[-4] > 0

    def _remaining_gain(self) -> float:
        """Estimate the last gain and all that would follow it."""
        gains = self._gains
        if gains[-1] <= 1e-14 * abs(self._last):
            return 0.0
        if self._n_pushes >= 0:
            return sum(gains)
        if len(gains) < 3 or gains[-1] >= gains[-2]:
            return inf
        return gains[-1] / (1 - gains[-1] / gains[-2])  # Aitken's extrapolation
