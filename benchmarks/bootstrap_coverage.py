"""Print how often 95% bootstrap intervals cover the true parameters, as a Markdown table."""

import argparse

import numpy as np
import tables
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import confusion_matrix
from suite import workloads

from mcwdfa import MCWDFA, bootstrap
from mcwdfa.datasets import make_mcwdfa

ATTRIBUTES = ("coef_", "intercept_", "weights_", "means_", "uniquenesses_", "noise_covariances_")
SLOPES = {
    "differ": lambda coef: coef,
    "differ a little": lambda coef: coef[0] + 0.15 * coef,
    "shared": lambda coef: coef[0] + 0 * coef,
    "all 0": np.zeros_like,
}


def draw(shape, slopes, seed):
    X, Y, truth = make_mcwdfa(*shape, separation=workloads.SEPARATION, random_state=seed)
    coef = SLOPES[slopes](truth.coef_)
    Y += np.matvec((coef - truth.coef_)[truth.labels_], X)
    truth.coef_ = coef
    return X, Y, truth


def measure(shape, slopes, alpha, seed):
    """One data set's coverage of each attribute, its slopes' width, and its failures."""
    X, Y, truth = draw(shape, slopes, seed)
    model = MCWDFA(*shape[3:], alpha=alpha, random_state=0).fit(X, Y)
    result = bootstrap(model, X, Y, random_state=seed)
    order = linear_sum_assignment(confusion_matrix(model.labels_, truth.labels_), maximize=True)[1]
    true = {name: truth[name][order] for name in ATTRIBUTES}
    coverages = [
        np.mean((result.lower[name] <= true[name]) & (true[name] <= result.upper[name]))
        for name in ATTRIBUTES
    ]
    return *coverages, np.mean(result.upper["coef_"] - result.lower["coef_"]), result.n_failed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="small", choices=workloads.SHAPES)
    parser.add_argument("--data-sets", type=int, default=40)
    arguments = parser.parse_args()
    shape, n_sets = workloads.SHAPES[arguments.workload], arguments.data_sets
    names = [f"`{name}`" for name in ("alpha", *ATTRIBUTES)]
    tables.print_header("True slopes", *names, "Slopes' width", "Failed")
    for slopes, alpha in [*((slopes, "auto") for slopes in SLOPES), ("differ", 0)]:
        table = tables.run(measure, [(shape, slopes, alpha, seed) for seed in range(n_sets)])
        *coverages, widths, failures = np.transpose(table)
        cells = [
            f"{100 * c.mean():.1f} ± {100 * c.std(ddof=1) / n_sets**0.5:.1f}%" for c in coverages
        ]
        tables.print_row(
            slopes, f"`{alpha!r}`", *cells, f"{widths.mean():.3f}", f"{failures.sum():.0f}"
        )
