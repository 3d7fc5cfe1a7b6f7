"""A model's constraints, and the AECM update of its parameters from moments."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._columns import VARIANCE_FLOOR
from ._core import kernels
from ._records import Floats, Moments, Parameters, Regression
from ._structures.base import Structure
from ._threads import Workers

# With this many columns, a regression takes longer than handing it to another thread.
_THREADED_COLUMNS = 160


@dataclass(frozen=True)
class Model:
    """Everything about a mixture that is decided before fitting."""

    n_components: int
    structure: Structure[Any]
    noise_floors: Floats  # (M,); empty for a model without responses
    shared_noise: bool = False
    penalty: float = 0.0  # ridge on the standardised slopes, counted in rows

    def update(
        self, moments: Moments, covariance: Any, effort: float, tol: float, workers: Workers
    ) -> Parameters:
        """Run both cycles of AECM on the moments; `covariance` is improved in place."""
        proportions = moments.weights / sum(moments.weights.tolist())
        regression = self.regress(moments, proportions, workers) if len(self.noise_floors) else None
        self.structure.refine(moments, covariance, effort, tol)
        return Parameters(proportions, moments.means.copy(), covariance, regression)

    def regress(
        self, moments: Moments, proportions: Floats, workers: Workers | None = None
    ) -> Regression:
        """Return the slopes and noise covariances that suit the moments best."""
        (G, d), M = moments.means.shape, len(self.noise_floors)
        regression = Regression(
            slopes=np.empty((G, M, d - M)),
            noise=np.empty((G, M, M)),
            whiteners=np.empty((G, M, M)),
            log_determinants=np.empty(G),
            ranks=np.empty(G, np.intp),
            n_floored=np.empty(G, np.intp),
        )
        if workers is None or d < _THREADED_COLUMNS:
            kernels.regress(moments, self.penalty, 0, G, regression)
        else:
            workers.map(
                lambda g: kernels.regress(moments, self.penalty, g, g + 1, regression), range(G)
            )
        kernels.settle_noise(
            proportions, self.shared_noise, self.noise_floors, VARIANCE_FLOOR, regression
        )
        return regression

    def regress_pooled(self, moments: Moments) -> Regression:
        """Return the plain regression of all the rows together."""
        return replace(self, penalty=0.0).regress(moments.pooled(), np.ones(1))

    def penalty_of(self, parameters: Parameters) -> float:
        """Return what the objective subtracts from the log-likelihood."""
        if not self.penalty or parameters.regression is None:
            return 0.0
        return self.penalty * kernels.whitened_slope_norm(parameters.regression) / 2

    def mixture(self, parameters: Parameters, with_responses: bool = True) -> "kernels.Mixture":
        """Return the compiled density of (x, y), or of x alone."""
        responses = None
        if with_responses and parameters.regression is not None:
            responses = kernels.ResponseDensity(parameters.means, parameters.regression)
        predictors = self.structure.density(parameters.means, parameters.covariance)
        return kernels.Mixture(parameters.proportions, predictors, responses)

    def is_collapsed(self, moments: Moments, parameters: Parameters) -> bool:
        """Return whether a component owes its likelihood to a variance that went to zero."""
        smallest = min(moments.weights.tolist())
        if self.n_components == 1:
            return False  # any degeneracy is the data's own
        if smallest < 1 or self.structure.is_collapsed(moments, parameters.covariance):
            return True
        regression = parameters.regression
        if regression is None:
            return False
        _, M, p = regression.slopes.shape
        n_floored = max(regression.n_floored.tolist())
        if n_floored == 0 and (self.penalty or smallest > p + M + 0.5):
            return False
        pooled = self.regress_pooled(moments)
        too_few_rows = not self.penalty and smallest <= pooled.ranks[0] + M + 0.5
        return bool(too_few_rows or n_floored > pooled.n_floored[0])

    def n_parameters(self, moments: Moments, parameters: Parameters) -> int:
        """Return the number of identified continuous parameters."""
        (G, d), M = moments.means.shape, len(self.noise_floors)
        count = G - 1 + G * d + self.structure.n_parameters(parameters.covariance)
        if parameters.regression is not None:
            rank = parameters.regression.ranks.max()
            if rank < d - M:
                rank = self.regress_pooled(moments).ranks[0]
            count += G * M * int(rank) + (1 if self.shared_noise else G) * M * (M + 1) // 2
        return count
