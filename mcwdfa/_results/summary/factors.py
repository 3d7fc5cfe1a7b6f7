"""The tables that describe a fit's factors."""

import numpy as np

from ..factors import FittedFactors
from ..prediction import Regressions
from .report import Table, by_cluster

_SALIENT = 0.3  # smaller loadings of ordinary factors are left out of the list of names


def overview(factors: FittedFactors, predictors: list[str]) -> Table:
    """Return each factor's share of the variance, its reliability and its predictors."""
    part, record, partition = factors.part, factors.record, factors.partition
    covariances = part.factors(record)[0] @ factors.correlations
    reliabilities = np.vecdot(part.score_coefficients(record), covariances.mT)
    explained = (part.standardised_loadings(record) ** 2).mean(axis=1)
    rows = []
    for g, q in np.ndindex(explained.shape):
        own = factors.standardised_loadings[g, :, q]
        listed = np.abs(own) >= _SALIENT if partition is None else partition[g] == q
        order = np.flatnonzero(listed)[np.argsort(-np.abs(own[listed]).round(6), kind="stable")]
        names = ", ".join(f"{predictors[j]} ({own[j]:.2f})" for j in order)
        rows.append([g, q, explained[g, q], reliabilities[g, q], names])
    header = ["cluster", "factor", "variance", "reliability", "standardised loadings"]
    return Table("Factors", header, rows, n_keys=2)


def loadings(factors: FittedFactors, predictors: list[str]) -> Table:
    """Return each standardised loading that the model has, with its predictor's uniqueness."""
    values = factors.standardised_loadings
    present = np.ones(values.mT.shape, bool)
    if factors.partition is not None:
        present = factors.partition[:, None] == np.arange(values.shape[2])[:, None]
    g, q, j = np.nonzero(present)
    names = np.array(predictors, object)[j]
    columns = g, q, names, values[g, j, q], factors.standardised_uniquenesses[g, j]
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    header = ["cluster", "factor", "predictor", "loading", "uniqueness"]
    return Table("Standardised loadings", header, rows, n_keys=3)


def correlations(factors: FittedFactors) -> Table:
    """Return Φ or, where the model holds it at I, the correlations that the scores show."""
    if factors.part.correlated:
        title, values = "Factor correlations", factors.correlations
    else:
        title = "Correlations of the factor scores (the model takes the factors' to be 0)"
        values = factors.part.score_correlations(factors.fit.statistics, factors.record)
    numbers = range(values.shape[1])
    return by_cluster(title, ["factor"], numbers, [str(q) for q in numbers], values)


def effects(factors: FittedFactors, regressions: Regressions, responses: list[str]) -> Table:
    """Return the change in each response when one factor alone rises by one deviation."""
    values = factors.fit.columns.response_deviations(factors.effects(regressions))
    title = "Effect of one standard deviation of each factor, in the responses' units"
    return by_cluster(title, ["factor"], range(values.shape[1]), responses, values)
