"""The cluster-weighted factor analyzers estimator."""

from typing import Any

from .._data import validation as check
from .._data.columns import Columns
from .._model.model import Model
from .._model.predictors.ordinary import Ordinary
from .._model.responses.responses import Responses
from .cluster_weighted import ClusterWeightedModel
from .docstrings import fill_in
from .factor_mixture import FactorMixture


@fill_in
class CWFA(ClusterWeightedModel, FactorMixture):
    """Cluster-weighted factor analyzers.

    Finds G groups of rows. Within each, all p predictors load on Q common factors, and the M
    responses are regressed on the predictors.

    Parameters
    ----------
    {n_components}
    n_factors : int, default=1
        Q, from 1 to p. The loadings are identified only if (p − Q)² ≥ p + Q.
    model : str, default="UUUU"
        Four letters, ``C`` (constrained) or ``U``, for: noise covariance Σ shared by the
        components, loadings Λ shared, uniquenesses Ψ shared, Ψ isotropic.
    {alpha}
    {fitting}

    Attributes
    ----------
    loadings_ : ndarray of shape (G, p, Q)
        Loadings. The first component's are rotated so that Λ' Ψ⁻¹ Λ is diagonal and falling, and
        the others' to be as like those as they can.
    uniquenesses_ : ndarray of shape (G, p)
        The variance of each predictor that the factors leave unexplained.
    {attributes}
    {regression_attributes}
    """

    _CHOICES = ("Σ shared", "Λ shared", "Ψ shared", "Ψ isotropic")

    def __init__(
        self,
        n_components: int = 1,
        n_factors: int = 1,
        *,
        model: str = "UUUU",
        alpha: float | str = "auto",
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

    def _build_model(self, columns: Columns) -> Model:
        noise, loadings, psi, isotropic = check.check_model_code(self.model, self._CHOICES)
        structure = Ordinary.for_columns(
            columns,
            self.n_factors,
            shared_loadings=loadings,
            shared_uniquenesses=psi,
            isotropic=isotropic,
        )
        return Model(self.n_components, (structure, Responses.for_columns(columns, noise)))
