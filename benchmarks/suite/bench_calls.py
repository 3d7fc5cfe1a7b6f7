"""asv: the time of every public call, alone and over its peer's."""

import inspect
import re
from functools import cache

from sklearn.base import BaseEstimator

import mcwdfa

from . import ratios
from .calls import CALLS
from .case import Case
from .workloads import SMOKE, TIMED, draw

WORKLOADS = ["small"] if SMOKE else list(TIMED)
timeout = 600


@cache  # asv repeats the setup before every sample
def prepared(name, workload):
    return CALLS[name].prepare(Case(draw(workload)))


def skip_if_costly(name, workload):
    if CALLS[name].costly and workload in ("tall", "wide"):
        raise NotImplementedError  # how asv is told to skip


class Alone:
    params = [list(CALLS), WORKLOADS]
    param_names = ["call", "workload"]
    repeat = 2, 1000, 1.0  # a sample is one call, so quick calls need many

    def setup(self, name, workload):
        skip_if_costly(name, workload)
        self.call = prepared(name, workload)

    def time_call(self, name, workload):
        self.call()


class AgainstPeer:
    params = [[name for name, call in CALLS.items() if call.peer], WORKLOADS]
    param_names = ["call", "workload"]
    unit = "ratio"

    def setup(self, name, workload):
        skip_if_costly(name, workload)

    def track_call(self, name, workload):
        return ratios.call(name, workload)


def public_names(module, prefix=""):
    """Every public function, method and property, but for scikit-learn's handling of settings."""
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from public_names(value, f"{prefix}{name}.")
        elif not inspect.isclass(value):
            yield prefix + name
        elif not issubclass(value, Warning):
            for member in set(dir(value)) - set(dir(BaseEstimator)):
                if not re.fullmatch(r"_.*|set_\w+_request", member):
                    yield f"{prefix}{name}.{member}"


def track_public_names_left_out():
    public = {*public_names(mcwdfa), *public_names(mcwdfa.plot, "plot.")}
    timed = {name.partition(",")[0] for name in CALLS}
    timed |= {f"ModelSearch.{name.partition('.')[2]}" for name in timed}  # it calls its winner's
    if missing := public - timed:
        raise AssertionError(f"Add to suite/calls.py: {', '.join(sorted(missing))}")
    return 0
