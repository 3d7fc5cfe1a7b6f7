"""Saving fitted estimators to files, without pickle. See ``docs/files.md``."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Set
from importlib.metadata import version
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from .._support.archive import Contents, write_archive

_GENERATORS = (
    np.random.Generator,
    np.random.RandomState,
    np.random.BitGenerator,
    np.random.SeedSequence,
)


class Saveable(BaseEstimator, ABC):
    """An estimator that remembers the parameters that it was fitted with, and can be saved."""

    _fitted_parameters: dict[str, Any]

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
        check_is_fitted(self)
        contents = Contents({"written_by": f"mcwdfa {version('mcwdfa')}"}) | self._write()
        write_archive(path, contents.header, contents.arrays)

    @abstractmethod
    def _write(self) -> Contents:
        """Return all that the file holds."""

    def _remember_parameters(self) -> None:
        """Keep a copy of them, which ``set_params`` will leave alone."""
        given = self.get_params(deep=False)
        self._fitted_parameters = {name: clone(given[name], safe=False) for name in given}

    def _encode_as_fitted(self) -> Any:
        return encode(type(self)(**self._fitted_parameters))


def encode(value: Any) -> Any:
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
            return [encode(item) for item in value]
        case tuple():
            return {"tuple": encode(list(value))}
        case Set():
            return encode(sorted(value))  # as a search reads it
        case range():
            return {"range": [value.start, value.stop, value.step]}
        case Saveable() if type(value).__module__.startswith(f"{__package__}."):  # not a subclass
            parameters = value.get_params(deep=False)
            return {
                "class": type(value).__name__,
                "parameters": {name: encode(each) for name, each in parameters.items()},
            }
    if isinstance(value, _GENERATORS):
        return None  # the fit has drawn from it, so its state could not repeat the fit anyway
    if hasattr(value, "__array__"):
        return {"array": encode(np.asarray(value).tolist())}
    raise TypeError(f"A model file cannot hold a {type(value).__name__}. Use pickle for it.")


def decode(data: Any, classes: Mapping[str, type]) -> Any:
    """Undo `encode`, for estimators of the named classes."""
    match data:
        case list():
            return [decode(item, classes) for item in data]
        case {"tuple": list(items)}:
            return tuple(decode(items, classes))
        case {"range": [int(start), int(stop), int(step)]}:
            return range(start, stop, step)
        case {"array": items}:
            return np.array(items)
        case {"class": str(name), "parameters": dict(parameters)} if name in classes:
            values = {key: decode(each, classes) for key, each in parameters.items()}
            return classes[name](**values)
        case dict():
            raise ValueError(f"its header holds an unknown estimator or value: {data!s:.80}")
    return data
