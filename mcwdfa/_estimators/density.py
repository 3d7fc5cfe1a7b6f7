"""How an estimator with no responses is scored."""

from numpy.typing import ArrayLike

from .._fitting.assessment import mean_log_density
from .base import Estimator


class DensityEstimator(Estimator):
    """An estimator that is as good as the density that it gives to new rows."""

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Return the mean log-density of the rows.

        Parameters
        ----------
        X, y, sample_weight : array-like
            As in `fit`.

        Returns
        -------
        float
            Higher is better.
        """
        with self._reading(X, None, sample_weight, lazy=False) as source:
            return mean_log_density(self._fit, source)
