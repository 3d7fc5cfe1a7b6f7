"""The multivariate cluster-weighted disjoint factor analyzers estimator."""

from typing import Any

from numpy.typing import ArrayLike

from .._data import validation as check
from .._data.columns import Columns
from .._model.model import Model
from .._model.predictors.disjoint import Disjoint
from .._model.responses.responses import Responses
from .cluster_weighted import ClusterWeightedModel
from .docstrings import fill_in
from .factor_mixture import FactorMixture


@fill_in
class MCWDFA(ClusterWeightedModel, FactorMixture):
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
    {blocks}
    {alpha}
    {fitting}

    Attributes
    ----------
    {block_attributes}
    {attributes}
    {regression_attributes}

    Examples
    --------
    >>> from mcwdfa import MCWDFA
    >>> from mcwdfa.datasets import make_mcwdfa
    >>> X, Y, truth = make_mcwdfa(random_state=0)
    >>> model = MCWDFA(n_components=3, n_factors=3, random_state=0).fit(X, Y)
    >>> model.predict(X).shape, model.partition_.shape
    ((600, 3), (3, 15))
    """

    _CHOICES = ("Σ shared", *Disjoint.CHOICES)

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
        shared_noise, *constraints = check.check_model_code(self.model, self._CHOICES)
        blocks = Disjoint.for_columns(
            columns, self.n_factors, self.partition, self.correlated, tuple(constraints)
        )
        return Model(self.n_components, (blocks, Responses.for_columns(columns, shared_noise)))
