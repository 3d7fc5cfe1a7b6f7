"""A report of how this installation runs."""

import platform
from importlib.metadata import version

from .._core import LEVEL, LEVELS
from .threads import default_thread_count


def show_config() -> None:
    """Print the build of the kernels in use, the default thread count and the versions.

    The kernels are built for several instruction levels, and the best that the processor runs is
    chosen at import. Set the environment variable ``MCWDFA_SIMD`` to force another.
    """
    print(f"mcwdfa {version('mcwdfa')}")
    print(f"kernels: {LEVEL} (this processor runs {', '.join(LEVELS)})")
    print(f"threads: {default_thread_count()}")
    print(f"python {platform.python_version()} on {platform.system()} {platform.machine()}")
    print(", ".join(f"{name} {version(name)}" for name in ("numpy", "scipy", "scikit-learn")))
