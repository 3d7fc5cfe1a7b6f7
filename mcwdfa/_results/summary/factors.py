"""The tables that describe a fit's factors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..._fitting.fit import Fit
from ..._model.predictors.structure import FactorStructure
from ..._support.records import Floats, Indices
from ..attributes import factor_effects, standardised_factors
from .report import Table
from .tables import by_cluster

_SALIENT = 0.3  # smaller loadings of ordinary factors are left out of the list of names


@dataclass(frozen=True)
class FactorDescription:
    """A fit that has factors, and the user's names for its columns."""

    fit: Fit
    structure: FactorStructure[Any]
    predictors: list[str]
    responses: list[str]

    @cached_property
    def partition(self) -> Indices | None:
        """Each of the user's predictors' blocks, (G, p), if the factors are disjoint."""
        partition = self.structure.partition(self.fit.parameters.covariance)
        return None if partition is None else self.fit.columns.expand_partition(partition)

    @cached_property
    def standardised(self) -> tuple[Floats, Floats]:
        """Loadings and uniquenesses, in units of each predictor's variance in its cluster."""
        return standardised_factors(self.fit)

    def overview(self) -> Table:
        """Return each factor's share of the variance, its reliability and its predictors."""
        fit, structure = self.fit, self.structure
        record, (loadings, _) = fit.parameters.covariance, self.standardised
        covariances = structure.factors(record)[0] @ structure.correlations(record)
        reliabilities = np.vecdot(structure.score_coefficients(record), covariances.mT)
        explained = (loadings[:, fit.columns.kept] ** 2).mean(axis=1)
        rows = []
        for g, q in np.ndindex(explained.shape):
            own = loadings[g, :, q]
            listed = np.abs(own) >= _SALIENT if self.partition is None else self.partition[g] == q
            order = np.flatnonzero(listed)[np.argsort(-np.abs(own[listed]).round(6), kind="stable")]
            names = ", ".join(f"{self.predictors[j]} ({own[j]:.2f})" for j in order)
            rows.append([g, q, explained[g, q], reliabilities[g, q], names])
        header = ["cluster", "factor", "variance", "reliability", "standardised loadings"]
        return Table("Factors", header, rows, n_keys=2)

    def loadings(self) -> Table:
        """Return each standardised loading that the model has, with its predictor's uniqueness."""
        loadings, uniquenesses = self.standardised
        present = np.ones(loadings.mT.shape, bool)
        if self.partition is not None:
            present = self.partition[:, None] == np.arange(loadings.shape[2])[:, None]
        g, q, j = np.nonzero(present)
        names = np.array(self.predictors, object)[j]
        columns = g, q, names, loadings[g, j, q], uniquenesses[g, j]
        rows = list(zip(*(column.tolist() for column in columns), strict=True))
        header = ["cluster", "factor", "predictor", "loading", "uniqueness"]
        return Table("Standardised loadings", header, rows, n_keys=3)

    def correlations(self) -> Table:
        """Return Φ or, where the model holds it at I, the correlations that the scores show."""
        structure, record = self.structure, self.fit.parameters.covariance
        if structure.correlated:
            title, values = "Factor correlations", structure.correlations(record)
        else:
            title = "Correlations of the factor scores (the model takes the factors' to be 0)"
            values = structure.score_correlations(self.fit.statistics, record)
        factors = range(values.shape[1])
        return by_cluster(title, ["factor"], factors, [str(q) for q in factors], values)

    def effects(self) -> Table:
        """Return the change in each response when one factor alone rises by one deviation."""
        effects = factor_effects(self.fit) * self.fit.columns.response_scales
        return by_cluster(
            "Effect of one standard deviation of each factor, in the responses' units",
            ["factor"],
            range(effects.shape[1]),
            self.responses,
            effects,
        )
