"""The AECM loop: update the parameters from the moments, then pass over the data for new ones."""

from collections.abc import Callable
from math import inf
from typing import Any

import numpy as np

from ._model import Model
from ._records import Floats, Indices, Parameters
from ._source import NEGLIGIBLE, ArraySource


class Run:
    """One climb of a model's likelihood on a data source, from one start."""

    # Those of the last step. Log-likelihoods and objectives are in standardised units.
    parameters: Parameters
    log_likelihood: float

    def __init__(self, model: Model, source: ArraySource, negligible: float = NEGLIGIBLE) -> None:
        self.model, self.source, self.negligible = model, source, negligible
        self.tracker = source.tracker(model.n_components)
        self.moments = self.tracker.moments
        self.history: list[float] = []
        self.covariance: Any = None
        self._smooth_since = 0  # gains from before a jump say nothing of those after it

    def start_from_memberships(self, memberships: Floats | Indices, covariance: Any = None) -> None:
        """Start from given memberships, and from a guess at the covariances unless given one."""
        self.tracker.assign(memberships)
        self.covariance = covariance or self.model.structure.seed(self.moments)

    def start_from_parameters(self, parameters: Parameters) -> None:
        """Start from the responsibilities under given parameters."""
        self.tracker.scan(self.model.mixture(parameters), self.negligible)
        self.covariance = self.model.structure.adopt(parameters.covariance)

    def step(self, tol: float) -> None:
        """Run one iteration. Its inner steps stop at gains below `tol`."""
        source = self.source
        self.parameters = self.model.update(
            self.moments, self.covariance, source.total_weight, tol, source.workers
        )
        self.log_likelihood = self.tracker.scan(
            self.model.mixture(self.parameters), self.negligible
        )
        self.history.append(self.log_likelihood - self.model.penalty_of(self.parameters))

    def climb(self, n_steps: int, tol: float, on_step: Callable[[], Any] | None = None) -> bool:
        """Iterate up to `n_steps` times; return whether less than `tol` was left to gain."""
        for _ in range(n_steps):
            self.step(tol / 10)
            if on_step is not None:
                on_step()
            if tol > 0 and remaining_gain(self.history[self._smooth_since :][-3:]) < tol:
                return True
        return False

    def change_model(self, model: Model) -> None:
        """Go on under another objective, with a new history."""
        self.model, self.history, self._smooth_since = model, [], 0

    def jump(self, rounds: int, tol: float, rng: np.random.Generator) -> bool:
        """Look for better covariances than local steps can reach; return whether there were any.

        Only a further step makes them the run's parameters.
        """
        trial = self.covariance.copy()
        gained = self.model.structure.jump(self.moments, trial, rounds, tol, rng) > tol
        if gained:
            self.covariance, self._smooth_since = trial, len(self.history)
        return gained

    @property
    def objective(self) -> float:
        """The objective under the current parameters."""
        return self.history[-1]

    @property
    def is_collapsed(self) -> bool:
        """Whether the objective is owed to a degenerate component."""
        return self.model.is_collapsed(self.moments, self.parameters)


def remaining_gain(objectives: list[float]) -> float:
    """Estimate the last step's gain and all that would follow it, by Aitken's extrapolation."""
    if len(objectives) < 2:
        return inf
    gain = objectives[-1] - objectives[-2]
    if gain <= 1e-14 * abs(objectives[-1]):
        return 0.0
    earlier_gain = objectives[-2] - objectives[-3] if len(objectives) > 2 else 0.0
    return gain / (1 - gain / earlier_gain) if gain < earlier_gain else inf
