"""A model's constraints, and the AECM update of its parameters from moments."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core import kernels
from .._data.columns import VARIANCE_FLOOR
from .._records import Floats, Moments, Parameters, Portable, Regression
from .._structures.base import Structure
from .._threads import Workers
from .shrinkage import Shrinkage

# With this many columns, a regression takes longer than handing it to another thread.
_THREADED_COLUMNS = 160


@dataclass(frozen=True)
class Model(Portable):
    """Everything about a mixture that is decided before fitting."""

    n_components: int
    structure: Structure[Any]
    noise_floors: Floats  # (M,); empty for a model without responses
    shared_noise: bool = False
    shrinkage: Shrinkage | None = None

    @property
    def penalties(self) -> Floats:
        """The penalty on each component's slopes."""
        return np.zeros(self.n_components) if self.shrinkage is None else self.shrinkage.penalties

    def restrictions(self) -> frozenset[str]:
        """Return the constraints that bind. One of the same size with more is nested in this."""
        names = self.structure.restrictions() | ({"shared Σ"} if self.shared_noise else set())
        return frozenset(
            name for name in names if self.n_components > 1 or not name.startswith("shared")
        )

    def with_slopes_halved(self, n_rows: float) -> "Model":
        """Return the model under a penalty so strong that its slopes cannot fit noise."""
        G = self.n_components
        return replace(self, shrinkage=Shrinkage.ridge(n_rows / G, G))

    def update(
        self, moments: Moments, covariance: Any, effort: float, tol: float, workers: Workers
    ) -> Parameters:
        """Run both cycles of AECM on the moments; `covariance` is improved in place."""
        proportions = moments.weights / (sum(moments.weights.tolist()) or 1)
        regression = self.regress(moments, proportions, workers) if len(self.noise_floors) else None
        if self.n_components == 1:  # the moments are final, so cycle 2 may as well finish
            effort, tol = 1e9, tol / 1000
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
            kernels.regress(moments, self.shrinkage, 0, G, regression)
        else:
            workers.map(
                lambda g: kernels.regress(moments, self.shrinkage, g, g + 1, regression), range(G)
            )
        if self.shared_noise:
            regression.noise[:] = (proportions @ regression.noise.reshape(G, -1)).reshape(M, M)
        kernels.whiten(
            regression.noise,
            self.noise_floors,
            VARIANCE_FLOOR,
            regression.whiteners,
            regression.log_determinants,
            regression.n_floored,
        )
        return regression

    def pooled_rank(self, moments: Moments) -> int:
        """Return the rank of the predictors over all the rows."""
        return int(replace(self, shrinkage=None).regress(moments.pooled(), np.ones(1)).ranks[0])

    def penalty_of(self, parameters: Parameters) -> float:
        """Return what the objective subtracts from the log-likelihood."""
        penalty = self.structure.penalty_of(parameters.covariance)
        if self.shrinkage is not None and parameters.regression is not None:
            penalty += kernels.slope_penalty(parameters.regression, self.shrinkage)
        return penalty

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
        n_floored = regression.n_floored.tolist()
        if max(n_floored) > min(n_floored):  # a degeneracy that all components have is the data's
            return True
        if self.shrinkage is not None:
            return smallest < M + 1.5
        return smallest < p + M + 0.5 and smallest < self.pooled_rank(moments) + M + 0.5

    def slope_freedoms(self, moments: Moments, parameters: Parameters) -> Floats:
        """Return the effective number of slopes of each component and response, (G, M)."""
        if parameters.regression is None:
            return np.zeros((self.n_components, 0))
        p = parameters.regression.slopes.shape[2]
        if self.shrinkage is not None:
            return self.shrinkage.degrees_of_freedom(moments, p)
        rank = p if parameters.regression.ranks.max() == p else self.pooled_rank(moments)
        return np.full((self.n_components, len(self.noise_floors)), float(rank))

    def n_parameters(self, moments: Moments, covariance: Any, slope_freedoms: Floats) -> float:
        """Return the number of identified continuous parameters, as an int if it is whole."""
        (G, d), M = moments.means.shape, len(self.noise_floors)
        count = G - 1 + G * d + self.structure.n_parameters(moments, covariance)
        count += float(slope_freedoms.sum()) + (1 if self.shared_noise else G) * M * (M + 1) / 2
        return int(count) if count.is_integer() else count
