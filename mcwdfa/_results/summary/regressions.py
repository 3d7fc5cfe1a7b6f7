"""The tables that describe a fit's regressions."""

import numpy as np

from ..prediction import Regressions
from .report import Table, by_cluster


def overview(regressions: Regressions, responses: list[str]) -> Table:
    """Return how well each cluster's regression fits its own rows."""
    covariances, slopes = regressions.fit.statistics.covariances, regressions.record.slopes
    G, M, p = slopes.shape
    contrasts = np.concatenate([-slopes, np.broadcast_to(np.eye(M), (G, M, M))], axis=2)
    residuals = (contrasts @ covariances @ contrasts.mT).diagonal(axis1=1, axis2=2).clip(0)
    totals = covariances.diagonal(axis1=1, axis2=2)[:, p:]
    explained = 1 - residuals / np.where(totals > 0, totals, np.nan)
    sds = regressions.fit.columns.response_deviations(np.sqrt(residuals))
    rows = [
        [g, responses[m], explained[g, m], sds[g, m], regressions.part.freedoms[g, m]]
        for g, m in np.ndindex(G, M)
    ]
    header = ["cluster", "response", "R²", "residual sd", "effective slopes"]
    return Table("Regressions, on the training rows", header, rows, n_keys=2)


def residual_correlations(regressions: Regressions, responses: list[str]) -> Table:
    """Return the correlations of the responses' errors."""
    noise = regressions.record.noise
    sds = np.sqrt(noise.diagonal(axis1=1, axis2=2))
    values = noise / sds[:, :, None] / sds[:, None]
    return by_cluster("Residual correlations", ["response"], responses, responses, values)


def coefficients(regressions: Regressions, predictors: list[str], responses: list[str]) -> Table:
    """Return the intercepts and slopes."""
    fit = regressions.fit
    found = regressions.part.attributes(fit.columns, fit.parameters.means, regressions.record)
    values = np.concatenate([found["intercept_"][:, None], found["coef_"].mT], axis=1)
    return by_cluster("Coefficients", ["term"], ["(intercept)", *predictors], responses, values)
