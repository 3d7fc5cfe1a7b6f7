"""Load the build of the compiled kernels that suits this processor."""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

try:
    from .cpu import supported_levels
except ModuleNotFoundError as error:
    raise ImportError(
        f"mcwdfa was imported from {Path(__file__).parents[1]}, which holds its sources but not "
        "its compiled kernels. Install it with `pip install .`, then start Python from another "
        "directory or with `python -P`; run the tests with `pytest`, not `python -m pytest`."
    ) from error

LEVELS = supported_levels()
LEVEL = os.environ.get("MCWDFA_SIMD") or LEVELS[-1]
if LEVEL not in LEVELS:
    raise ImportError(f"MCWDFA_SIMD is {LEVEL!r}, but this processor runs only {LEVELS}.")

if TYPE_CHECKING:
    from . import kernels
else:
    kernels = import_module(f"{__name__}.kernels_{LEVEL}")

__all__ = ["LEVEL", "LEVELS", "kernels"]
