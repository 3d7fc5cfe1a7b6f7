"""What every estimator with clusters shares, whatever its parts."""

from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .._data import validation as check
from .._fitting.settings import Settings
from .._results.sampling import Sample, draw_rows
from .._support.records import Floats, Indices
from .base import Estimator


class MixtureEstimator(Estimator):
    """An estimator of G components."""

    def __init__(
        self,
        n_components: int,
        *,
        n_init: int | str,
        max_iter: int,
        tol: float,
        n_threads: int | None,
        random_state: Any,
        verbose: bool,
    ) -> None:
        self.n_components = n_components
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        start: ArrayLike | None = None,
    ) -> Self:
        """Estimate the model by AECM.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Predictors: an array, a memory map, a frame, or a Dask array or DataFrame.
        y : array-like of shape (n,) or (n, M)
            Responses. An estimator that has none ignores them.
        sample_weight : array-like of shape (n,), optional
            Frequencies: a row of weight 2 counts as two rows.
        labels : array-like of shape (n,), optional
            Known memberships, 0 to G − 1, with −1 where unknown.
        start : array-like of shape (n,) or (n, G), optional
            Starting components or membership probabilities, in place of the search for a start.

        Returns
        -------
        self
            The fitted estimator. If fitting fails, the estimator is as it was before.
        """
        return self._fit_rows(X, y, sample_weight, labels, start)

    def responsibilities(self, X: ArrayLike, y: ArrayLike | None = None) -> Floats:
        """Return membership probabilities, given x alone or given both x and y.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Predictors.
        y : array-like of shape (n,) or (n, M), optional
            Responses, if the estimator has any.

        Returns
        -------
        ndarray of shape (n, G)
            Each row sums to 1.
        """
        with self._reading(X, y) as source:
            return source.per_row(self._fit.responsibilities)

    def predict_cluster(self, X: ArrayLike, y: ArrayLike | None = None) -> Indices:
        """Return each row's most probable component, given x alone or given both x and y.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Predictors.
        y : array-like of shape (n,) or (n, M), optional
            Responses, if the estimator has any.

        Returns
        -------
        ndarray of shape (n,)
            Components, 0 to G − 1.
        """
        with self._reading(X, y) as source:
            return source.per_row(self._fit.components)

    def score_samples(self, X: ArrayLike, y: ArrayLike | None = None) -> Floats:
        """Return each row's log-density: log p(x), or log p(x, y).

        Parameters
        ----------
        X : array-like of shape (n, p)
            Predictors.
        y : array-like of shape (n,) or (n, M), optional
            Responses, if the estimator has any.

        Returns
        -------
        ndarray of shape (n,)
            Log-densities, in the units of the data.
        """
        with self._reading(X, y) as source:
            return source.per_row(self._fit.log_densities)

    def bic(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        labels: ArrayLike | None = None,
    ) -> float:
        """Return the Bayesian information criterion: −2 log L + k log n + the partitions' price.

        Parameters
        ----------
        X, y, sample_weight, labels : array-like
            As in `fit`.

        Returns
        -------
        float
            Lower is better.
        """
        return self._criteria(X, y, sample_weight, labels)["bic"]

    def icl(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        labels: ArrayLike | None = None,
    ) -> float:
        """Return BIC less twice the summed log of each row's largest responsibility.

        Parameters
        ----------
        X, y, sample_weight, labels : array-like
            As in `fit`.

        Returns
        -------
        float
            Lower is better.
        """
        return self._criteria(X, y, sample_weight, labels)["icl"]

    def aic(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        labels: ArrayLike | None = None,
    ) -> float:
        """Return Akaike's information criterion: −2 log L + 2 k.

        Parameters
        ----------
        X, y, sample_weight, labels : array-like
            As in `fit`.

        Returns
        -------
        float
            Lower is better.
        """
        return self._criteria(X, y, sample_weight, labels)["aic"]

    def _settings(self) -> Settings:
        check.check_integer(self.n_components, "n_components")
        check.check_integer(self.n_threads, "n_threads", other=None)
        alpha = getattr(self, "alpha", 0)  # without slopes there is nothing to shrink
        return Settings.check(alpha, self.n_init, self.max_iter, self.tol)

    def _draw(self, n_samples: int, random_state: Any) -> Sample:
        check_is_fitted(self)
        check.check_integer(n_samples, "n_samples")
        rng, fit = check.check_random_state(random_state), self._fit
        part = fit.model.predictors
        sampler = part.sampler(fit.columns, fit.parameters.of(part), rng)
        return draw_rows(self, sampler, n_samples, rng)
