"""Measuring time and memory."""

import ctypes
import time
import warnings
from pathlib import Path

from sklearn.exceptions import ConvergenceWarning

from .workloads import SMOKE


def seconds(call):
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def rest():
    """Let the other side's BLAS threads stop spinning."""
    time.sleep(0.15)


def shortest(call, budget):
    """The shortest of as many runs as fit in the budget, in seconds."""
    deadline, best = time.perf_counter() + budget, seconds(call)
    if best < 3 * budget:  # the first may be a cold start, so only a long run stands alone
        best = min(best, seconds(call))
    while time.perf_counter() < deadline:
        best = min(best, seconds(call))
    return best


def best_time(call, budget=1.0):
    if SMOKE:
        return seconds(call)
    rest()
    return shortest(call, budget)


def iteration_time(fit, budget=1.0):
    """The time of 6 iterations less that of 1, over 5. `fit` takes their number."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return (best_time(lambda: fit(6), budget) - best_time(lambda: fit(1), budget)) / 5


def memory(field):
    """One of Linux's counts of this process's bytes."""
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(1024 * int(line.split()[1]) for line in lines if line.startswith(field))


def forget_peak():
    """Keep the making of the data from hiding a later peak. Needs Linux and glibc."""
    ctypes.CDLL(None).malloc_trim(0)  # or freed memory would be reused unseen
    Path("/proc/self/clear_refs").write_text("5")


def extra_memory(call):
    """How many bytes a call adds to the resident memory, at its peak."""
    forget_peak()
    before = memory("VmRSS")
    call()
    return memory("VmHWM") - before
