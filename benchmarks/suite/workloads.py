"""The benchmarks' data, and the measurements that they share."""

import time
import warnings
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.decomposition import FactorAnalysis
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from mcwdfa import CWFA, CWM, MCWDFA, DisjointFactorAnalysis, ModelSearch
from mcwdfa.datasets import make_mcwdfa

# rows, predictors, responses, components, factors
SHAPES = {
    "small": (600, 15, 3, 3, 3),
    "mid": (2_000, 100, 8, 4, 8),
    "thin": (600, 60, 3, 3, 6),
    "many-factors": (4_000, 120, 2, 3, 20),
    "many-clusters": (6_000, 24, 2, 10, 4),
    "tall": (500_000, 50, 3, 5, 5),
    "wide": (20_000, 1_000, 3, 3, 20),
}
TIMED = ("small", "mid", "tall", "wide")


class Workload(NamedTuple):
    X: np.ndarray
    Y: np.ndarray
    labels: np.ndarray
    G: int
    Q: int

    def ours(self, **parameters):
        return MCWDFA(self.G, self.Q, **({"random_state": 0} | parameters))

    def peer(self, **parameters):
        return GaussianMixture(self.G, covariance_type="full", random_state=0, **parameters)


VARIANTS = {
    "correlated": lambda data: data.ours(correlated=True),
    "CWFA": lambda data: CWFA(data.G, data.Q, random_state=0),
    "CWM": lambda data: CWM(data.G, random_state=0),
}


@cache
def draw(name, seed=0):
    """The means are close, so that only their structure tells the components apart."""
    X, Y, truth = make_mcwdfa(*SHAPES[name], separation=np.sqrt(2), random_state=seed)
    return Workload(X, Y, truth.labels_, *SHAPES[name][3:])


def best_time(call, budget=1.0):
    """The shortest of as many runs as fit in the budget, in seconds."""
    time.sleep(0.15)  # lets the other side's BLAS threads stop spinning
    times = []
    while sum(times) < budget or (len(times) == 1 and times[0] < 3):  # one may be a cold start
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    return min(times)


def iteration_time(fit, budget=1.0):
    """The time of 6 iterations less that of 1, over 5. `fit` takes their number."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return (best_time(lambda: fit(6), budget) - best_time(lambda: fit(1), budget)) / 5


def rough_start(data):
    """The true components, with a third of them shuffled.

    We skip rows whose responsibilities have settled, so the truth itself would flatter us.
    """
    rng = np.random.default_rng(0)
    shuffled = rng.integers(data.G, size=len(data.X))
    return np.where(rng.random(len(data.X)) < 1 / 3, shuffled, data.labels)


def our_iteration_time(data, estimator):
    ours, start = estimator.set_params(tol=0), rough_start(data)
    return iteration_time(lambda k: ours.set_params(max_iter=k).fit(data.X, data.Y, start=start))


def iteration_times(data, estimator=None):
    """Ours and the peer's, from the same start."""
    start = rough_start(data)
    joint = np.hstack([data.X, data.Y])
    groups = [joint[start == g] for g in range(data.G)]
    peer = data.peer(
        tol=0,
        weights_init=np.bincount(start) / len(start),
        means_init=[group.mean(axis=0) for group in groups],
        precisions_init=[np.linalg.inv(np.cov(group.T)) for group in groups],
    )
    return (
        our_iteration_time(data, estimator or data.ours()),
        iteration_time(lambda k: peer.set_params(max_iter=k).fit(joint)),
    )


def fit_times(data, ours, peer):
    """Each side's whole default fit, which leaves both fitted."""
    joint = np.hstack([data.X, data.Y])
    return best_time(lambda: ours.fit(data.X, data.Y)), best_time(lambda: peer.fit(joint))


def membership_times(data, ours, peer):
    joint = np.hstack([data.X, data.Y])
    return (
        best_time(lambda: ours.responsibilities(data.X, data.Y)),
        best_time(lambda: peer.predict_proba(joint)),
    )


def ratio(numerator, denominator):
    return best_time(numerator) / best_time(denominator)


def search_cell_against_fit():
    """The mean time of a cell of a 512-cell search on `small`, over the peer's whole fit."""
    data, grid = draw("small"), {"n_components": range(1, 5), "n_factors": range(1, 5)}
    search, joint = ModelSearch(data.ours(), correlated=False, **grid), np.hstack(data[:2])
    return ratio(lambda: search.fit(data.X, data.Y), lambda: data.peer().fit(joint)) / 512


def factor_analysis_speedup():
    X = make_mcwdfa(1000, 120, 1, 1, 10, random_state=0)[0]
    ours = DisjointFactorAnalysis(10, random_state=0)
    return ratio(lambda: FactorAnalysis(10).fit(X), lambda: ours.fit(X))


def one_row_against_peer(name):
    data = draw(name)
    joint = np.hstack(data[:2])
    ours, peer = data.ours().fit(data.X, data.Y), data.peer().fit(joint)
    return ratio(lambda: ours.predict(data.X[:1]), lambda: peer.predict_proba(joint[:1]))


INPUTS = {
    "column-major": lambda X, Y: (np.asfortranarray(X), np.asfortranarray(Y)),
    "float32": lambda X, Y: (X.astype("f"), Y.astype("f")),
    "DataFrame": lambda X, Y: (pd.DataFrame(X), pd.DataFrame(Y)),
    "weighted": lambda X, Y: (X, Y, np.resize([1.0, 2.0], len(X))),
}


def input_against_row_major(name, kind):
    data = draw(name)
    other = INPUTS[kind](data.X, data.Y)
    return ratio(lambda: data.ours().fit(*other), lambda: data.ours().fit(data.X, data.Y))


def two_threads_speedup(name):
    data = draw(name)
    one, two = (data.ours(n_threads=count) for count in (1, 2))
    return ratio(lambda: one.fit(data.X, data.Y), lambda: two.fit(data.X, data.Y))


def all_rows_against_a_tenth(name):
    data = draw(name)
    tenth = len(data.X) // 10
    return ratio(
        lambda: data.ours().fit(data.X, data.Y),
        lambda: data.ours().fit(data.X[:tenth], data.Y[:tenth]),
    )
