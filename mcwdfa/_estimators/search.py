"""Choosing the numbers of components and factors, and the constraints, by a criterion."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from .._data import validation as check
from .._fitting.selection.grid import Grid
from .._results.result import Result
from .._results.summary.of_search import summarise_search
from .._results.summary.report import Summary
from .._results.warnings import GridEdgeWarning, find_warnings
from .._support.archive import Archive, Contents, entry
from .._support.jobs import check_n_jobs
from .._support.records import Floats, Indices
from .base import Estimator
from .cells import CRITERIA, check_axes, find_edges, make_cells, tabulate
from .cluster_weighted import ClusterWeightedModel
from .delegation import if_winner_has_it, is_fitted_attribute, of_winner
from .dfa import DisjointFactorAnalysis
from .disjoint_mixture import DisjointMixture
from .factor_mixture import FactorMixture
from .mixture import MixtureEstimator
from .saving import Saveable, encode


class ModelSearch(MetaEstimatorMixin, Saveable):
    """Fit a grid of models, and keep the best by an information criterion.

    Each axis takes one value or several, and is ignored if the estimator has no such parameter.
    Cells are started from their neighbours, and equivalent cells are fitted once. A fitted search
    has all of its winner's methods and fitted attributes, such as ``labels_`` and ``coef_``.

    Parameters
    ----------
    estimator : MCWDFA, CWFA, CWM, DisjointMixture or DisjointFactorAnalysis
        Supplies the model family and every parameter that is not an axis.
    n_components : int or sequence of int, default=(1, 2, 3, 4, 5)
        Values of G.
    n_factors : int or sequence of int, default=(1, 2, 3, 4, 5)
        Values of Q.
    models : str or sequence of str, default="all"
        Model codes.
    correlated : bool or sequence of bool, default=(False, True)
        Whether the factors may correlate.
    criterion : {"bic", "icl", "aic"}, default="bic"
        What the winner minimises. A collapsed fit wins only if no fit is sound.
    n_jobs : int, optional
        The number of sizes (G, Q) to fit at once. By default the active joblib backend's, or else
        the estimator's number of threads. The result does not depend on it.
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    best_estimator_ : estimator
        The winner, fitted.
    best_params_ : dict
        Its value on each axis that the estimator has.
    best_index_ : int
        Its row in `results_`.
    results_ : dict of ndarray
        Columns with a row for each cell: ``n_components``, ``n_factors``, ``model``,
        ``correlated``, ``log_likelihood``, ``n_parameters``, ``bic``, ``icl``, ``aic`` and
        ``status``. The status is ``"ok"``, ``"not converged"``, ``"collapsed"``, or the reason
        why the cell could not be fitted. An axis that the estimator lacks holds None.
    on_edge_ : list of str
        The axes on whose largest value the winner lies, so that a larger one might be better.
    n_features_in_ : int
        p.
    feature_names_in_ : ndarray of shape (p,)
        The predictors' names, if `X` had any.
    """

    def __init__(
        self,
        estimator: Estimator,
        *,
        n_components: Any = (1, 2, 3, 4, 5),
        n_factors: Any = (1, 2, 3, 4, 5),
        models: Any = "all",
        correlated: Any = (False, True),
        criterion: str = "bic",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.estimator = estimator
        self.n_components = n_components
        self.n_factors = n_factors
        self.models = models
        self.correlated = correlated
        self.criterion = criterion
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        labels: ArrayLike | None = None,
    ) -> Self:
        """Fit every cell, and then the winner thoroughly.

        Parameters
        ----------
        X, y, sample_weight, labels : array-like
            As in the estimator's ``fit``.

        Returns
        -------
        self
            The fitted search.
        """
        axes, estimator = self._axes(), clone(self.estimator)
        settings, rng = estimator._settings(), check.check_random_state(estimator.random_state)
        largest = max(axes.get("n_components", [1]))
        with estimator._training(X, y, sample_weight, labels, largest) as (source, _):
            cells = make_cells(estimator, axes, source, settings.alpha)
            models = [cell.model for cell in cells if cell.model is not None]
            grid = Grid(models, source, settings, self.criterion, rng)
            n_tasks = 2 * len(grid.families) + 1
            with tqdm(desc="Searching", total=n_tasks, disable=not self.verbose) as bar:
                grid.fit(self.n_jobs, bar.update)
                model, fit = grid.winner()
                bar.update()
            index = next(index for index, cell in enumerate(cells) if cell.model is model)
            best, result = (
                cells[index].parameters,
                Result.of(fit, source, check.feature_names_of(X)),
            )
            tried_correlated = True in axes.get("correlated", ())
            found = find_warnings(result, settings, estimator._HAS_CLUSTERS, not tried_correlated)
            if on_edge := find_edges(best, axes, source.columns):
                found.append(
                    GridEdgeWarning(
                        f"The best model has the largest {' and '.join(on_edge)} that was tried, "
                        "so a larger one might be better."
                    )
                )
            for warning in found:
                warnings.warn(warning, stacklevel=2)
            estimator.set_params(**best)._publish(result, estimator._labels_of(result, source))
        self.best_estimator_, self.best_params_, self.best_index_ = estimator, best, index
        self.results_, self.on_edge_ = tabulate(cells, grid), on_edge
        self._remember_parameters()
        return self

    @if_winner_has_it
    def fit_predict(self, X: ArrayLike, y: None = None, **arguments: Any) -> Indices:
        """Search, and return each row's component in the winning `DisjointMixture`."""
        return self.fit(X, y, **arguments).labels_

    @if_winner_has_it
    def fit_transform(self, X: ArrayLike, y: None = None, **arguments: Any) -> Floats:
        """Search, and return the scores of the winning `DisjointFactorAnalysis`."""
        return self.fit(X, y, **arguments).transform(X)

    @if_winner_has_it
    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container that `transform` returns, as for any scikit-learn transformer."""
        for estimator in (self.estimator, vars(self).get("best_estimator_", self.estimator)):
            estimator.set_output(transform=transform)
        return self

    predict = of_winner(ClusterWeightedModel.predict)
    predict_interval = of_winner(ClusterWeightedModel.predict_interval)
    predict_proba = of_winner(DisjointMixture.predict_proba)
    predict_cluster = of_winner(MixtureEstimator.predict_cluster)
    responsibilities = of_winner(MixtureEstimator.responsibilities)
    factor_scores = of_winner(FactorMixture.factor_scores)
    transform = of_winner(DisjointFactorAnalysis.transform)
    get_feature_names_out = of_winner(DisjointFactorAnalysis.get_feature_names_out)
    score = of_winner(ClusterWeightedModel.score)
    score_samples = of_winner(MixtureEstimator.score_samples)
    bic = of_winner(MixtureEstimator.bic)
    icl = of_winner(MixtureEstimator.icl)
    aic = of_winner(MixtureEstimator.aic)
    sample = of_winner(ClusterWeightedModel.sample)

    def __getattr__(self, name: str) -> Any:
        """Return a fitted attribute of the winner."""
        if not is_fitted_attribute(name):
            return object.__getattribute__(self, name)
        check_is_fitted(self)
        return getattr(self.best_estimator_, name)

    def __dir__(self) -> list[str]:
        inherited = dir(self.best_estimator_) if "best_estimator_" in vars(self) else []
        return sorted({*super().__dir__(), *filter(is_fitted_attribute, inherited)})

    def summary(self) -> Summary:
        """Describe the search's best cells, and then its winner.

        Returns
        -------
        Summary
            Prints as text, shows as HTML in notebooks, and has its ``tables`` as DataFrames.
        """
        check_is_fitted(self)
        winner = self.best_estimator_._summarise(not self.results_["correlated"].any())
        criterion, axes = self._fitted_parameters["criterion"], list(self.best_params_)
        return summarise_search(
            winner, self.results_, criterion, axes, self.best_index_, self.on_edge_
        )

    def __sklearn_tags__(self) -> Tags:
        """Be the kind of estimator that is searched."""
        if isinstance(self.estimator, Estimator):
            return get_tags(self.estimator)
        return super().__sklearn_tags__()

    def _axes(self) -> dict[str, list[Any]]:
        """Check the parameters, and return the values of each axis that the estimator has."""
        if not isinstance(self.estimator, Estimator):
            raise ValueError(
                "estimator must be an MCWDFA, CWFA, CWM, DisjointMixture or "
                f"DisjointFactorAnalysis, not {self.estimator!r}."
            )
        if self.criterion not in CRITERIA:
            raise ValueError(f"criterion must be one of {CRITERIA}, not {self.criterion!r}.")
        check_n_jobs(self.n_jobs)
        return check_axes(
            self.estimator, self.n_components, self.n_factors, self.models, self.correlated
        )

    def _write(self) -> Contents:
        # The column of an axis that the estimator lacks is all None, which is no array to store.
        stored = {name: column for name, column in self.results_.items() if column.dtype != object}
        header = {
            "estimator": self._encode_as_fitted(),
            "best_params": {name: encode(value) for name, value in self.best_params_.items()},
            "best_index": int(self.best_index_),
            "on_edge": list(self.on_edge_),
            "results": {name: name in stored for name in self.results_},
        }
        arrays = {f"results/{name}": column for name, column in stored.items()}
        return self.best_estimator_._write() | Contents(header, arrays).under("search")

    def _read(self, archive: Archive, winner: Estimator) -> Self:
        """Take the results that a file holds for a search with these parameters."""
        header, n_cells = (
            archive.header["search"],
            len(archive.array("results/status", (None,), "U")),
        )
        self.results_ = {
            name: archive.array(f"results/{name}", (n_cells,), "biufU")
            if stored
            else np.full(n_cells, None)
            for name, stored in entry(header, "results", dict).items()
        }
        self.best_index_ = entry(header, "best_index", int)
        if not 0 <= self.best_index_ < n_cells:
            raise ValueError(f"'best_index' in its header is not one of the {n_cells} cells.")
        self.best_params_ = entry(header, "best_params", dict)
        self.best_estimator_, self.on_edge_ = winner, entry(header, "on_edge", list)
        self._remember_parameters()
        return self


def fitted_estimator(model: Estimator | ModelSearch) -> Estimator:
    """Return a fitted estimator as it is, and a fitted search's winner."""
    check_is_fitted(model)
    return model.best_estimator_ if isinstance(model, ModelSearch) else model
