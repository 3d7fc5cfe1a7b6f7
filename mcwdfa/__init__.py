"""Multivariate cluster-weighted disjoint factor analyzers."""

from importlib import import_module
from importlib.metadata import version
from types import ModuleType

# The kernels come first, so that a checkout without them is reported before anything else.
from . import _core, datasets  # noqa: F401
from ._bootstrap.bootstrap import bootstrap
from ._bootstrap.result import BootstrapResult
from ._estimators.cwfa import CWFA
from ._estimators.cwm import CWM
from ._estimators.dfa import DisjointFactorAnalysis
from ._estimators.disjoint_mixture import DisjointMixture
from ._estimators.loading import load
from ._estimators.mcwdfa import MCWDFA
from ._estimators.search import ModelSearch
from ._results.summary.report import Summary
from ._results.warnings import CollapseWarning, CorrelatedFactorsWarning, GridEdgeWarning
from ._support.config import show_config

__version__ = version("mcwdfa")
__all__ = [
    "CWFA",
    "CWM",
    "MCWDFA",
    "BootstrapResult",
    "CollapseWarning",
    "CorrelatedFactorsWarning",
    "DisjointFactorAnalysis",
    "DisjointMixture",
    "GridEdgeWarning",
    "ModelSearch",
    "Summary",
    "bootstrap",
    "datasets",
    "load",
    "show_config",
]


def __getattr__(name: str) -> ModuleType:
    """Import ``mcwdfa.plot`` on first use, since matplotlib is optional."""
    if name != "plot":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.plot")
