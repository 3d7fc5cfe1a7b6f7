"""What every cluster-weighted estimator shares, whatever its covariance structure."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm.auto import tqdm

from . import _validation as check
from ._columns import Columns, measure_columns
from ._fit import Fit
from ._fitting import Settings, fit_model
from ._model import Model
from ._records import Floats, Indices
from ._sampling import draw_rows
from ._source import ArraySource
from ._threads import Workers, single_threaded_blas


class CollapseWarning(ConvergenceWarning):
    """Every start ended with a component whose variance went to zero in some direction."""


class ClusterWeightedModel(MultiOutputMixin, RegressorMixin, BaseEstimator, ABC):
    """A mixture of Gaussian predictors, each component with its own linear regression."""

    n_components: int
    alpha: float
    n_init: int | str
    max_iter: int
    tol: float
    n_threads: int | None
    random_state: Any
    verbose: bool

    @abstractmethod
    def _build_model(self, columns: Columns) -> Model:
        """Check the parameters that describe the covariances, and return the model."""

    @abstractmethod
    def _publish_covariances(self, fit: Fit) -> None:
        """Set the fitted attributes that describe the predictors' covariances."""

    @abstractmethod
    def _draw_deviations(self, component: int, size: int, rng: np.random.Generator) -> Floats:
        """Return x − μ for rows of one component."""

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        labels: ArrayLike | None = None,
        start: ArrayLike | None = None,
    ) -> Self:
        """Estimate the model by AECM.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Predictors.
        y : array-like of shape (n,) or (n, M)
            Responses.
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
        self._check_parameters()
        rng = check.check_random_state(self.random_state)
        rows = check.check_rows(X, self._require(y), sample_weight, labels, self.n_components)
        check.check_aligned(X, start, "start")
        memberships = None if start is None else check.check_start(start, rows, self.n_components)
        with Workers(self.n_threads) as workers, single_threaded_blas(), self._progress() as tick:
            source = ArraySource(rows, measure_columns(rows, workers), workers)
            model = self._build_model(source.columns)
            fit = fit_model(model, source, self._settings(tick), rng, memberships)
            components = fit.components(source)
        self._warn_about(fit)
        validate_data(self, X, skip_check_array=True)
        self._publish(fit)
        self.labels_ = components
        self._response_names, self._y_is_1d = rows.response_names, rows.y_is_1d
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """Return the expected responses: each component's regression, weighted by P(g | x).

        Parameters
        ----------
        X : array-like of shape (n, p)
            Predictors.

        Returns
        -------
        ndarray of shape (n,) or (n, M)
            Shaped like the fitted `y`.
        """
        with self._reading(X) as source:
            predictions = self._fit.predict(source)
        return predictions[:, 0] if self._y_is_1d else predictions

    def responsibilities(self, X: ArrayLike, y: ArrayLike | None = None) -> Floats:
        """Return membership probabilities, given x alone or given both x and y.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Predictors.
        y : array-like of shape (n,) or (n, M), optional
            Responses.

        Returns
        -------
        ndarray of shape (n, G)
            Each row sums to 1.
        """
        with self._reading(X, y) as source:
            return self._fit.responsibilities(source)

    def predict_cluster(self, X: ArrayLike, y: ArrayLike | None = None) -> Indices:
        """Return each row's most probable component, given x alone or given both x and y.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Predictors.
        y : array-like of shape (n,) or (n, M), optional
            Responses.

        Returns
        -------
        ndarray of shape (n,)
            Components, 0 to G − 1.
        """
        with self._reading(X, y) as source:
            return self._fit.components(source)

    def score_samples(self, X: ArrayLike, y: ArrayLike | None = None) -> Floats:
        """Return each row's log-density: log p(x), or log p(x, y).

        Parameters
        ----------
        X : array-like of shape (n, p)
            Predictors.
        y : array-like of shape (n,) or (n, M), optional
            Responses.

        Returns
        -------
        ndarray of shape (n,)
            Log-densities, in the units of the data.
        """
        with self._reading(X, y) as source:
            return self._fit.log_densities(source)

    def bic(
        self,
        X: ArrayLike,
        y: ArrayLike,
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
        y: ArrayLike,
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
        y: ArrayLike,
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

    def sample(self, n_samples: int, random_state: Any = None) -> tuple[Floats, Floats, Indices]:
        """Draw rows from the fitted model.

        Parameters
        ----------
        n_samples : int
            Number of rows.
        random_state : int, Generator or RandomState, optional
            Seed of the draw.

        Returns
        -------
        X : ndarray of shape (n_samples, p)
            Predictors.
        y : ndarray of shape (n_samples,) or (n_samples, M)
            Responses, shaped like the fitted `y`.
        labels : ndarray of shape (n_samples,)
            Each row's component.
        """
        check_is_fitted(self)
        check.check_integer(n_samples, "n_samples")
        rng = check.check_random_state(random_state)
        X, Y, labels = draw_rows(
            self, lambda g, size: self._draw_deviations(g, size, rng), n_samples, rng
        )
        return X, Y[:, 0] if self._y_is_1d else Y, labels

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    def _check_parameters(self) -> None:
        check.check_integer(self.n_components, "n_components")
        check.check_integer(self.n_init, "n_init", other="auto")
        check.check_integer(self.max_iter, "max_iter")
        check.check_integer(self.n_threads, "n_threads", other=None)
        check.check_non_negative(self.tol, "tol")
        if self.alpha != 0:
            raise ValueError(f"alpha must be 0, for maximum likelihood, not {self.alpha!r}.")

    def _settings(self, on_step: Callable[[], Any] | None) -> Settings:
        n_init = None if self.n_init == "auto" else int(self.n_init)
        return Settings(n_init, self.max_iter, self.tol, on_step)

    @contextmanager
    def _progress(self) -> Iterator[Callable[[], Any] | None]:
        if self.verbose:
            with tqdm(desc=f"Fitting {type(self).__name__}", unit=" steps") as bar:
                yield bar.update
        else:
            yield None

    def _require(self, y: ArrayLike | None) -> ArrayLike:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        return y

    def _warn_about(self, fit: Fit) -> None:
        if fit.collapsed:
            warnings.warn(
                "Every start ended with a collapsed component: one with too few rows, or whose "
                "rows all share a value. Its likelihood means little. Use fewer components, or "
                "leave out columns that are mostly one value.",
                CollapseWarning,
                stacklevel=3,
            )
        if not fit.converged and self.tol > 0:
            warnings.warn(
                f"The fit had not converged after max_iter={self.max_iter} iterations. "
                "Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _publish(self, fit: Fit) -> None:
        """Set the fitted attributes, in the user's units."""
        columns, parameters = fit.columns, fit.parameters
        p = columns.n_predictors
        means = columns.centre + columns.scale * parameters.means
        y_scale = columns.scale[p:]
        slopes = fit.regression.slopes * (y_scale[:, None] / columns.scale[:p])
        self._fit = fit
        self.weights_ = parameters.proportions.copy()
        self.means_ = columns.expand(means[:, :p], fill=columns.predictor_means)
        self.coef_ = columns.expand(slopes)
        self.intercept_ = means[:, p:] - np.matvec(slopes, means[:, :p])
        self.noise_covariances_ = fit.regression.noise * (y_scale[:, None] * y_scale)
        self.log_likelihood_ = fit.log_likelihood
        self.history_ = fit.history
        self.n_parameters_ = fit.n_parameters
        self.n_iter_ = len(fit.history)
        self.converged_ = fit.converged
        self._publish_covariances(fit)

    def _reading(
        self, X: Any, y: Any = None, sample_weight: Any = None, labels: Any = None
    ) -> AbstractContextManager[ArraySource]:
        """Check new rows against the fitted columns, and return a context that reads them."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        G, M, _ = self.coef_.shape
        rows = check.check_rows(X, y, sample_weight, labels, G)
        check.check_same_predictors(self, X, rows)
        check.check_same_responses(rows, M, self._response_names)
        return self._fit.reading(rows, self.n_threads)

    def _criteria(self, X: Any, y: Any, sample_weight: Any, labels: Any) -> dict[str, float]:
        with self._reading(X, self._require(y), sample_weight, labels) as source:
            return self._fit.criteria(source)
