"""A model's constraints, and the AECM update of its parameters from moments."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._core import kernels
from .._data.columns import VARIANCE_FLOOR
from .._data.statistics import Statistics
from .._support.records import Floats, Parameters, Portable, Regression
from .._support.threads import Workers
from .collapse import Cause, Collapse, find_floored, find_too_few_rows
from .predictors.structure import Structure
from .responses.shrinkage import Shrinkage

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
        """The penalty on the slopes of each component and response, (G, M)."""
        if self.shrinkage is None:
            return np.zeros((self.n_components, len(self.noise_floors)))
        return self.shrinkage.by_response

    def restrictions(self) -> frozenset[str]:
        """Return the constraints that bind. One of the same size with more is nested in this."""
        names = self.structure.restrictions() | ({"shared Σ"} if self.shared_noise else set())
        return frozenset(
            name for name in names if self.n_components > 1 or not name.startswith("shared")
        )

    def with_slopes_halved(self, n_rows: float) -> "Model":
        """Return the model under a penalty so strong that its slopes cannot fit noise."""
        return self.with_ridge(n_rows / self.n_components)

    def with_ridge(self, penalty: float) -> "Model":
        """Return the model under one penalty toward zero."""
        ridge = Shrinkage.ridge(penalty, self.n_components, len(self.noise_floors))
        return replace(self, shrinkage=ridge)

    def update(
        self, statistics: Statistics, covariance: Any, effort: float, tol: float, workers: Workers
    ) -> Parameters:
        """Run both cycles of AECM on the moments; `covariance` is improved in place."""
        proportions = statistics.counts / (sum(statistics.counts.tolist()) or 1)
        regression = (
            self.regress(statistics, proportions, workers) if len(self.noise_floors) else None
        )
        if self.n_components == 1:  # the moments are final, so cycle 2 may as well finish
            effort, tol = 1e9, tol / 1000
        self.structure.refine(statistics, covariance, effort, tol)
        return Parameters(proportions, statistics.means.copy(), covariance, regression)

    def regress(
        self, statistics: Statistics, proportions: Floats, workers: Workers | None = None
    ) -> Regression:
        """Return the slopes and noise covariances that suit the moments best."""
        if (shrinkage := self.shrinkage) is None:
            return self._regress_alike(statistics, proportions, None, None, workers)
        penalties, target = shrinkage.penalties, shrinkage.target_slopes
        regression = self._regress_alike(statistics, proportions, penalties[0], target, workers)
        for tier in range(1, len(penalties)):
            own = self._regress_alike(statistics, proportions, penalties[tier], target, workers)
            n_earlier = np.count_nonzero(shrinkage.tiers < tier)
            kernels.overlay_tier(regression, own, shrinkage.order, int(n_earlier))
            self._whiten(regression)
            # What a tier's own fit has floored lies on the floor, but no longer below it.
            regression.n_floored[:] = np.maximum(regression.n_floored, own.n_floored)
        return regression

    def _regress_alike(
        self,
        statistics: Statistics,
        proportions: Floats,
        ridges: Floats | None,
        target: Floats | None,
        workers: Workers | None,
    ) -> Regression:
        """Return the regressions with one penalty for all of a component's responses."""
        (G, d), M = statistics.means.shape, len(self.noise_floors)
        regression = Regression(
            slopes=np.empty((G, M, d - M)),
            noise=np.empty((G, M, M)),
            whiteners=np.empty((G, M, M)),
            log_determinants=np.empty(G),
            ranks=np.empty(G, np.intp),
            n_floored=np.empty(G, np.intp),
        )
        if workers is None or d < _THREADED_COLUMNS:
            kernels.regress(statistics, ridges, target, 0, G, regression)
        else:
            workers.map(
                lambda g: kernels.regress(statistics, ridges, target, g, g + 1, regression),
                range(G),
            )
        if self.shared_noise:
            regression.noise[:] = (proportions @ regression.noise.reshape(G, -1)).reshape(M, M)
        self._whiten(regression)
        return regression

    def _whiten(self, regression: Regression) -> None:
        kernels.whiten(
            regression.noise,
            self.noise_floors,
            VARIANCE_FLOOR,
            regression.whiteners,
            regression.log_determinants,
            regression.n_floored,
        )

    def pooled_rank(self, statistics: Statistics) -> int:
        """Return the rank of the predictors over all the rows."""
        return int(replace(self, shrinkage=None).regress(statistics.pooled(), np.ones(1)).ranks[0])

    def penalty_of(self, parameters: Parameters) -> float:
        """Return what the objective subtracts from the log-likelihood."""
        penalty = self.structure.penalty_of(parameters.covariance)
        if (shrinkage := self.shrinkage) is not None and parameters.regression is not None:
            penalty += kernels.slope_penalty(
                parameters.regression,
                shrinkage.penalties,
                shrinkage.tiers,
                shrinkage.order,
                shrinkage.target_slopes,
            )
        return penalty

    def mixture(self, parameters: Parameters, with_responses: bool = True) -> "kernels.Mixture":
        """Return the compiled density of (x, y), or of x alone."""
        responses = None
        if with_responses and parameters.regression is not None:
            responses = kernels.ResponseDensity(parameters.means, parameters.regression)
        predictors = self.structure.density(parameters.means, parameters.covariance)
        return kernels.Mixture(parameters.proportions, [d for d in (predictors, responses) if d])

    def find_collapse(self, statistics: Statistics, parameters: Parameters) -> Collapse | None:
        """Find a component that owes its likelihood to a variance that went to zero."""
        if self.n_components == 1:
            return None  # any degeneracy is the data's own
        regression, M = parameters.regression, len(self.noise_floors)
        p = statistics.means.shape[1] - M
        collapse = find_too_few_rows(statistics, n_needed=M + 2)
        if collapse is None and regression is not None and self.shrinkage is None:
            g = int(statistics.counts.argmin())
            spare_rows = statistics.counts[g] - M - 0.5
            if spare_rows < p and spare_rows < self.pooled_rank(statistics):
                collapse = Collapse(g, Cause.FEW_ROWS)
        collapse = collapse or self.structure.find_collapse(statistics, parameters.covariance)
        if collapse is None and regression is not None:
            collapse = find_floored(statistics, regression.whiteners, regression.n_floored, p)
        return collapse

    def slope_freedoms(
        self, statistics: Statistics, parameters: Parameters, workers: Workers
    ) -> Floats:
        """Return the effective number of slopes of each component and response, (G, M)."""
        if parameters.regression is None:
            return np.zeros((self.n_components, 0))
        p = parameters.regression.slopes.shape[2]
        if self.shrinkage is not None:
            return self.shrinkage.degrees_of_freedom(statistics, p, workers)
        rank = p if parameters.regression.ranks.max() == p else self.pooled_rank(statistics)
        return np.full((self.n_components, len(self.noise_floors)), float(rank))

    def n_parameters(
        self, statistics: Statistics, covariance: Any, slope_freedoms: Floats
    ) -> float:
        """Return the number of identified continuous parameters, as an int if it is whole."""
        (G, d), M = statistics.means.shape, len(self.noise_floors)
        count = G - 1 + G * d + self.structure.n_parameters(statistics, covariance)
        count += float(slope_freedoms.sum()) + (1 if self.shared_noise else G) * M * (M + 1) / 2
        return int(count) if count.is_integer() else count
