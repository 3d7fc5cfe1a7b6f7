"""Synthetic data with known parameters."""

from typing import Any

import numpy as np
from sklearn.utils import Bunch

from ._data import validation as check
from ._estimators.mcwdfa import MCWDFA
from ._model.gaussian import draw_from_factors
from ._results.sampling import draw_rows
from ._support.records import Floats

__all__ = ["make_mcwdfa"]


def make_mcwdfa(
    n_samples: int = 600,
    n_features: int = 15,
    n_targets: int = 3,
    n_components: int = 3,
    n_factors: int = 3,
    *,
    model: str = "UUUUU",
    factor_correlation: float = 0.0,
    separation: float = 2.0,
    random_state: Any = None,
) -> tuple[Floats, Floats, Bunch]:
    """Draw a random MCWDFA model, and rows from it.

    Blocks are of equal size, loadings lie between 0.5 and 1 in magnitude, and uniquenesses
    between 0.3 and 0.8. Half of the slopes' variance is common to the components.

    Parameters
    ----------
    n_samples : int, default=600
        n, the number of rows.
    n_features : int, default=15
        p, the number of predictors.
    n_targets : int, default=3
        M, the number of responses.
    n_components : int, default=3
        G, the number of groups of rows.
    n_factors : int, default=3
        Q, from 1 to p.
    model : str, default="UUUUU"
        The constraints that the parameters obey, as in `MCWDFA`.
    factor_correlation : float, default=0.0
        The correlation of every two factors, from 0 to 1.
    separation : float, default=2.0
        The typical distance between two components' means; a predictor's standard deviation is
        about 1. At 0, only covariances and regressions tell the components apart.
    random_state : int, Generator or RandomState, optional
        Seed of the parameters and the rows.

    Returns
    -------
    X : ndarray of shape (n, p)
        Predictors.
    Y : ndarray of shape (n, M)
        Responses.
    truth : Bunch
        ``labels_``, ``weights_``, ``means_``, ``partition_``, ``loadings_``, ``uniquenesses_``,
        ``factor_correlations_``, ``coef_``, ``intercept_`` and ``noise_covariances_``, shaped as in
        a fitted `MCWDFA`.
    """
    check.check_integer(n_samples, "n_samples")
    check.check_integer(n_features, "n_features")
    check.check_integer(n_targets, "n_targets")
    check.check_integer(n_components, "n_components")
    check.check_integer(n_factors, "n_factors", 1, n_features)
    check.check_non_negative(separation, "separation")
    check.check_non_negative(factor_correlation, "factor_correlation")
    if factor_correlation > 1:
        raise ValueError(f"factor_correlation must be from 0 to 1, not {factor_correlation!r}.")
    *shared, isotropic = check.check_model_code(model, MCWDFA._CHOICES)
    rng = check.check_random_state(random_state)
    p, M, G, Q = n_features, n_targets, n_components, n_factors

    roots = rng.normal(scale=0.5 / np.sqrt(M), size=(G, M, M))
    noise = roots @ roots.mT + rng.uniform(0.2, 0.5, (G, 1, 1)) * np.eye(M)
    partition = rng.permuted(np.tile(np.arange(p) % Q, (G, 1)), axis=1)
    loadings = rng.uniform(0.5, 1.0, (G, p)) * rng.choice([-1, 1], (G, p))
    uniquenesses = rng.uniform(0.3, 0.8, (G, p))
    if isotropic:
        uniquenesses[:] = rng.permutation(np.linspace(0.3, 0.8, G))[:, None]
    for values, is_shared in zip((noise, partition, loadings, uniquenesses), shared, strict=True):
        if is_shared:
            values[:] = values[0]

    correlations = np.where(np.eye(Q), 1.0, factor_correlation)
    truth = Bunch(
        weights_=np.sort(rng.dirichlet(np.full(G, 20.0)))[::-1].copy(),
        means_=rng.normal(scale=separation / np.sqrt(2 * p), size=(G, p)),
        partition_=partition,
        loadings_=loadings[:, :, None] * np.eye(Q)[partition],
        uniquenesses_=uniquenesses,
        factor_correlations_=np.tile(correlations, (G, 1, 1)),
        coef_=(rng.normal(size=(M, p)) + rng.normal(size=(G, M, p))) / np.sqrt(p),
        intercept_=rng.normal(scale=0.5, size=(G, M)),
        noise_covariances_=noise,
    )
    X, Y, truth.labels_ = draw_rows(
        truth,
        lambda g, size: draw_from_factors(
            truth.loadings_[g], uniquenesses[g], correlations, size, rng
        ),
        n_samples,
        rng,
    )
    return X, Y, truth
