"""The responses' density given the predictors: N(y; b_g + B_g' x, Σ_g)."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..._core import kernels
from ..._data.columns import Columns
from ..._data.source import Source
from ..._data.statistics import Statistics
from ..._support.archive import Archive, Contents
from ..._support.records import Floats, Indices
from ..._support.threads import Workers
from ..collapse import Cause, Collapse, find_floored
from ..facts import DataFacts
from ..part import Budget, Part
from .evidence import choose_search_penalty, choose_shrinkage
from .regression import Regression, Regressor, intercepts_of
from .shrinkage import Shrinkage


@dataclass(frozen=True)
class Responses(Part[Regression]):
    """A linear regression in each component."""

    name = "responses"

    n_predictors: int
    floors: Floats  # (M,) of the noise
    shared_noise: bool = False
    shrinkage: Shrinkage | None = None
    slope_freedoms: Floats | None = None  # (G, M) their effective numbers, once a fit has ended

    @classmethod
    def for_columns(cls, columns: Columns, shared_noise: bool = False) -> Self:
        """Return the regression of all the responses on all the predictors."""
        return cls(columns.n_predictors, columns.noise_floors, shared_noise)

    @property
    def columns(self) -> range:
        return range(self.n_predictors, self.n_predictors + len(self.floors))

    @property
    def least_rows(self) -> int:
        return len(self.floors) + 2

    def penalties(self, n_components: int) -> Floats:
        """Return the penalty on the slopes of each component and response, (G, M)."""
        if self.shrinkage is None:
            return np.zeros((n_components, len(self.floors)))
        return self.shrinkage.by_response

    def update(
        self, statistics: Statistics, previous: Regression | None, budget: Budget
    ) -> Regression:
        regressor = Regressor(statistics, self.floors, self.shared_noise, budget.workers)
        return regressor.under(self.shrinkage)

    def density(self, means: Floats, record: Regression) -> "kernels.Density":
        return kernels.ResponseDensity(means, record)

    def penalty_of(self, record: Regression) -> float:
        return 0.0 if self.shrinkage is None else self.shrinkage.penalty_of(record)

    def find_collapse(self, statistics: Statistics, record: Regression) -> Collapse | None:
        if self.shrinkage is None:  # each slope then needs a row
            g = int(statistics.counts.argmin())
            spare_rows = statistics.counts[g] - len(self.floors) - 0.5
            if spare_rows < self.n_predictors and spare_rows < self._rank(statistics):
                return Collapse(g, Cause.FEW_ROWS)
        return find_floored(statistics, record.whiteners, record.n_floored, self.n_predictors)

    def check_enough_rows(self, facts: DataFacts, is_penalised: bool) -> None:
        source, G, M = facts.source, facts.n_components, len(self.floors)
        if is_penalised or source.total_weight > G * source.n_columns:
            return
        rank = self._rank(source.pooled_statistics)
        if source.total_weight <= G * (rank + M):
            raise ValueError(
                f"With alpha=0 each component needs more than {rank + M} rows (the predictors' "
                f"rank, {rank}, plus {M} responses), or its likelihood is unbounded; there are "
                f"{source.total_weight:g} rows for n_components={G}. "
                'Use alpha="auto", or fewer components or predictors.'
            )

    def with_penalty(self, alpha: float, n_components: int) -> Self:
        return replace(self, shrinkage=Shrinkage.ridge(alpha, n_components, len(self.floors)))

    def tuned(self, statistics: Statistics, facts: DataFacts) -> Self:
        return replace(self, shrinkage=choose_shrinkage(statistics, facts))

    def tuned_for_search(self, sample: Source, facts: DataFacts) -> Self:
        return self.with_penalty(choose_search_penalty(sample, facts), facts.n_components)

    def damped(self, n_rows: float, n_components: int) -> Self:
        return self.with_penalty(n_rows / n_components, n_components)  # which halves the slopes

    def with_penalty_of(self, other: Self) -> Self:
        return replace(self, shrinkage=other.shrinkage)

    def restrictions(self) -> frozenset[str]:
        return frozenset({"shared Σ"} if self.shared_noise else ())

    def concluded(self, statistics: Statistics, record: Regression, workers: Workers) -> Self:
        G, M, p = record.slopes.shape
        if self.shrinkage is not None:
            freedoms = self.shrinkage.degrees_of_freedom(statistics, p, workers)
        else:
            rank = p if record.ranks.max() == p else self._rank(statistics)
            freedoms = np.full((G, M), float(rank))
        return replace(self, slope_freedoms=freedoms)

    @property
    def freedoms(self) -> Floats:
        """The effective number of slopes of each component and response, in a finished fit."""
        assert self.slope_freedoms is not None
        return self.slope_freedoms

    def n_parameters(self, statistics: Statistics, record: Regression) -> float:
        G, M = self.freedoms.shape
        return float(self.freedoms.sum()) + (1 if self.shared_noise else G) * M * (M + 1) / 2

    def reordered(self, components: Indices) -> Self:
        shrinkage = self.shrinkage and self.shrinkage.take(components)
        return replace(self, shrinkage=shrinkage, slope_freedoms=self.freedoms[components])

    def attributes(self, columns: Columns, means: Floats, record: Regression) -> dict[str, Any]:
        slopes, penalties = columns.slopes(record.slopes), self.penalties(len(means))
        return {
            "coef_": slopes,
            "intercept_": intercepts_of(slopes, columns.means(means)),
            "noise_covariances_": columns.response_covariances(record.noise),
            "alpha_": penalties.min(axis=1),
            "response_alphas_": penalties.copy(),
        }

    def write(self, record: Regression) -> Contents:
        own = Contents(arrays=record.to_arrays() | {"fit/slope_freedoms": self.freedoms})
        return own | Shrinkage.write(self.shrinkage)

    def read(self, archive: Archive, n_components: int) -> tuple[Self, Regression]:
        G, M, p = n_components, len(self.floors), self.n_predictors
        fitted = replace(
            self,
            shrinkage=Shrinkage.read(archive, G, M, p),
            slope_freedoms=archive.floats("fit/slope_freedoms", G, M),
        )
        return fitted, Regression.read(archive, G, M, p)

    def _rank(self, statistics: Statistics) -> int:
        """Return the rank of the predictors over all the rows."""
        return int(Regressor(statistics.pooled(), self.floors).under(None).ranks[0])
