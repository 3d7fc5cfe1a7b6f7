"""What a fit with factors says of them: scores, standardised loadings and effects."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._data.source import ArraySource
from .._fitting.fit import Fit
from .._model.predictors.factors import FactorStructure
from .._support.records import Floats, Indices, Portable
from .prediction import Regressions


@dataclass(frozen=True)
class FittedFactors(Portable):
    """A fit that has factors."""

    fit: Fit
    part: FactorStructure[Any]

    @classmethod
    def of(cls, fit: Fit) -> "FittedFactors | None":
        """Return a fit's, if it has any."""
        return None if fit.model.factors is None else cls(fit, fit.model.factors)

    @property
    def record(self) -> Any:
        """Their parameters, in the structure's own record."""
        return self.fit.parameters.of(self.part)

    @cached_property
    def correlations(self) -> Floats:
        """Φ, (G, Q, Q)."""
        return self.part.correlations(self.record)

    def scores(self, source: ArraySource, component: int | None) -> Floats:
        """Return the factors' posterior means in one component, or each row's most probable."""
        model, parameters = self.fit.model, self.fit.parameters
        if component is None:
            mixture = self.fit.mixture(source)
        else:
            parameters = replace(parameters.take(np.array([component])), proportions=np.ones(1))
            mixture = model.mixture(parameters, source.n_columns)
        slopes = self.part.score_coefficients(parameters.of(self.part))
        intercepts = -np.matvec(slopes, parameters.means[:, : slopes.shape[2]])
        return source.mix_linear(mixture, slopes, intercepts, hard=True)

    @cached_property
    def partition(self) -> Indices | None:
        """The block of each of the user's predictors, (G, P), if the factors are disjoint."""
        partition = self.part.partition(self.record)
        return None if partition is None else self.fit.columns.expand_partition(partition)

    @cached_property
    def standardised_loadings(self) -> Floats:
        """The user's predictors' loadings, (G, P, Q), for unit variances in each component."""
        return self.fit.columns.unit_free(self.part.standardised_loadings(self.record).mT).mT

    @cached_property
    def standardised_uniquenesses(self) -> Floats:
        """The shares of those variances, (G, P), that the factors leave."""
        shares = self.record.uniquenesses / self.part.variances(self.record)
        return np.abs(self.fit.columns.unit_free(shares))

    def effects(self, regressions: Regressions) -> Floats:
        """Return each factor's effect on each response, (G, Q, M), both in standard deviations."""
        return (regressions.record.slopes @ self.part.factors(self.record)[0]).mT
