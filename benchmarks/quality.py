"""How reliably default settings find the best optimum, stop, cover and choose, as Markdown."""

import argparse

import numpy as np
import tables
from suite import workloads

from mcwdfa import MCWDFA, ModelSearch
from mcwdfa.datasets import make_mcwdfa


def optimum_and_stopping(name, seed):
    data = workloads.plant(workloads.SHAPES[name], seed=seed)
    X, Y = data.X, data.Y
    found = data.ours(alpha=0, random_state=seed).fit(X, Y)
    from_truth = data.ours(alpha=0).fit(X, Y, start=data.labels)
    limit = data.ours(alpha=0, tol=1e-9).fit(X, Y, start=found.responsibilities(X, Y))
    return [other.log_likelihood_ - found.log_likelihood_ for other in (from_truth, limit)]


def optimum_without_responses(name, seed):
    data = workloads.plant(workloads.SHAPES[name], seed=seed)
    model = data.estimator("DisjointMixture", random_state=seed)
    return model.fit(data.X, start=data.labels).log_likelihood_ - model.fit(data.X).log_likelihood_


def coverage_and_choice(name, seed):
    n, p, M, G, Q = workloads.SHAPES[name]
    X, Y, _ = make_mcwdfa(n + 5000, p, M, G, Q, separation=np.sqrt(2), random_state=seed)
    lower, upper = MCWDFA(G, Q, random_state=seed).fit(X[:n], Y[:n]).predict_interval(X[n:])
    grid = {"n_components": range(G - 2, G + 2), "n_factors": range(Q - 2, Q + 2)}
    models = "all" if name == "small" else ["UUUUU", "CCCCU", "UCUUU", "CUUUC"]
    best = ModelSearch(MCWDFA(random_state=seed), models=models, **grid).fit(X[:n], Y[:n])
    true_size = (best.best_params_["n_components"], best.best_params_["n_factors"]) == (G, Q)
    return np.mean((lower < Y[n:]) & (Y[n:] < upper)), true_size


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=100)
    n_seeds = parser.parse_args().seeds

    tables.print_header(
        "Workload", "Best optimum", "Most left to gain at stopping", "Without responses"
    )
    for name in workloads.SHAPES:
        count = 3 if name in ("tall", "wide") else n_seeds
        behind, left = np.transpose(
            tables.run(optimum_and_stopping, [(name, k) for k in range(count)])
        )
        alone = np.array(tables.run(optimum_without_responses, [(name, k) for k in range(count)]))
        found = [f"{np.sum(each < 1)} of {count}" for each in (behind, alone)]
        tables.print_row(f"`{name}`", found[0], f"{left.max():.1e}", found[1])

    tables.print_header("Workload", "95% intervals cover", "Search finds G and Q")
    for name in ("small", "mid"):
        count = max(1, n_seeds // 10)
        covered, found = np.transpose(
            tables.run(coverage_and_choice, [(name, k) for k in range(count)])
        )
        span = f"{covered.mean():.1%} ({covered.min():.1%} to {covered.max():.1%})"
        tables.print_row(f"`{name}`", span, f"{found.sum():.0f} of {count}")
