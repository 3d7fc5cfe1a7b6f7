"""Plain, dense, slow answers that share no code with the package."""

from types import SimpleNamespace

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import logsumexp
from scipy.stats import Covariance, multivariate_normal


def log_joint(model, X, Y=None):
    """log π_g + log p(x | g) + log p(y | x, g), (n, G), from a model's public attributes."""
    columns = []
    for g, covariance in enumerate(model.covariances_):
        column = np.log(model.weights_[g]) + gaussian(X - model.means_[g], covariance)
        if Y is not None:
            residuals = Y.reshape(len(X), -1) - model.intercept_[g] - X @ model.coef_[g].T
            column += gaussian(residuals, model.noise_covariances_[g])
        columns.append(column)
    return np.column_stack(columns)


def gaussian(deviations, covariance):
    # By Cholesky: SciPy's default eigensolver can lose accuracy on repeated eigenvalues.
    root = Covariance.from_cholesky(np.linalg.cholesky(covariance))
    return np.atleast_1d(multivariate_normal(cov=root).logpdf(deviations))


def log_likelihood(model, X, Y=None):
    return logsumexp(log_joint(model, X, Y), axis=1).sum()


def responsibilities(model, X, Y=None):
    joint = log_joint(model, X, Y)
    return np.exp(joint - logsumexp(joint, axis=1, keepdims=True))


def standardised_loadings(model):
    return model.loadings_ / np.sqrt(model.covariances_.diagonal(axis1=1, axis2=2))[:, :, None]


def discrepancy(C, S):
    """−2 log L for each row, up to a constant."""
    return np.linalg.slogdet(C)[1] + np.trace(np.linalg.solve(C, S))


def factor_em_step(S, loadings, uniquenesses, reassign=True):
    """The usual EM update of disjoint loadings and uniquenesses, with its reassignment."""
    p, Q = loadings.shape
    beta = np.linalg.solve(loadings @ loadings.T + np.diag(uniquenesses), loadings).T
    cross = S @ beta.T
    second = np.diag(np.eye(Q) - beta @ loadings + beta @ cross)
    blocks = np.abs(loadings).argmax(axis=1)
    for j in range(p if reassign else 0):
        if np.count_nonzero(blocks == blocks[j]) > 1:
            blocks[j] = np.argmax(cross[j] ** 2 / second)
    own = cross[np.arange(p), blocks]
    w = own / second[blocks]
    return w[:, None] * np.eye(Q)[blocks], np.maximum(np.diag(S) - w * own, 1e-10 * np.diag(S))


def two_cycle_aecm(start, X, Y, n_iter):
    """The published estimator of the unconstrained model, with an E-step before each cycle."""
    names = "weights_ means_ loadings_ uniquenesses_ covariances_ coef_ intercept_"
    model = SimpleNamespace(
        **{name: getattr(start, name).copy() for name in [*names.split(), "noise_covariances_"]}
    )
    design = np.column_stack([np.ones(len(X)), X])
    for _ in range(n_iter):
        for g, z in enumerate(responsibilities(model, X, Y).T):
            root = np.sqrt(z)[:, None]
            solution = np.linalg.lstsq(design * root, Y * root)[0]
            residuals = (Y - design @ solution) * root
            model.weights_[g], model.means_[g] = z.mean(), z @ X / z.sum()
            model.intercept_[g], model.coef_[g] = solution[0], solution[1:].T
            model.noise_covariances_[g] = residuals.T @ residuals / z.sum()
        for g, z in enumerate(responsibilities(model, X, Y).T):
            deviations = X - model.means_[g]
            S = (deviations.T * z) @ deviations / z.sum()
            loadings, uniquenesses = factor_em_step(S, model.loadings_[g], model.uniquenesses_[g])
            model.loadings_[g], model.uniquenesses_[g] = loadings, uniquenesses
            model.covariances_[g] = loadings @ loadings.T + np.diag(uniquenesses)
    return model


def partitions(p, Q):
    """Every partition of p items into Q non-empty blocks, once each."""
    found = [[0]]
    for _ in range(p - 1):
        found = [[*head, q] for head in found for q in range(min(max(head) + 2, Q))]
    return [np.array(blocks) for blocks in found if max(blocks) == Q - 1]


def match_labels(truth, found):
    """The found component for each true one."""
    G = max(truth.max(), found.max()) + 1
    return linear_sum_assignment(np.eye(G)[truth].T @ np.eye(G)[found], maximize=True)[1]


def assert_never_falls(history):
    assert np.all(np.diff(history) >= 0)
