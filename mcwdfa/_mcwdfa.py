"""The multivariate cluster-weighted disjoint factor analyzers estimator."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _validation as check
from ._columns import Columns
from ._factor_base import FactorModel
from ._fit import Fit
from ._model import Model
from ._structures.disjoint import Disjoint

CHOICES = ("Σ shared", "V shared", "W shared", "Ψ shared", "Ψ isotropic")


class MCWDFA(FactorModel):
    """Multivariate cluster-weighted disjoint factor analyzers.

    Finds G groups of rows. Within each, it partitions the p predictors among Q factors and
    regresses the M responses on the predictors.

    Parameters
    ----------
    n_components : int, default=1
        G, the number of groups of rows.
    n_factors : int, default=1
        Q, from 1 to p. With Q = p the predictors' covariance is diagonal.
    model : str, default="UUUUU"
        Five letters, ``C`` (constrained) or ``U``, for: noise covariance Σ shared by the
        components, partition V shared, loadings W shared, uniquenesses Ψ shared, Ψ isotropic.
    alpha : float, default=0
        Shrinkage of the slopes. It must be 0, which is maximum likelihood.
    partition : array-like of shape (p,), optional
        Each predictor's factor, or −1 where the fit should choose it.
    n_init : int or "auto", default="auto"
        The number of starts. ``"auto"`` searches for as long as the data need, and also
        merges, splits and crosses the solutions that it finds.
    max_iter : int, default=1000
        The most passes over the data in the final run.
    tol : float, default=1e-4
        Stop when the log-likelihood is estimated to be this close to its limit. With 0, exactly
        `max_iter` iterations are run.
    n_threads : int, optional
        By default every core available, within ``OMP_NUM_THREADS`` where that is set. The result
        does not depend on it.
    random_state : int, Generator or RandomState, optional
        Seed of the search.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    weights_ : ndarray of shape (G,)
        Mixing proportions, largest first unless `labels` were given.
    means_ : ndarray of shape (G, p)
        The predictors' means.
    partition_ : ndarray of shape (G, p)
        Each predictor's factor, or −1 for a constant column.
    loadings_ : ndarray of shape (G, p, Q)
        Loadings, one for each predictor. Each factor's largest is positive.
    uniquenesses_ : ndarray of shape (G, p)
        The variance of each predictor that its factor leaves unexplained.
    factor_correlations_ : ndarray of shape (G, Q, Q)
        The factors' correlations: the identity.
    covariances_ : ndarray of shape (G, p, p)
        The predictors' covariances, built on access.
    coef_ : ndarray of shape (G, M, p)
        Slopes.
    intercept_ : ndarray of shape (G, M)
        Intercepts.
    noise_covariances_ : ndarray of shape (G, M, M)
        Covariances of the regressions' errors.
    labels_ : ndarray of shape (n,)
        The most probable component of each training row.
    log_likelihood_ : float
        Total log-likelihood of the training data.
    history_ : ndarray of shape (n_iter_,)
        The objective at each iteration of the final run.
    n_parameters_ : int
        The number of identified continuous parameters.
    n_iter_ : int
        Iterations in the final run.
    converged_ : bool
        Whether the final run met `tol`.
    n_features_in_ : int
        p.
    feature_names_in_ : ndarray of shape (p,)
        The predictors' names, if `X` had any.

    Examples
    --------
    >>> from mcwdfa import MCWDFA
    >>> from mcwdfa.datasets import make_mcwdfa
    >>> X, Y, truth = make_mcwdfa(random_state=0)
    >>> model = MCWDFA(n_components=3, n_factors=3, random_state=0).fit(X, Y)
    >>> model.predict(X).shape, model.partition_.shape
    ((600, 3), (3, 15))
    """

    def __init__(
        self,
        n_components: int = 1,
        n_factors: int = 1,
        *,
        model: str = "UUUUU",
        alpha: float = 0,
        partition: ArrayLike | None = None,
        n_init: int | str = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        n_threads: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.n_factors = n_factors
        self.model = model
        self.alpha = alpha
        self.partition = partition
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def _build_model(self, columns: Columns) -> Model:
        shared_noise, *constraints = check.check_model_code(self.model, CHOICES)
        structure = Disjoint.for_columns(columns, self.n_factors, self.partition, *constraints)
        return Model(self.n_components, structure, columns.noise_floors, shared_noise)

    def _publish_covariances(self, fit: Fit) -> None:
        super()._publish_covariances(fit)
        G, _, Q = self.loadings_.shape
        self.partition_ = fit.columns.expand(fit.parameters.covariance.partition, fill=-1)
        self.factor_correlations_ = np.tile(np.eye(Q), (G, 1, 1))
