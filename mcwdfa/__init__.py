"""Multivariate cluster-weighted disjoint factor analyzers."""

from importlib.metadata import version

# The kernels come first, so that a checkout without them is reported before anything else.
from . import _core, datasets  # noqa: F401
from ._bootstrap import BootstrapResult, bootstrap
from ._config import show_config
from ._cwfa import CWFA
from ._cwm import CWM
from ._dfa import DisjointFactorAnalysis
from ._mcwdfa import MCWDFA
from ._search import ModelSearch
from ._storage import load
from ._warnings import CollapseWarning, CorrelatedFactorsWarning, GridEdgeWarning

__version__ = version("mcwdfa")
__all__ = [
    "CWFA",
    "CWM",
    "MCWDFA",
    "BootstrapResult",
    "CollapseWarning",
    "CorrelatedFactorsWarning",
    "DisjointFactorAnalysis",
    "GridEdgeWarning",
    "ModelSearch",
    "bootstrap",
    "datasets",
    "load",
    "show_config",
]
