"""What the estimators with factors share."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._data import validation as check
from .._fitting.fit import Fit
from .._results.sampling import draw_from_factors
from .._support.records import Floats
from .cluster_weighted import ClusterWeightedModel


class FactorModel(ClusterWeightedModel):
    """A cluster-weighted model whose predictors have the covariance Λ Φ Λ' + Ψ."""

    @property
    def covariances_(self) -> Floats:
        """The predictors' covariance in each component, (G, p, p), built on access."""
        check_is_fitted(self)
        covariances = self.loadings_ @ self._correlations @ self.loadings_.mT
        diagonal = np.arange(covariances.shape[1])
        covariances[:, diagonal, diagonal] += self.uniquenesses_
        return covariances

    def factor_scores(
        self, X: ArrayLike, y: ArrayLike | None = None, component: int | None = None
    ) -> Floats:
        """Return the factors' posterior means.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Predictors.
        y : array-like of shape (n,) or (n, M), optional
            Responses. They help only to find each row's most probable component.
        component : int, optional
            The component whose factors to score. By default each row gets those of its most
            probable component. Factors are matched across the components, as in `loadings_`.

        Returns
        -------
        ndarray of shape (n, Q)
            Scores.
        """
        with self._reading(X, y) as source:
            if component is not None:
                check.check_integer(component, "component", 0, len(self.weights_) - 1)
            return source.per_row(partial(self._fit.factor_scores, component=component))

    def _publish_covariances(self, fit: Fit) -> None:
        self.loadings_, self.uniquenesses_, self._correlations = fit.factors()

    def _draw_deviations(self, component: int, size: int, rng: np.random.Generator) -> Floats:
        columns = self._fit.columns
        loadings, uniquenesses = self.loadings_[component], self.uniquenesses_[component]
        deviations = draw_from_factors(
            loadings[columns.kept],
            uniquenesses[columns.kept],
            self._correlations[component],
            size,
            rng,
        )
        return columns.unstandardise(deviations / columns.scale[: columns.n_predictors])
