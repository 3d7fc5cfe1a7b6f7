"""Opening model files, without pickle. See ``docs/files.md``."""

import os
from typing import Any

from .._support.archive import Archive, entry
from .base import Estimator
from .cwfa import CWFA
from .cwm import CWM
from .dfa import DisjointFactorAnalysis
from .disjoint_mixture import DisjointMixture
from .mcwdfa import MCWDFA
from .saving import decode
from .search import ModelSearch

_CLASSES = {
    each.__name__: each
    for each in (MCWDFA, CWFA, CWM, DisjointMixture, DisjointFactorAnalysis, ModelSearch)
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file that an estimator's ``save`` wrote. No code in it is ever run.

    Parameters
    ----------
    path : str or path-like
        The file.

    Returns
    -------
    estimator or ModelSearch
        The fitted estimator.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, not a model file, or of a newer format.
    """
    path = os.fspath(path)
    with open(path, "rb") as file:
        try:
            return _read(Archive(file))
        except ValueError as error:
            raise ValueError(f"Cannot load {path}: {error}") from error
        except MemoryError:  # the machine's fault, not the file's
            raise
        except Exception as error:  # the ZIP, JSON and NumPy parsers each fail in many ways
            raise ValueError(f"Cannot load {path}: it is damaged ({error!r}).") from error


def _read(archive: Archive) -> Estimator | ModelSearch:
    estimator = decode(entry(archive.header, "estimator", dict), _CLASSES)
    if not isinstance(estimator, Estimator):
        raise ValueError("its header names no estimator of one model.")
    estimator._read(archive)
    if (header := entry(archive.header, "search", dict, type(None))) is None:
        return estimator
    search = decode(entry(header, "estimator", dict), _CLASSES)
    if not isinstance(search, ModelSearch):
        raise ValueError("its search is not a ModelSearch.")
    return search._read(archive, estimator)
