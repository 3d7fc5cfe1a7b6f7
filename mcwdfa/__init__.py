"""Multivariate cluster-weighted disjoint factor analyzers."""

from importlib.metadata import version

# The kernels come first, so that a checkout without them is reported before anything else.
from . import _core, datasets  # noqa: F401
from ._base import CollapseWarning
from ._config import show_config
from ._mcwdfa import MCWDFA

__version__ = version("mcwdfa")
__all__ = ["MCWDFA", "CollapseWarning", "datasets", "show_config"]
