"""The multivariate cluster-weighted disjoint factor analyzers estimator."""

from typing import Any

from numpy.typing import ArrayLike

from .._data import validation as check
from .._data.columns import Columns
from .._fitting.fit import Fit
from .._model.model import Model
from .._model.predictors.disjoint import Disjoint
from .docstrings import fill_in
from .factor_base import FactorModel


@fill_in
class MCWDFA(FactorModel):
    """Multivariate cluster-weighted disjoint factor analyzers.

    Finds G groups of rows. Within each, it partitions the p predictors among Q factors and
    regresses the M responses on the predictors.

    Parameters
    ----------
    {n_components}
    n_factors : int, default=1
        Q, from 1 to p. With Q = p the predictors' covariance is diagonal.
    model : str, default="UUUUU"
        Five letters, ``C`` (constrained) or ``U``, for: noise covariance Σ shared by the
        components, partition V shared, loadings W shared, uniquenesses Ψ shared, Ψ isotropic.
    correlated : bool, default=False
        Whether the factors may correlate. In the published model they are independent.
    partition : array-like of shape (p,), optional
        Each predictor's factor, or −1 where the fit should choose it.
    {fitting}

    Attributes
    ----------
    partition_ : ndarray of shape (G, p)
        Each predictor's factor, or −1 for a constant column.
    loadings_ : ndarray of shape (G, p, Q)
        Loadings, one for each predictor. Factors with the same predictors have one number and
        one direction in all the components.
    uniquenesses_ : ndarray of shape (G, p)
        The variance of each predictor that its factor leaves unexplained.
    factor_correlations_ : ndarray of shape (G, Q, Q)
        The factors' correlations: the identity unless `correlated`.
    {attributes}

    Examples
    --------
    >>> from mcwdfa import MCWDFA
    >>> from mcwdfa.datasets import make_mcwdfa
    >>> X, Y, truth = make_mcwdfa(random_state=0)
    >>> model = MCWDFA(n_components=3, n_factors=3, random_state=0).fit(X, Y)
    >>> model.predict(X).shape, model.partition_.shape
    ((600, 3), (3, 15))
    """

    _CHOICES = ("Σ shared", "V shared", "W shared", "Ψ shared", "Ψ isotropic")

    def __init__(
        self,
        n_components: int = 1,
        n_factors: int = 1,
        *,
        model: str = "UUUUU",
        correlated: bool = False,
        alpha: float | str = "auto",
        partition: ArrayLike | None = None,
        n_init: int | str = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        n_threads: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            n_components,
            alpha=alpha,
            n_init=n_init,
            max_iter=max_iter,
            tol=tol,
            n_threads=n_threads,
            random_state=random_state,
            verbose=verbose,
        )
        self.n_factors = n_factors
        self.model = model
        self.correlated = correlated
        self.partition = partition

    def _build_model(self, columns: Columns) -> Model:
        noise, V, W, psi, isotropic = check.check_model_code(self.model, self._CHOICES)
        structure = Disjoint.for_columns(
            columns,
            self.n_factors,
            partition=self.partition,
            correlated=self.correlated,
            shared_partition=V,
            shared_loadings=W,
            shared_uniquenesses=psi,
            isotropic=isotropic,
        )
        return Model(self.n_components, structure, columns.noise_floors, shared_noise=noise)

    def _publish_covariances(self, fit: Fit) -> None:
        super()._publish_covariances(fit)
        self.partition_ = fit.columns.expand_partition(fit.parameters.covariance.partition)
        self.factor_correlations_ = self._correlations
