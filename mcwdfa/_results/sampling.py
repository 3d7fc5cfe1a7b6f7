"""Drawing rows from a cluster-weighted model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._support.records import Floats, Indices


def draw_rows(
    model: Any,
    draw_deviations: Callable[[int, int], Floats],
    n_samples: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, Indices]:
    """Return X, Y and the components, from an object with an estimator's fitted attributes.

    ``draw_deviations(g, size)`` returns x − μ for that many rows of component g.
    """
    G, M, p = model.coef_.shape
    components = rng.choice(G, n_samples, p=model.weights_).astype(np.intp)
    X, Y = np.empty((n_samples, p)), np.empty((n_samples, M))
    for g in range(G):
        rows = np.flatnonzero(components == g)
        X[rows] = x = model.means_[g] + draw_deviations(g, len(rows))
        noise = draw_gaussian(model.noise_covariances_[g], len(rows), rng)
        Y[rows] = model.intercept_[g] + x @ model.coef_[g].T + noise
    return X, Y, components


def draw_gaussian(covariance: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Return centred Gaussian rows; the columns' units may differ by any factor."""
    sds = np.sqrt(covariance.diagonal())
    units = np.where(sds > 0, sds, 1)
    correlation = covariance / units / units[:, None]
    return rng.multivariate_normal(np.zeros(len(sds)), correlation, size, method="eigh") * sds


def draw_from_factors(
    loadings: Floats,
    uniquenesses: Floats,
    correlations: Floats,
    size: int,
    rng: np.random.Generator,
) -> Floats:
    """Return centred rows with covariance Λ Φ Λ' + Ψ."""
    unique = rng.standard_normal((size, len(uniquenesses))) * np.sqrt(uniquenesses)
    return unique + draw_gaussian(correlations, size, rng) @ loadings.T
