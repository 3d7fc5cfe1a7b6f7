"""Saving fitted estimators to files, and loading them, without pickle. See ``docs/files.md``."""

import os
from collections.abc import Set
from importlib.metadata import version
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_regressor

from .._results.attributes import fitted_estimator, parameters_of
from .._results.stored_fit import describe_fit, read_fit
from .._support.archive import Archive, entry, write_archive

_GENERATORS = (
    np.random.Generator,
    np.random.RandomState,
    np.random.BitGenerator,
    np.random.SeedSequence,
)


class SaveMixin:
    """Gives an estimator its ``save`` method."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to a file that `mcwdfa.load` opens, in this or any later release.

        Parameters
        ----------
        path : str or path-like
            The file; no suffix is added. An existing one is replaced, unless saving fails.

        Notes
        -----
        A `random_state` that is a generator, and not a seed, is stored as None.
        """
        estimator = fitted_estimator(self)
        header, arrays = _describe_estimator(estimator)
        if estimator is not self:
            header["search"], columns = _describe_search(self)
            arrays |= columns
        write_archive(path, {"written_by": f"mcwdfa {version('mcwdfa')}", **header}, arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file that an estimator's ``save`` wrote. No code in it is ever run.

    Parameters
    ----------
    path : str or path-like
        The file.

    Returns
    -------
    MCWDFA, CWFA, CWM, DisjointFactorAnalysis or ModelSearch
        The fitted estimator.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, not a model file, or of a newer format.
    """
    path = os.fspath(path)
    with open(path, "rb") as file:
        try:
            archive = Archive(file)
            estimator = _read_estimator(archive)
            is_search = entry(archive.header, "search", dict, type(None)) is not None
            return _read_search(archive, estimator) if is_search else estimator
        except ValueError as error:
            raise ValueError(f"Cannot load {path}: {error}") from error
        except MemoryError:  # the machine's fault, not the file's
            raise
        except Exception as error:  # the ZIP, JSON and NumPy parsers each fail in many ways
            raise ValueError(f"Cannot load {path}: it is damaged ({error!r}).") from error


def _public_classes() -> dict[str, Any]:
    # Imported late, because the estimators inherit from this module.
    from .. import CWFA, CWM, MCWDFA, DisjointFactorAnalysis, ModelSearch

    return {
        "MCWDFA": MCWDFA,
        "CWFA": CWFA,
        "CWM": CWM,
        "DisjointFactorAnalysis": DisjointFactorAnalysis,
        "ModelSearch": ModelSearch,
    }


def _describe_estimator(estimator: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    header: dict[str, Any] = {"estimator": _encode(_as_fitted(estimator)), "search": None}
    header["fit"], arrays = describe_fit(estimator._fit)
    for key, attribute in (("features", "feature_names_in_"), ("targets", "target_names_in_")):
        names = getattr(estimator, attribute, None)
        header[key] = None if names is None else names.tolist()
    if is_regressor(estimator):
        header["y_is_1d"], arrays["fit/labels"] = estimator._y_is_1d, np.asarray(estimator.labels_)
    return header, arrays


def _as_fitted(estimator: Any) -> Any:
    """Return an unfitted estimator with the parameters that this one had when it was fitted."""
    return type(estimator)(**estimator._fitted_parameters)


def _read_estimator(archive: Archive) -> Any:
    header = archive.header
    estimator = _decode(entry(header, "estimator", dict))
    estimator._settings()
    estimator._fitted_parameters = parameters_of(estimator)
    fit = read_fit(archive, estimator._build_model, is_regressor(estimator))
    estimator.n_features_in_ = len(fit.columns.predictor_means)
    for key, attribute, count in (
        ("features", "feature_names_in_", estimator.n_features_in_),
        ("targets", "target_names_in_", len(fit.columns.noise_floors)),
    ):
        if (names := entry(header, key, list, type(None))) is not None:
            if len(names) != count or not all(isinstance(name, str) for name in names):
                raise ValueError(f"{key!r} in its header is not a list of {count} names.")
            setattr(estimator, attribute, np.array(names, dtype=object))
    if is_regressor(estimator):
        estimator._y_is_1d = entry(header, "y_is_1d", bool)
        if estimator._y_is_1d and len(fit.columns.noise_floors) != 1:
            raise ValueError("'y_is_1d' in its header contradicts the number of responses.")
        components = range(fit.model.n_components)
        estimator.labels_ = archive.indices("fit/labels", None, within=components)
    return estimator._publish_fit(fit)


def _describe_search(search: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    # The column of an axis that the estimator lacks is all None, which is no array to store.
    stored = {name: column for name, column in search.results_.items() if column.dtype != object}
    header = {
        "estimator": _encode(_as_fitted(search)),
        "best_params": {name: _encode(value) for name, value in search.best_params_.items()},
        "best_index": int(search.best_index_),
        "on_edge": list(search.on_edge_),
        "results": {name: name in stored for name in search.results_},
    }
    return header, {f"results/{name}": column for name, column in stored.items()}


def _read_search(archive: Archive, winner: Any) -> Any:
    header = archive.header["search"]
    search = _decode(entry(header, "estimator", dict))
    if type(search) is not _public_classes()["ModelSearch"] or not is_regressor(winner):
        raise ValueError("its search is not a ModelSearch over a regressor.")
    n_cells = len(archive.array("results/status", (None,), "U"))
    search.results_ = {
        name: archive.array(f"results/{name}", (n_cells,), "biufU")
        if stored
        else np.full(n_cells, None)
        for name, stored in entry(header, "results", dict).items()
    }
    search.best_index_ = entry(header, "best_index", int)
    if not 0 <= search.best_index_ < n_cells:
        raise ValueError(f"'best_index' in its header is not one of the {n_cells} cells.")
    search.best_params_ = entry(header, "best_params", dict)
    search.best_estimator_, search.on_edge_ = winner, entry(header, "on_edge", list)
    search._fitted_parameters = parameters_of(search)
    return search


def _encode(value: Any) -> Any:
    """Return an unfitted estimator, or the value of one of its parameters, as JSON data."""
    match value:
        case None | str():
            return value
        case bool() | np.bool_():
            return bool(value)
        case Integral():
            return int(value)
        case Real():
            return float(value)
        case list():
            return [_encode(item) for item in value]
        case tuple():
            return {"tuple": _encode(list(value))}
        case Set():
            return _encode(sorted(value))  # as a search reads it
        case range():
            return {"range": [value.start, value.stop, value.step]}
        case BaseEstimator() if type(value) in _public_classes().values():
            parameters = value.get_params(deep=False)
            return {
                "class": type(value).__name__,
                "parameters": {name: _encode(each) for name, each in parameters.items()},
            }
    if isinstance(value, _GENERATORS):
        return None  # the fit has drawn from it, so its state could not repeat the fit anyway
    if hasattr(value, "__array__"):
        return {"array": _encode(np.asarray(value).tolist())}
    raise TypeError(f"A model file cannot hold a {type(value).__name__}. Use pickle for it.")


def _decode(data: Any) -> Any:
    match data:
        case list():
            return [_decode(item) for item in data]
        case {"tuple": list(items)}:
            return tuple(_decode(items))
        case {"range": [int(start), int(stop), int(step)]}:
            return range(start, stop, step)
        case {"array": items}:
            return np.array(items)
        case {"class": str(name), "parameters": dict(parameters)} if name in _public_classes():
            values = {key: _decode(each) for key, each in parameters.items()}
            return _public_classes()[name](**values)
        case dict():
            raise ValueError(f"its header holds an unknown estimator or value: {data!s:.80}")
    return data
