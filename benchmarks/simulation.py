"""A simulation study of recovery and model choice, printed as Markdown tables."""

import argparse
from itertools import product

import numpy as np
import tables
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture

from mcwdfa import CWFA, MCWDFA, ModelSearch
from mcwdfa.datasets import make_mcwdfa

CODES = ["".join(letters) for letters in product("UC", repeat=5)]
PRICES = (0, 0.5, 1, 2, 4)  # multiples of 2 log(number of partitions)


def pair_up(first, second, count):
    """The second labelling's label for each of the first's."""
    return linear_sum_assignment(np.eye(count)[first].T @ np.eye(count)[second], maximize=True)[1]


def root_mean_square(errors):
    return np.sqrt(np.mean(np.square(errors)))


def loading_errors(truth, model, order):
    for true, found in zip(truth.loadings_, model.loadings_[order], strict=True):
        agreement = true.T @ found
        factors = linear_sum_assignment(np.abs(agreement), maximize=True)[1]
        aligned = found[:, factors] * np.sign(agreement[range(len(factors)), factors])
        yield np.linalg.norm(aligned - true, axis=1)


def choice(results, values):
    best = np.nanargmin(np.where(results["status"] == "collapsed", np.inf, values))
    return tuple(results[name][best] for name in ("n_components", "n_factors", "model"))


def recover(n, p, separation, seed):
    """Fit at the true size and model, and search G and Q from 1 to 4 under all 32 models."""
    code = CODES[np.random.default_rng([n, p, separation, seed]).integers(32)]
    X, Y, truth = make_mcwdfa(n, p, model=code, separation=separation, random_state=seed)
    ours = MCWDFA(3, 3, model=code, random_state=seed).fit(X, Y)
    dense = CWFA(3, 3, random_state=seed).fit(X, Y)
    peer = GaussianMixture(3, n_init=10, random_state=seed).fit_predict(np.hstack([X, Y]))
    order, dense_order = (pair_up(truth.labels_, model.labels_, 3) for model in (ours, dense))
    figures = [
        *(
            adjusted_rand_score(truth.labels_, found)
            for found in (ours.labels_, dense.labels_, peer)
        ),
        np.mean(list(map(adjusted_rand_score, truth.partition_, ours.partition_[order]))),
        root_mean_square(ours.coef_[order] - truth.coef_),
        root_mean_square(dense.coef_[dense_order] - truth.coef_),
        root_mean_square(list(loading_errors(truth, ours, order))),
    ]

    grid = {"n_components": range(1, 5), "n_factors": range(1, 5), "correlated": False}
    results = ModelSearch(MCWDFA(random_state=seed), **grid).fit(X, Y).results_
    unpriced = -2 * results["log_likelihood"] + results["n_parameters"] * np.log(n)
    criteria = [results["bic"], results["icl"]]
    criteria += [unpriced + price * (results["bic"] - unpriced) for price in PRICES]
    choices = [choice(results, values) for values in criteria]
    hits = [[G == 3, Q == 3, model == code, model[1] == code[1]] for G, Q, model in choices]
    return figures, hits


def recovery_study(n_seeds):
    designs = list(product((200, 600, 2000), (9, 30), (0, 3)))
    results = tables.run(
        recover, [(*design, seed) for design in designs for seed in range(n_seeds)]
    )
    figures, hits = (
        np.reshape(values, (len(designs), n_seeds, *np.shape(values[0]))).mean(axis=1)
        for values in zip(*results, strict=True)
    )
    keys = "n", "p", "Separation"
    names = "Rows", "CWFA", "GaussianMixture", "Predictors", "Slopes", "CWFA's slopes", "Loadings"
    tables.print_header(*keys, *names)
    for design, row in zip(designs, figures, strict=True):
        tables.print_row(
            *design, *(f"{value:.2f}" for value in row[:4]), *(f"{v:.3f}" for v in row[4:])
        )
    tables.print_header(*keys, *(f"{c}: {x}" for c in ("BIC", "ICL") for x in ("G", "Q", "model")))
    for design, row in zip(designs, hits, strict=True):
        tables.print_row(*design, *(f"{value:.0%}" for value in row[:2, :3].ravel()))
    tables.print_header("Price", "G", "Q", "Model", "Whether V is shared")
    for price, row in zip(PRICES, hits[:, 2:].mean(axis=0), strict=True):
        tables.print_row(f"× {price}", *(f"{value:.1%}" for value in row))


def choose_correlation(G, lowest, highest, seed):
    """Run the default search; beside it, the G that independent factors alone would give."""
    correlation = np.random.default_rng(seed).uniform(lowest, highest)
    X, Y, truth = make_mcwdfa(2000, 15, 3, G, 3, factor_correlation=correlation, random_state=seed)
    search = ModelSearch(MCWDFA(random_state=seed)).fit(X, Y)
    best, results = search.best_estimator_, search.results_
    blocks = all(
        any(adjusted_rand_score(true, found) == 1 for found in best.partition_)
        for true in truth.partition_
    )
    independent = choice(results, np.where(results["correlated"], np.inf, results["bic"]))
    return best.n_components == G, blocks, best.correlated == (highest > 0), independent[0] == G


def correlation_study(n_seeds):
    names = "True G", "True blocks", "Right about correlation", "True G, independent factors only"
    tables.print_header("G", "Factor correlation", *names)
    for G, lowest, highest in [(1, 0.2, 0.7), (3, 0.2, 0.7), (1, 0, 0), (3, 0, 0)]:
        hits = tables.run(choose_correlation, [(G, lowest, highest, k) for k in range(n_seeds)])
        span = f"{lowest} to {highest}" if highest else "0"
        tables.print_row(G, span, *(f"{share:.0%}" for share in np.mean(hits, axis=0)))


if __name__ == "__main__":
    studies = {"recovery": recovery_study, "correlation": correlation_study}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20, help="data sets for each row of a table")
    parser.add_argument("--only", choices=studies)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else studies:
        studies[name](arguments.seeds)
