"""Print how often 95% bootstrap intervals cover the true parameters, as a Markdown table."""

import argparse
import time

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import confusion_matrix
from suite import workloads

from mcwdfa import MCWDFA, bootstrap
from mcwdfa.datasets import make_mcwdfa

ATTRIBUTES = ("coef_", "intercept_", "weights_", "means_", "uniquenesses_", "noise_covariances_")


def measure(shape, alpha, seed, n_jobs):
    """One data set's coverage of each attribute, slopes' width, failures and seconds."""
    X, Y, truth = make_mcwdfa(*shape, separation=np.sqrt(2), random_state=seed)
    model = MCWDFA(*shape[3:], alpha=alpha, random_state=0).fit(X, Y)
    began = time.perf_counter()
    result = bootstrap(model, X, Y, random_state=seed, n_jobs=n_jobs)
    seconds = time.perf_counter() - began
    order = linear_sum_assignment(confusion_matrix(model.labels_, truth.labels_), maximize=True)[1]
    true = {name: truth[name][order] for name in ATTRIBUTES}
    coverages = [
        np.mean((result.lower[name] <= true[name]) & (true[name] <= result.upper[name]))
        for name in ATTRIBUTES
    ]
    width = np.mean(result.upper["coef_"] - result.lower["coef_"])
    return *coverages, width, result.n_failed, seconds


def row(shape, alpha, n_sets, n_jobs):
    table = np.array([measure(shape, alpha, seed, n_jobs) for seed in range(n_sets)])
    *coverages, widths, failures, seconds = table.T
    cells = [f"{100 * c.mean():.1f} ± {100 * c.std(ddof=1) / n_sets**0.5:.1f}%" for c in coverages]
    cells += [f"{widths.mean():.3f}", f"{failures.sum():.0f}", f"{np.median(seconds):.2f} s"]
    return f"| `{alpha!r}` | {' | '.join(cells)} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="small", choices=workloads.SHAPES)
    parser.add_argument("--data-sets", type=int, default=40)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    names = [f"`{name}`" for name in ("alpha", *ATTRIBUTES)] + ["Slopes' width", "Failed", "A call"]
    print(f"| {' | '.join(names)} |\n{'|---' * len(names)}|")
    for alpha in (0, "auto"):
        shape = workloads.SHAPES[arguments.workload]
        print(row(shape, alpha, arguments.data_sets, arguments.jobs), flush=True)
