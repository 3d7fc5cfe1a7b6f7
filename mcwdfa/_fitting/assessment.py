"""How well a fit suits some rows: likelihood, certainty and criteria."""

from dataclasses import dataclass
from functools import partial
from math import log

import numpy as np

from .._data.source import ArraySource, Source
from .._support.records import Floats
from .fit import Fit


@dataclass(frozen=True)
class Assessment:
    """Some rows' likelihood, and how surely they fall into their most probable components."""

    log_likelihood: float  # in the user's units
    sizes: Floats  # (G,) the rows' summed weights
    certainties: Floats  # (G,) their mean largest responsibility; NaN where there are none
    log_certainty: float  # the summed log of the largest responsibilities

    def criteria(self, fit: Fit) -> dict[str, float]:
        """Return the BIC, ICL and AIC; lower is better."""
        deviance, price = -2 * self.log_likelihood, 2 * fit.model.log_n_choices()
        bic = deviance + fit.n_parameters * log(self.sizes.sum()) + price
        aic = deviance + 2 * fit.n_parameters
        return {"bic": bic, "icl": bic - 2 * self.log_certainty, "aic": aic}


def assess(fit: Fit, source: Source) -> Assessment:
    """Pass over the rows once."""
    chunks = source.map(partial(_assess_chunk, fit))
    log_likelihood, sizes, certain, log_certainty = (
        np.sum(sums, 0) for sums in zip(*chunks, strict=True)
    )
    return Assessment(
        float(log_likelihood + source.total_weight * source.log_jacobian),
        sizes,
        certain / np.where(sizes, sizes, np.nan),
        float(log_certainty),
    )


def criteria(fit: Fit, source: Source) -> dict[str, float]:
    """Return the BIC, ICL and AIC of the source's rows."""
    return assess(fit, source).criteria(fit)


def mean_log_density(fit: Fit, source: Source) -> float:
    """Return the weighted mean of the rows' log-densities."""
    return sum(source.map(partial(_log_likelihood_of_chunk, fit))) / source.total_weight


def _log_likelihood_of_chunk(fit: Fit, source: ArraySource) -> float:
    logs, weights = fit.log_densities(source), source.rows.weights
    return float(logs.sum() if weights is None else (logs * weights).sum())


def _assess_chunk(fit: Fit, source: ArraySource) -> tuple[float, Floats, Floats, float]:
    n, G, weights = source.n_rows, fit.model.n_components, source.rows.frequencies
    components, (certainties, logs) = np.empty(n, np.intp), np.empty((2, n))
    source.score(
        fit.mixture(source), components=components, certainties=certainties, log_densities=logs
    )
    return (
        (logs * weights).sum(),
        np.bincount(components, weights, G).astype(float),
        np.bincount(components, certainties * weights, G).astype(float),
        (np.log(certainties) * weights).sum(),
    )
