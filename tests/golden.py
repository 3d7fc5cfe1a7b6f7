"""Default fits whose results are stored, so that no change to them goes unnoticed.

Run this file to store them anew, after a change that is meant to alter results.
"""

from pathlib import Path

import numpy as np

from mcwdfa import CWFA, CWM, MCWDFA, DisjointFactorAnalysis, ModelSearch
from mcwdfa.datasets import make_mcwdfa

FILE = Path(__file__).parent / "data" / "golden.npz"
N_NEW_ROWS = 4

# Each case is an estimator, and the name of its data.
CASES = {
    "MCWDFA": (MCWDFA(3, 2, random_state=0), "plain"),
    "MCWDFA, correlated": (MCWDFA(3, 2, correlated=True, random_state=0), "plain"),
    "MCWDFA, constrained": (MCWDFA(3, 2, model="CCUCU", random_state=0), "plain"),
    "MCWDFA, published": (MCWDFA(3, 2, alpha=0, random_state=0), "plain"),
    "MCWDFA, one cluster": (MCWDFA(1, 2, random_state=0), "plain"),
    "MCWDFA, awkward": (MCWDFA(3, 2, random_state=0), "awkward"),
    "CWFA": (CWFA(3, 2, random_state=0), "plain"),
    "CWFA, awkward": (CWFA(3, 2, random_state=0), "awkward"),
    "CWM": (CWM(3, random_state=0), "plain"),
    "CWM, awkward": (CWM(3, random_state=0), "awkward"),
    "DisjointFactorAnalysis": (DisjointFactorAnalysis(2, random_state=0), "plain"),
    "ModelSearch": (ModelSearch(MCWDFA(random_state=0), n_factors=(1, 2, 3)), "plain"),
}


def draw_inputs():
    """They are stored too, since another LAPACK could draw others."""
    X, Y, truth = make_mcwdfa(300, 8, 2, 3, 2, separation=5, random_state=0)
    rng = np.random.default_rng(0)
    # Other units, a count, a constant and a repeat; a nearly exact response, and pure noise.
    odd_X = np.c_[X * np.logspace(-2, 3, 8), rng.poisson(0.4, 300), np.ones(300), 7 - 2 * X[:, 0]]
    exact = np.vecdot(X, truth.coef_[truth.labels_, 0]) + 0.05 * rng.normal(size=300)
    return {
        "plain/X": X,
        "plain/y": Y,
        "awkward/X": odd_X,
        "awkward/y": np.c_[Y[:, 1], 100 * exact, rng.normal(size=300)],
        "awkward/sample_weight": rng.integers(3, size=300),
        "awkward/labels": np.where(rng.random(300) < 0.1, truth.labels_, -1),
    }


def under(prefix, arrays):
    return {key.split("/")[1]: arrays[key] for key in arrays if key.startswith(f"{prefix}/")}


def results(name, inputs):
    """Fit a case, and return its numeric attributes and its answers for a few rows."""
    estimator, data = CASES[name]
    arguments = under(data, inputs)
    X, y = arguments["X"], arguments["y"]
    new = X[:N_NEW_ROWS]
    model = estimator.fit(**arguments)
    model = getattr(model, "best_estimator_", model)
    # The path to an optimum is not a result.
    names = {name for name in dir(model) if name[0] != "_" == name[-1]} - {"history_", "n_iter_"}
    found = {name: getattr(model, name) for name in names}
    found["score_samples"] = model.score_samples(new)
    if isinstance(model, DisjointFactorAnalysis):
        return found | {"transform": model.transform(new), "bic": model.bic(X)}
    return found | {
        "predict": model.predict(new, return_std=True),
        "predict_interval": model.predict_interval(new),
        "responsibilities": model.responsibilities(new, y[:N_NEW_ROWS]),
        "criteria": [model.bic(X, y), model.icl(X, y), model.aic(X, y)],
    }


if __name__ == "__main__":
    arrays = draw_inputs()
    for case in CASES:
        arrays |= {f"{case}/{key}": value for key, value in sorted(results(case, arrays).items())}
    np.savez_compressed(FILE, **arrays)
