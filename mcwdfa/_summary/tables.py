"""The tables that describe a fitted mixture."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._fit import Assignment, Fit
from .._records import Floats, Indices
from .._structures.base import FactorStructure
from .._structures.disjoint import Disjoint
from .report import Table

_N_TRAITS = 5
_SALIENT = 0.3  # smaller loadings of ordinary factors are left out of the list of names


@dataclass(frozen=True)
class Description:
    """A fit and the user's names for its columns."""

    fit: Fit
    assignment: Assignment
    predictors: list[str]
    responses: list[str]

    @cached_property
    def partition(self) -> Indices | None:
        """Each of the user's predictors' blocks, (G, p), if the factors are disjoint."""
        if not isinstance(self.fit.model.structure, Disjoint):
            return None
        return self.fit.columns.expand_partition(self.fit.parameters.covariance.partition)

    @cached_property
    def standardised_factors(self) -> tuple[Floats, Floats]:
        """Loadings and uniquenesses, in units of each predictor's variance in its cluster."""
        loadings, uniquenesses, correlations = self.fit.factors()
        variances = np.vecdot(loadings @ correlations, loadings) + uniquenesses
        variances[variances == 0] = 1
        return loadings / np.sqrt(variances)[:, :, None], uniquenesses / variances

    def overview(self) -> Table:
        """Return the size of the data and of the model, and the criteria."""
        fit = self.fit
        criteria = fit.criteria_of(fit.log_likelihood, self.assignment)
        facts = {
            "rows": _count(self.assignment.sizes.sum()),
            "predictors": len(self.predictors),
            "responses": len(self.responses),
            "parameters": fit.n_parameters,
            "log-likelihood": fit.log_likelihood,
            **{name.upper(): value for name, value in criteria.items()},
        }
        return Table("Fit", list(facts), [list(facts.values())], n_keys=0)

    def clusters(self) -> Table:
        """Return each cluster's size, its certainty, and the predictors that set it apart."""
        fit, rows = self.fit, []
        for g, means in enumerate(fit.parameters.means[:, : fit.columns.n_predictors]):
            traits = ", ".join(
                f"{self.predictors[fit.columns.kept[j]]} ({means[j]:+.2f})"
                for j in np.argsort(-np.abs(means))[:_N_TRAITS]
            )
            size, certainty = _count(self.assignment.sizes[g]), self.assignment.certainties[g]
            rows.append([g, fit.parameters.proportions[g], size, certainty, traits])
        header = [
            "cluster",
            "weight",
            "rows",
            "certainty",
            "furthest means, in standard deviations",
        ]
        return Table("Clusters", header, rows)

    def means(self) -> Table:
        """Return the predictors' and responses' means in each cluster."""
        columns, means = self.fit.columns, self.fit.parameters.means
        p = columns.n_predictors
        values = np.hstack(
            [
                columns.predictor_means + columns.unstandardise(means[:, :p]),
                columns.centre[p:] + columns.scale[p:] * means[:, p:],
            ]
        )
        return _by_cluster("Means", [], [], self.predictors + self.responses, values[:, None])

    def factors(self) -> Table:
        """Return each factor's share of the variance, its reliability and its predictors."""
        fit, structure = self.fit, self.fit.model.structure
        assert isinstance(structure, FactorStructure)
        record, (loadings, _) = fit.parameters.covariance, self.standardised_factors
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
        loadings, uniquenesses = self.standardised_factors
        present = np.ones(loadings.mT.shape, bool)
        if self.partition is not None:
            present = self.partition[:, None] == np.arange(loadings.shape[2])[:, None]
        rows = [
            [g, q, self.predictors[j], loadings[g, j, q], uniquenesses[g, j]]
            for g, q, j in np.argwhere(present).tolist()
        ]
        header = ["cluster", "factor", "predictor", "loading", "uniqueness"]
        return Table("Standardised loadings", header, rows, n_keys=3)

    def factor_correlations(self) -> Table:
        """Return Φ or, where the model holds it at I, the correlations that the scores show."""
        structure, record = self.fit.model.structure, self.fit.parameters.covariance
        assert isinstance(structure, FactorStructure)
        if getattr(structure, "correlated", False):
            title, values = "Factor correlations", structure.correlations(record)
        else:
            title = "Correlations of the factor scores (the model takes the factors' to be 0)"
            values = structure.score_correlations(self.fit.moments, record)
        factors = range(values.shape[1])
        return _by_cluster(title, ["factor"], factors, [str(q) for q in factors], values)

    def effects(self) -> Table:
        """Return the change in each response when one factor alone rises by one deviation."""
        fit, structure = self.fit, self.fit.model.structure
        assert isinstance(structure, FactorStructure)
        effects = (fit.regression.slopes @ structure.factors(fit.parameters.covariance)[0]).mT
        return _by_cluster(
            "Effect of one standard deviation of each factor, in the responses' units",
            ["factor"],
            range(effects.shape[1]),
            self.responses,
            effects * self._response_scales,
        )

    def regressions(self) -> Table:
        """Return how well each cluster's regression fits its own rows."""
        fit, p = self.fit, self.fit.columns.n_predictors
        totals = fit.moments.covariances.diagonal(axis1=1, axis2=2)[:, p:]
        residuals = self._residual_covariances.diagonal(axis1=1, axis2=2).clip(0)
        explained = 1 - residuals / np.where(totals > 0, totals, np.nan)
        sds = np.sqrt(residuals) * self._response_scales
        rows = [
            [g, self.responses[m], explained[g, m], sds[g, m], fit.slope_freedoms[g, m]]
            for g, m in np.ndindex(explained.shape)
        ]
        header = ["cluster", "response", "R²", "residual sd", "effective slopes"]
        return Table("Regressions, on the training rows", header, rows, n_keys=2)

    def residual_correlations(self) -> Table:
        """Return the correlations of the responses' errors."""
        noise = self.fit.regression.noise
        sds = np.sqrt(noise.diagonal(axis1=1, axis2=2))
        values = noise / sds[:, :, None] / sds[:, None]
        names = self.responses
        return _by_cluster("Residual correlations", ["response"], names, names, values)

    def coefficients(self, intercept: Floats, coef: Floats) -> Table:
        """Return the intercepts and slopes."""
        values = np.concatenate([intercept[:, None], coef.mT], axis=1)
        terms = ["(intercept)", *self.predictors]
        return _by_cluster("Coefficients", ["term"], terms, self.responses, values)

    @property
    def _response_scales(self) -> Floats:
        return self.fit.columns.scale[self.fit.columns.n_predictors :]

    @property
    def _residual_covariances(self) -> Floats:
        slopes = self.fit.regression.slopes
        G, M, _ = slopes.shape
        contrasts = np.concatenate([-slopes, np.broadcast_to(np.eye(M), (G, M, M))], axis=2)
        return contrasts @ self.fit.moments.covariances @ contrasts.mT


def _by_cluster(
    title: str, key: list[str], names: Sequence[object], header: list[str], values: Floats
) -> Table:
    """Stack one matrix for each cluster. Its rows have `names` under `key`, unless it has one."""
    rows = [[g, *names[k : k + 1], *values[g, k].tolist()] for g, k in np.ndindex(values.shape[:2])]
    return Table(title, ["cluster", *key, *header], rows, n_keys=1 + len(key))


def _count(weight: float) -> float:
    return int(weight) if float(weight).is_integer() else weight
