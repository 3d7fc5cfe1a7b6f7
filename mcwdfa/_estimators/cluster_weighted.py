"""What every cluster-weighted estimator shares, whatever its covariance structure."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data
from tqdm.auto import tqdm

from .._data import validation as check
from .._data.columns import Columns
from .._data.reading import check_rows, check_training_rows
from .._data.source import Source
from .._fitting.assessment import criteria, published, r2
from .._fitting.fit import Fit
from .._fitting.stages import Settings, fit_model, prepare
from .._model.model import Model
from .._results.attributes import cluster_means, parameters_of
from .._results.sampling import draw_rows
from .._results.summary import SummaryMixin
from .._results.warnings import warn_about
from .._support.records import Floats, Indices
from .saving import SaveMixin


class ClusterWeightedModel(
    SaveMixin, SummaryMixin, MultiOutputMixin, RegressorMixin, BaseEstimator, ABC
):
    """A mixture of Gaussian predictors, each component with its own linear regression."""

    _CHOICES: tuple[str, ...] = ()  # what the letters of a model code stand for

    def __init__(
        self,
        n_components: int = 1,
        *,
        alpha: float | str = "auto",
        n_init: int | str = "auto",
        max_iter: int = 1000,
        tol: float = 1e-4,
        n_threads: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.n_threads = n_threads
        self.random_state = random_state
        self.verbose = verbose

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
            Predictors: an array, a memory map, a frame, or a Dask array or DataFrame.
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
        settings, G = self._settings(), self.n_components
        rng = check.check_random_state(self.random_state)
        y = check.require_y(self, y)
        rows, memberships = check_training_rows(X, y, sample_weight, labels, G, start)
        with prepare(rows, G, self.n_threads) as source, self._progress() as tick:
            model = self._build_model(source.columns)
            fit = fit_model(model, source, replace(settings, on_step=tick), rng, memberships)
            fit = published(fit, source)
            warn_about(fit, rows, settings)
            return self._publish(fit, source, X)

    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """Return the expected responses: each component's regression, weighted by P(g | x).

        Parameters
        ----------
        X : array-like of shape (n, p)
            Predictors.
        return_std : bool, default=False
            Whether to return the standard deviation of a new response too. It allows for the
            noise, for doubt about the row's component, and for the slopes being estimated.

        Returns
        -------
        mean : ndarray of shape (n,) or (n, M)
            Shaped like the fitted `y`.
        std : ndarray of shape (n,) or (n, M)
            Only with `return_std`.
        """
        with self._reading(X) as source:
            mean = self._shaped_like_y(source.per_row(self._fit.predict))
            if not return_std:
                return mean
            return mean, self._shaped_like_y(
                source.per_row(self._fit.predictive.standard_deviations)
            )

    def predict_interval(self, X: ArrayLike, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return central prediction intervals for new responses, one response at a time.

        They are quantiles of the predictive mixture, and allow for the slopes being estimated.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Predictors.
        level : float, default=0.95
            The probability of each interval, between 0 and 1.

        Returns
        -------
        lower, upper : ndarray of shape (n,) or (n, M)
            Shaped like the fitted `y`.
        """
        check.check_level(level)
        with self._reading(X) as source:
            ends = source.per_row(partial(self._fit.predictive.interval, level=level))
        return self._shaped_like_y(ends[:, 0]), self._shaped_like_y(ends[:, 1])

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the R² of the predictions, averaged over the responses.

        Parameters
        ----------
        X, y, sample_weight : array-like
            As in `fit`.

        Returns
        -------
        float
            At most 1; higher is better.
        """
        with self._reading(X, check.require_y(self, y), sample_weight, lazy=False) as source:
            return r2(self._fit, source)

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
            return source.per_row(self._fit.responsibilities)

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
            return source.per_row(self._fit.components)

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
            return source.per_row(self._fit.log_densities)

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
        return X, self._shaped_like_y(Y), labels

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fit")

    def _shaped_like_y(self, values: Floats) -> Floats:
        return values[:, 0] if self._y_is_1d else values

    def _settings(self) -> Settings:
        check.check_integer(self.n_components, "n_components")
        check.check_integer(self.n_threads, "n_threads", other=None)
        return Settings.check(self.alpha, self.n_init, self.max_iter, self.tol)

    @contextmanager
    def _progress(self) -> Iterator[Callable[[], Any] | None]:
        if self.verbose:
            with tqdm(desc=f"Fitting {type(self).__name__}", unit=" steps") as bar:
                yield bar.update
        else:
            yield None

    def _publish(self, fit: Fit, source: Source, X: Any) -> Self:
        """Set the fitted attributes: those of the training rows, and those of a published fit."""
        rows, components = source.rows, source.per_row(fit.components)
        validate_data(self, check.template_of(X), skip_check_array=True)
        self.__dict__.pop("target_names_in_", None)
        if rows.response_names is not None:
            self.target_names_in_ = np.array(rows.response_names, dtype=object)
        self._y_is_1d, self.labels_ = rows.y_is_1d, components
        self._fitted_parameters = parameters_of(self)
        return self._publish_fit(fit)

    def _publish_fit(self, fit: Fit) -> Self:
        """Set the attributes that need no data, in the user's units."""
        self._fit = fit
        columns, p, y_scale = fit.columns, fit.columns.n_predictors, fit.columns.response_scales
        self.weights_ = fit.parameters.proportions.copy()
        self.means_, response_means = cluster_means(fit)
        self.coef_ = np.zeros((*response_means.shape, len(columns.predictor_means)))
        self.coef_[:, :, columns.kept] = (
            fit.regression.slopes * y_scale[:, None] / columns.scale[:p]
        )
        self.intercept_ = response_means - np.matvec(self.coef_, self.means_)
        self.noise_covariances_ = fit.regression.noise * (y_scale[:, None] * y_scale)
        self.response_alphas_ = fit.model.penalties.copy()
        self.alpha_ = self.response_alphas_.min(axis=1)
        self.log_likelihood_, self.history_ = fit.log_likelihood, fit.history
        self.n_parameters_ = fit.n_parameters
        self.n_iter_, self.converged_ = len(fit.history), fit.converged
        self._publish_covariances(fit)
        return self

    def _reading(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        labels: Any = None,
        lazy: bool = True,
    ) -> AbstractContextManager[Source]:
        """Check new rows against the fitted columns, and return a context that reads them."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        G, M, _ = self.coef_.shape
        rows = check_rows(X, y, sample_weight, labels, G, lazy)
        check.check_same_predictors(self, X, rows)
        check.check_same_responses(rows, M, list(getattr(self, "target_names_in_", [])))
        return self._fit.reading(rows, self.n_threads)

    def _criteria(self, X: Any, y: Any, sample_weight: Any, labels: Any) -> dict[str, float]:
        y = check.require_y(self, y)
        with self._reading(X, y, sample_weight, labels, lazy=False) as source:
            return criteria(self._fit, source)
