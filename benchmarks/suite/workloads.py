"""The benchmarks' data, and the estimators that are fitted to them."""

import os
import tempfile
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from sklearn.decomposition import FactorAnalysis
from sklearn.mixture import GaussianMixture

from mcwdfa import CWFA, CWM, MCWDFA, DisjointFactorAnalysis, DisjointMixture, ModelSearch
from mcwdfa.datasets import make_mcwdfa

# Shows only that the suite runs: the data are tiny, and nothing is repeated.
SMOKE = os.environ.get("MCWDFA_BENCH_SMOKE") == "1"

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
# The means are close, so that only their structure tells the components apart.
SEPARATION = np.sqrt(2)


class Workload(NamedTuple):
    X: np.ndarray
    Y: np.ndarray
    labels: np.ndarray | None
    G: int
    Q: int

    def ours(self, **parameters):
        return self.estimator("MCWDFA", **parameters)

    def estimator(self, name, **parameters):
        return ESTIMATORS[name](self.G, self.Q).set_params(**parameters)


ESTIMATORS = {
    "MCWDFA": lambda G, Q: MCWDFA(G, Q, random_state=0),
    "CWFA": lambda G, Q: CWFA(G, Q, random_state=0),
    "CWM": lambda G, Q: CWM(G, random_state=0),
    "DisjointFactorAnalysis": lambda G, Q: DisjointFactorAnalysis(Q, random_state=0),
    "DisjointMixture": lambda G, Q: DisjointMixture(G, Q, random_state=0),
    "ModelSearch": lambda G, Q: ModelSearch(
        MCWDFA(random_state=0), n_components=(G, G + 1), n_factors=Q, correlated=False
    ),
    "GaussianMixture": lambda G, Q: GaussianMixture(G, covariance_type="full", random_state=0),
    "FactorAnalysis": lambda G, Q: FactorAnalysis(Q),
}


def plant(shape, separation=SEPARATION, seed=0):
    X, Y, truth = make_mcwdfa(*shape, separation=separation, random_state=seed)
    return Workload(X, Y, truth.labels_, *shape[3:])


@cache
def draw(name):
    return plant(SHAPES["small" if SMOKE else name])


def rough_start(data):
    """The true components, with a third of them shuffled.

    We skip rows whose responsibilities have settled, so the truth itself would flatter us.
    """
    rng = np.random.default_rng(0)
    shuffled = rng.integers(data.G, size=len(data.X))
    return np.where(rng.random(len(data.X)) < 1 / 3, shuffled, data.labels)


def memory_map(array):
    with tempfile.TemporaryFile() as file:
        array.tofile(file)
        return np.memmap(file, array.dtype, "r", shape=array.shape)


LAYOUTS = {
    "row-major": np.ascontiguousarray,
    "column-major": np.asfortranarray,
    "strided": lambda array: np.repeat(array, 2, axis=1)[:, ::2],
    "float32": lambda array: array.astype(np.float32),
    "pandas": lambda array: pd.DataFrame(array).add_prefix("column_"),
    "Polars": lambda array: pl.DataFrame(np.asfortranarray(array), orient="row"),
    "memory-map": memory_map,
}
