"""The tables that describe a fitted mixture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._fitting.assessment import criteria_of
from ..._fitting.fit import Assignment, Fit
from ..._support.records import Floats
from ..attributes import cluster_means
from .report import Table

_N_TRAITS = 5


@dataclass(frozen=True)
class Description:
    """A fit and the user's names for its columns."""

    fit: Fit
    assignment: Assignment
    predictors: list[str]
    responses: list[str]

    def overview(self) -> Table:
        """Return the size of the data and of the model, and the criteria."""
        fit = self.fit
        criteria = criteria_of(fit, fit.log_likelihood, self.assignment)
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
        values = np.hstack(cluster_means(self.fit))
        return by_cluster("Means", [], [], self.predictors + self.responses, values[:, None])

    def regressions(self) -> Table:
        """Return how well each cluster's regression fits its own rows."""
        fit, p = self.fit, self.fit.columns.n_predictors
        totals = fit.statistics.covariances.diagonal(axis1=1, axis2=2)[:, p:]
        residuals = self._residual_covariances.diagonal(axis1=1, axis2=2).clip(0)
        explained = 1 - residuals / np.where(totals > 0, totals, np.nan)
        sds = np.sqrt(residuals) * fit.columns.response_scales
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
        return by_cluster("Residual correlations", ["response"], names, names, values)

    def coefficients(self, intercept: Floats, coef: Floats) -> Table:
        """Return the intercepts and slopes."""
        values = np.concatenate([intercept[:, None], coef.mT], axis=1)
        terms = ["(intercept)", *self.predictors]
        return by_cluster("Coefficients", ["term"], terms, self.responses, values)

    @property
    def _residual_covariances(self) -> Floats:
        slopes = self.fit.regression.slopes
        G, M, _ = slopes.shape
        contrasts = np.concatenate([-slopes, np.broadcast_to(np.eye(M), (G, M, M))], axis=2)
        return contrasts @ self.fit.statistics.covariances @ contrasts.mT


def by_cluster(
    title: str, key: list[str], names: Sequence[object], header: list[str], values: Floats
) -> Table:
    """Stack one matrix for each cluster. Its rows have `names` under `key`, unless it has one."""
    rows = [[g, *names[k : k + 1], *values[g, k].tolist()] for g, k in np.ndindex(values.shape[:2])]
    return Table(title, ["cluster", *key, *header], rows, n_keys=1 + len(key))


def _count(weight: float) -> float:
    return int(weight) if float(weight).is_integer() else weight
