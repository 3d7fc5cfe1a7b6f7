"""What every estimator with responses shares, whatever its covariance structure."""

from functools import partial
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from .._data import validation as check
from .._results.accuracy import r2
from .._results.prediction import Regressions
from .._support.records import Floats, Indices
from .mixture import MixtureEstimator


class ClusterWeightedModel(MultiOutputMixin, RegressorMixin, MixtureEstimator):
    """A mixture of Gaussian predictors, each component with its own linear regression."""

    _HAS_RESPONSES = True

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
        super().__init__(
            n_components,
            n_init=n_init,
            max_iter=max_iter,
            tol=tol,
            n_threads=n_threads,
            random_state=random_state,
            verbose=verbose,
        )
        self.alpha = alpha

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
            mean = self._shaped_like_y(source.per_row(self._regressions.predict))
            if not return_std:
                return mean
            return mean, self._shaped_like_y(
                source.per_row(self._result.spreads.standard_deviations)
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
            ends = source.per_row(partial(self._result.spreads.interval, level=level))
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
            return r2(self._regressions, source)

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
        X, Y, labels = self._draw(n_samples, random_state)
        return X, self._shaped_like_y(Y), labels

    @property
    def _regressions(self) -> Regressions:
        assert self._result.regressions is not None
        return self._result.regressions

    def _shaped_like_y(self, values: Floats) -> Floats:
        return values[:, 0] if self._result.y_is_1d else values
