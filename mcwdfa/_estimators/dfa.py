"""Disjoint factor analysis: one population and no response."""

from contextlib import AbstractContextManager
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._data import validation as check
from .._data.columns import Columns
from .._data.reading import check_rows
from .._data.source import Source
from .._fitting.assessment import criteria, published
from .._fitting.fit import Fit
from .._fitting.stages import Settings, fit_model, prepare
from .._model.model import Model
from .._model.predictors.disjoint import Disjoint
from .._results.attributes import cluster_means, parameters_of
from .._results.summary import SummaryMixin
from .._results.warnings import warn_about
from .._support.records import Floats
from .saving import SaveMixin


class DisjointFactorAnalysis(
    SaveMixin, SummaryMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator
):
    """Factor analysis in which each variable loads on exactly one factor.

    It partitions the p variables into Q blocks, by maximum likelihood.

    Parameters
    ----------
    n_factors : int, default=1
        Q, from 1 to p.
    correlated : bool, default=False
        Whether the factors may correlate. In the published model they are independent.
    partition : array-like of shape (p,), optional
        Each variable's factor, or −1 where the fit should choose it.
    n_init : int or "auto", default="auto"
        The number of starts; each after the first is a round of merges and splits of blocks.
        ``"auto"`` goes on for as long as they gain.
    random_state : int, Generator or RandomState, optional
        Seed of the search.

    Attributes
    ----------
    partition_ : ndarray of shape (p,)
        Each variable's factor, or −1 for a constant column.
    loadings_ : ndarray of shape (p, Q)
        Loadings, one for each variable. Each factor's largest standardised one is positive.
    uniquenesses_ : ndarray of shape (p,)
        The variance of each variable that its factor leaves unexplained.
    factor_correlations_ : ndarray of shape (Q, Q)
        The factors' correlations: the identity unless `correlated`.
    mean_ : ndarray of shape (p,)
        The variables' means.
    log_likelihood_ : float
        Total log-likelihood of the training data.
    n_parameters_ : int
        The number of identified continuous parameters, the means among them.
    n_iter_ : int
        Iterations run.
    converged_ : bool
        Whether they converged.
    n_features_in_ : int
        p.
    feature_names_in_ : ndarray of shape (p,)
        The variables' names, if `X` had any.
    """

    def __init__(
        self,
        n_factors: int = 1,
        *,
        correlated: bool = False,
        partition: ArrayLike | None = None,
        n_init: int | str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_factors = n_factors
        self.correlated = correlated
        self.partition = partition
        self.n_init = n_init
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the partition, the loadings and the uniquenesses.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Variables.
        y : None
            Ignored.
        sample_weight : array-like of shape (n,), optional
            Frequencies: a row of weight 2 counts as two rows.

        Returns
        -------
        self
            The fitted transformer.
        """
        settings, rng = self._settings(), check.check_random_state(self.random_state)
        rows = check_rows(X, None, sample_weight)
        with prepare(rows, 1, None, floor_ties=False) as source:
            fit = fit_model(self._build_model(source.columns), source, settings, rng)
            fit = published(fit, source)
        warn_about(fit, rows, settings)
        validate_data(self, check.template_of(X), skip_check_array=True)
        self._fitted_parameters = parameters_of(self)
        return self._publish_fit(fit)

    def transform(self, X: ArrayLike) -> Floats:
        """Return the factors' posterior means.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Variables.

        Returns
        -------
        ndarray of shape (n, Q)
            Scores.
        """
        with self._reading(X) as source:
            return source.per_row(partial(self._fit.factor_scores, component=None))

    def score_samples(self, X: ArrayLike) -> Floats:
        """Return each row's log-density.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Variables.

        Returns
        -------
        ndarray of shape (n,)
            Log-densities, in the units of the data.
        """
        with self._reading(X) as source:
            return source.per_row(self._fit.log_densities)

    def score(self, X: ArrayLike, y: None = None) -> float:
        """Return the mean log-density of the rows.

        Parameters
        ----------
        X : array-like of shape (n, p)
            Variables.
        y : None
            Ignored.

        Returns
        -------
        float
            Higher is better.
        """
        with self._reading(X, lazy=False) as source:
            return float(source.per_row(self._fit.log_densities).mean())

    def bic(self, X: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the Bayesian information criterion: −2 log L + k log n + the partition's price.

        Parameters
        ----------
        X, sample_weight : array-like
            As in `fit`.

        Returns
        -------
        float
            Lower is better.
        """
        with self._reading(X, sample_weight, lazy=False) as source:
            return criteria(self._fit, source)["bic"]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _settings(self) -> Settings:
        return Settings.check(alpha=0, n_init=self.n_init, max_iter=1000, tol=1e-6)

    def _build_model(self, columns: Columns) -> Model:
        structure = Disjoint.for_columns(
            columns, self.n_factors, partition=self.partition, correlated=self.correlated
        )
        return Model(1, structure, np.empty(0))

    def _publish_fit(self, fit: Fit) -> Self:
        """Set the attributes that need no data, in the user's units."""
        columns = fit.columns
        self.loadings_, self.uniquenesses_, self.factor_correlations_ = (
            values[0] for values in fit.factors()
        )
        self._fit, self._n_features_out = fit, self.loadings_.shape[1]
        self.partition_ = columns.expand_partition(fit.parameters.covariance.partition)[0]
        self.mean_ = cluster_means(fit)[0][0]
        self.log_likelihood_, self.n_parameters_ = fit.log_likelihood, fit.n_parameters
        self.n_iter_, self.converged_ = len(fit.history), fit.converged
        return self

    def _reading(
        self, X: Any, sample_weight: Any = None, lazy: bool = True
    ) -> AbstractContextManager[Source]:
        check_is_fitted(self)
        rows = check_rows(X, None, sample_weight, lazy=lazy)
        check.check_same_predictors(self, X, rows)
        return self._fit.reading(rows, None)
