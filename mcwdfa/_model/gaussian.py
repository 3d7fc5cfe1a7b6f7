"""Drawing centred Gaussian rows."""

import numpy as np

from .._support.records import Floats


def draw_gaussian(covariance: Floats, size: int, rng: np.random.Generator) -> Floats:
    """Return rows with a covariance; the columns' units may differ by any factor."""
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
    """Return rows with covariance Λ Φ Λ' + Ψ."""
    unique = rng.standard_normal((size, len(uniquenesses))) * np.sqrt(uniquenesses)
    return unique + draw_gaussian(correlations, size, rng) @ loadings.T
