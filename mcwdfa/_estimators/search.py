"""Choosing the numbers of components and factors, and the constraints, by a criterion."""

import warnings
from collections.abc import Callable, Set
from copy import copy
from functools import wraps
from itertools import product
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MetaEstimatorMixin, MultiOutputMixin, RegressorMixin, clone
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from .._data import validation as check
from .._data.columns import Columns
from .._data.reading import check_training_rows
from .._fitting.assessment import published
from .._fitting.selection.family import Solution
from .._fitting.selection.grid import Cell, Grid
from .._fitting.stages import prepare
from .._results.attributes import parameters_of
from .._results.summary import Summary, summarise_search
from .._results.warnings import GridEdgeWarning, warn_about
from .._support.jobs import check_n_jobs
from .cluster_weighted import ClusterWeightedModel
from .factor_base import FactorModel
from .saving import SaveMixin

_CRITERIA = ("bic", "icl", "aic")
_AXES = {"n_components": None, "n_factors": None, "model": None, "correlated": None}

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def _of_winner(
    method: Callable[Concatenate[Any, Arguments], Result],
) -> Callable[Concatenate[Any, Arguments], Result]:
    """Return a method that calls the winner's, and exists if the winner has it."""
    name = method.__name__

    def is_available(search: Any) -> bool:
        return hasattr(vars(search).get("best_estimator_", search.estimator), name)

    @wraps(method)
    def call(search: Any, /, *arguments: Any, **keywords: Any) -> Any:
        check_is_fitted(search)
        return getattr(search.best_estimator_, name)(*arguments, **keywords)

    return available_if(is_available)(call)


def _is_fitted_attribute(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


class ModelSearch(SaveMixin, MetaEstimatorMixin, MultiOutputMixin, RegressorMixin, BaseEstimator):
    """Fit a grid of cluster-weighted models, and keep the best by an information criterion.

    Each axis takes one value or several, and is ignored if the estimator has no such parameter.
    Cells are started from their neighbours, and equivalent cells are fitted once. A fitted search
    has all of its winner's methods and fitted attributes, such as ``labels_`` and ``coef_``.

    Parameters
    ----------
    estimator : MCWDFA, CWFA or CWM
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
        estimator: ClusterWeightedModel,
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
        y: ArrayLike,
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
        axes = self._axes()
        estimator = clone(self.estimator)
        settings, rng = estimator._settings(), check.check_random_state(estimator.random_state)
        largest = max(axes["n_components"])
        y = check.require_y(self, y)
        rows, _ = check_training_rows(X, y, sample_weight, labels, largest)
        with prepare(rows, largest, estimator.n_threads) as source:
            n_named = rows.label_values[-1] + 1
            cells = [
                _cell(estimator, dict(zip(axes, values, strict=True)), source.columns, n_named)
                for values in product(*axes.values())
            ]
            grid = Grid(cells, source, settings, self.criterion, rng)
            n_tasks = 2 * len(grid.families) + 1
            with tqdm(desc="Searching", total=n_tasks, disable=not self.verbose) as bar:
                grid.fit(self.n_jobs, bar.update)
                winner, fit = grid.winner()
                bar.update()
            on_edge = _edges(winner, cells, source.columns)
            fit = published(fit, source)
            warn_about(
                fit, rows, settings, suggest_correlated=True not in axes.get("correlated", ())
            )
            if on_edge:
                warnings.warn(
                    f"The best model has the largest {' and '.join(on_edge)} that was tried, so a "
                    "larger one might be better.",
                    GridEdgeWarning,
                    stacklevel=2,
                )
            estimator.set_params(**winner.parameters)._publish(fit, source, X)
        self._fitted_parameters = parameters_of(self)
        self.best_estimator_, self.best_params_ = estimator, winner.parameters
        self.best_index_ = next(index for index, cell in enumerate(cells) if cell is winner)
        self.results_, self.on_edge_ = _tabulate(grid), on_edge
        return self

    predict = _of_winner(ClusterWeightedModel.predict)
    predict_interval = _of_winner(ClusterWeightedModel.predict_interval)
    predict_cluster = _of_winner(ClusterWeightedModel.predict_cluster)
    responsibilities = _of_winner(ClusterWeightedModel.responsibilities)
    factor_scores = _of_winner(FactorModel.factor_scores)
    score = _of_winner(ClusterWeightedModel.score)
    score_samples = _of_winner(ClusterWeightedModel.score_samples)
    bic = _of_winner(ClusterWeightedModel.bic)
    icl = _of_winner(ClusterWeightedModel.icl)
    aic = _of_winner(ClusterWeightedModel.aic)
    sample = _of_winner(ClusterWeightedModel.sample)

    def __getattr__(self, name: str) -> Any:
        """Return a fitted attribute of the winner."""
        if not _is_fitted_attribute(name):
            return object.__getattribute__(self, name)
        check_is_fitted(self)
        return getattr(self.best_estimator_, name)

    def __dir__(self) -> list[str]:
        inherited = dir(self.best_estimator_) if "best_estimator_" in vars(self) else []
        return sorted({*super().__dir__(), *filter(_is_fitted_attribute, inherited)})

    def summary(self) -> Summary:
        """Describe the search's best cells, and then its winner.

        Returns
        -------
        Summary
            Prints as text, shows as HTML in notebooks, and has its ``tables`` as DataFrames.
        """
        check_is_fitted(self)
        return summarise_search(self)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _axes(self) -> dict[str, list[Any]]:
        """Check the parameters, and return the values of each axis that the estimator has."""
        if not isinstance(self.estimator, ClusterWeightedModel):
            raise ValueError(f"estimator must be an MCWDFA, CWFA or CWM, not {self.estimator!r}.")
        if self.criterion not in _CRITERIA:
            raise ValueError(f"criterion must be one of {_CRITERIA}, not {self.criterion!r}.")
        check_n_jobs(self.n_jobs)
        choices = self.estimator._CHOICES
        models = self.models
        if isinstance(models, str) and models == "all":
            models = ["".join(letters) for letters in product("UC", repeat=len(choices))]
        given = (self.n_components, self.n_factors, models, self.correlated)
        axes = {
            name: _distinct(values)
            for name, values in zip(_AXES, given, strict=True)
            if name in self.estimator.get_params()
        }
        for name, values in axes.items():
            if not values:
                raise ValueError(f"The search needs at least one value of {name}.")
            for value in values:
                if name == "model":
                    check.check_model_code(value, choices)
                elif name == "correlated":
                    check.check_flag(value, name)
                else:
                    check.check_integer(value, name)
        return axes


def _distinct(values: Any) -> list[Any]:
    values = sorted(values) if isinstance(values, Set) else values
    return list(dict.fromkeys(np.array(values, dtype=object, ndmin=1).ravel().tolist()))


def _cell(estimator: Any, parameters: dict[str, Any], columns: Columns, n_named: int) -> Cell:
    if parameters["n_components"] < n_named:
        return Cell(parameters, f"labels name {n_named} components.")
    candidate = copy(estimator)
    candidate.__dict__.update(parameters)
    try:
        return Cell(parameters, candidate._build_model(columns))
    except ValueError as error:
        return Cell(parameters, str(error))


def _edges(winner: Cell, cells: list[Cell], columns: Columns) -> list[str]:
    limits = {"n_components": np.inf, "n_factors": columns.n_predictors}
    return [
        name
        for name, value in winner.parameters.items()
        if name in limits
        and min(tried := [cell.parameters[name] for cell in cells]) < value == max(tried)
        and value < limits[name]
    ]


def _tabulate(grid: Grid) -> dict[str, np.ndarray]:
    table = []
    for cell in grid.cells:
        outcome = grid.outcome(cell)
        if isinstance(outcome, Solution):
            figures = [outcome.log_likelihood, outcome.n_parameters]
            figures += [outcome.criteria[name] for name in _CRITERIA]
            status = (
                "collapsed" if outcome.collapsed else "ok" if outcome.converged else "not converged"
            )
        else:
            figures, status = [np.nan] * 5, outcome
        table.append([*(_AXES | cell.parameters).values(), *figures, status])
    names = [*_AXES, "log_likelihood", "n_parameters", *_CRITERIA, "status"]
    return dict(zip(names, map(np.array, zip(*table, strict=True)), strict=True))
