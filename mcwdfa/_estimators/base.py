"""What every estimator shares: from the user's arguments to a result, and back to new rows."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from .._data import validation as check
from .._data.columns import Columns
from .._data.reading import check_rows, check_training_rows, open_source
from .._data.source import Source
from .._fitting.assessment import criteria
from .._fitting.fit import Fit
from .._fitting.preparation import prepare
from .._fitting.settings import Settings
from .._fitting.stages import fit_model
from .._model.model import Model
from .._results.result import Result, attributes_of
from .._results.stored_fit import read_result, write_result
from .._results.summary.of_estimator import summarise
from .._results.summary.report import Summary
from .._results.warnings import find_warnings
from .._support.archive import Archive, Contents
from .._support.threads import Workers
from .saving import Saveable

_IN_TITLES = ("n_components", "n_factors", "model", "correlated", "alpha")


class Estimator(Saveable):
    """An estimator of one model. A subclass names its parameters, and builds the model."""

    _HAS_CLUSTERS: ClassVar[bool] = True
    _HAS_RESPONSES: ClassVar[bool] = False
    _CHOICES: ClassVar[tuple[str, ...]] = ()  # what the letters of a model code stand for

    random_state: Any
    _result: Result

    @abstractmethod
    def _build_model(self, columns: Columns) -> Model:
        """Check the parameters that describe the model, and return it."""

    @abstractmethod
    def _settings(self) -> Settings:
        """Check the parameters that say how to fit it."""

    def summary(self) -> Summary:
        """Describe the fitted model: its clusters, factors and regressions, and what to beware of.

        Returns
        -------
        Summary
            Prints as text, shows as HTML in notebooks, and has its ``tables`` as DataFrames.
        """
        check_is_fitted(self)
        return self._summarise(suggest_correlated=True)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_result")

    @property
    def _fit(self) -> Fit:
        return self._result.fit

    @property
    def _n_threads(self) -> int | None:
        return getattr(self, "n_threads", None)

    # Fitting

    def _fit_rows(self, X: Any, y: Any, sample_weight: Any, labels: Any, start: Any) -> Self:
        """Do what every ``fit`` does. If it fails, the estimator is as it was before."""
        settings, rng = self._settings(), check.check_random_state(self.random_state)
        G = getattr(self, "n_components", 1)
        with self._training(X, y, sample_weight, labels, G, start) as (source, memberships):
            model = self._build_model(source.columns)
            with self._progress(settings) as watched:
                fit = fit_model(model, source, watched, rng, memberships)
            result = Result.of(fit, source, check.feature_names_of(X))
            for warning in find_warnings(result, settings, self._HAS_CLUSTERS):
                warnings.warn(warning, stacklevel=3)
            return self._publish(result, self._labels_of(result, source))

    @contextmanager
    def _training(
        self, X: Any, y: Any, sample_weight: Any, labels: Any, n_components: int, start: Any = None
    ) -> Iterator[tuple[Source, Any]]:
        """Check the training rows, and yield a source of them and any starting memberships."""
        rows, memberships = check_training_rows(
            X, self._responses(y), sample_weight, self._check_labels(labels), n_components, start
        )
        with prepare(rows, n_components, self._n_threads, self._HAS_CLUSTERS) as source:
            yield source, memberships

    def _responses(self, y: Any) -> Any:
        """Require y, or ignore it if there are no responses, since a pipeline passes it anyway."""
        return check.require_y(self, y) if self._HAS_RESPONSES else None

    def _check_labels(self, labels: Any) -> Any:
        if labels is not None and not self._HAS_CLUSTERS:
            raise ValueError(f"{type(self).__name__} has one population, so it takes no labels.")
        return labels

    @contextmanager
    def _progress(self, settings: Settings) -> Iterator[Settings]:
        if getattr(self, "verbose", False):
            with tqdm(desc=f"Fitting {type(self).__name__}", unit=" steps") as bar:
                yield replace(settings, on_step=bar.update)
        else:
            yield settings

    def _labels_of(self, result: Result, source: Source) -> Any:
        """Return the training rows' components, or None if the estimator has no clusters."""
        return source.per_row(result.fit.components) if self._HAS_CLUSTERS else None

    def _publish(self, result: Result, labels: Any) -> Self:
        """Replace all the fitted attributes."""
        optional = {
            "labels_": labels,
            "feature_names_in_": result.predictor_names
            and np.array(result.predictor_names, object),
            "target_names_in_": result.response_names and np.array(result.response_names, object),
        }
        self.__dict__.update(self._attributes_of(result.fit) | optional)
        for name in [name for name, value in optional.items() if value is None]:
            delattr(self, name)
        self._result, self.n_features_in_ = result, result.fit.columns.n_features
        self._remember_parameters()
        return self

    def _attributes_of(self, fit: Fit) -> dict[str, Any]:
        """Return the fitted attributes that need no data."""
        return attributes_of(fit)

    # New rows

    @contextmanager
    def _reading(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        labels: Any = None,
        lazy: bool = True,
    ) -> Iterator[Source]:
        """Check new rows against the fitted columns, and yield a source of them."""
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        if y is not None and not self._HAS_RESPONSES:
            raise ValueError(f"{type(self).__name__} has no responses, so it takes no y here.")
        result, columns = self._result, self._result.fit.columns
        G = result.fit.model.n_components
        rows = check_rows(X, y, sample_weight, self._check_labels(labels), G, lazy)
        check.check_same_predictors(self, X, rows, columns.predictor_names)
        check.check_same_responses(rows, columns.n_responses, result.response_names)
        with Workers(self._n_threads) as workers:
            yield open_source(rows, columns, workers)

    def _criteria(self, X: Any, y: Any, sample_weight: Any, labels: Any) -> dict[str, float]:
        y = check.require_y(self, y) if self._HAS_RESPONSES else y
        with self._reading(X, y, sample_weight, labels, lazy=False) as source:
            return criteria(self._fit, source)

    # Summaries and files

    def _summarise(self, suggest_correlated: bool) -> Summary:
        given = self._fitted_parameters
        arguments = ", ".join(f"{name}={given[name]!r}" for name in _IN_TITLES if name in given)
        title = f"{type(self).__name__}({arguments})"
        return summarise(title, self._result, self._HAS_CLUSTERS, suggest_correlated)

    def _write(self) -> Contents:
        header = {"estimator": self._encode_as_fitted(), "search": None}
        arrays = {"fit/labels": np.asarray(self.labels_)} if self._HAS_CLUSTERS else {}
        return Contents(header, arrays) | write_result(self._result)

    def _read(self, archive: Archive) -> Self:
        """Take the fit that a file holds for an estimator with these parameters."""
        self._settings()
        result, labels = read_result(archive, self._build_model, self._HAS_RESPONSES), None
        if self._HAS_CLUSTERS:
            labels = archive.indices(
                "fit/labels", None, within=range(result.fit.model.n_components)
            )
        return self._publish(result, labels)
