"""What the mixtures with factors share."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._data import validation as check
from .._results.factors import FittedFactors
from .._support.records import Floats
from .mixture import MixtureEstimator


class FactorMixture(MixtureEstimator):
    """A mixture whose predictors have the covariance Λ Φ Λ' + Ψ."""

    @property
    def covariances_(self) -> Floats:
        """The predictors' covariance in each component, (G, p, p), built on access."""
        check_is_fitted(self)
        covariances = self.loadings_ @ self._factors.correlations @ self.loadings_.mT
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
            Responses, if the estimator has any. They help only to find each row's component.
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
            return source.per_row(partial(self._factors.scores, component=component))

    @property
    def _factors(self) -> FittedFactors:
        assert self._result.factors is not None
        return self._result.factors
