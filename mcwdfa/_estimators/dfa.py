"""Disjoint factor analysis: one population and no response."""

from functools import partial
from typing import Any, Self

from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from .._data.columns import Columns
from .._fitting.fit import Fit
from .._fitting.settings import Settings
from .._model.model import Model
from .._model.predictors.disjoint import Disjoint
from .._support.records import Floats
from .density import DensityEstimator

_OF_THE_COMPONENT = ("partition_", "loadings_", "uniquenesses_", "factor_correlations_")
_OF_THE_FIT = ("log_likelihood_", "n_parameters_", "n_iter_", "converged_")


class DisjointFactorAnalysis(ClassNamePrefixFeaturesOutMixin, TransformerMixin, DensityEstimator):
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

    _HAS_CLUSTERS = False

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
        return self._fit_rows(X, None, sample_weight, labels=None, start=None)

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
            assert self._result.factors is not None
            return source.per_row(partial(self._result.factors.scores, component=None))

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
        return self._criteria(X, None, sample_weight, labels=None)["bic"]

    def _settings(self) -> Settings:
        return Settings.check(alpha=0, n_init=self.n_init, max_iter=1000, tol=1e-6)

    def _build_model(self, columns: Columns) -> Model:
        blocks = Disjoint.for_columns(columns, self.n_factors, self.partition, self.correlated)
        return Model(1, (blocks,))

    def _attributes_of(self, fit: Fit) -> dict[str, Any]:
        """Leave out the axis of components."""
        found = super()._attributes_of(fit)
        return {
            "mean_": found["means_"][0],
            **{name: found[name][0] for name in _OF_THE_COMPONENT},
            **{name: found[name] for name in _OF_THE_FIT},
        }

    @property
    def _n_features_out(self) -> int:
        return self.loadings_.shape[1]
