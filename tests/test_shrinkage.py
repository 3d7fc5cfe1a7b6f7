"""Shrunk slopes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import Ridge

from mcwdfa import CWM, MCWDFA
from mcwdfa._spectrum import principal_axes, principal_variances
from mcwdfa.datasets import make_mcwdfa


def test_a_positive_alpha_is_ridge_on_standardised_predictors():
    X, Y, _ = make_mcwdfa(40, 60, n_components=1, random_state=0)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    model = MCWDFA(alpha=7).fit(X, Y)
    assert_allclose(model.predict(X), Ridge(7).fit(Z, Y).predict(Z), atol=1e-10)
    hat = Z @ np.linalg.solve(Z.T @ Z + 7 * np.eye(60), Z.T)
    assert_allclose(model.n_parameters_, 3 * 60 + 3 + 6 + 3 * hat.trace())

    slopes = model.coef_[0] * X.std(axis=0)
    penalty = 7 / 2 * np.trace(np.linalg.solve(model.noise_covariances_[0], slopes @ slopes.T))
    assert_allclose(model.history_[-1], model.log_likelihood_ - penalty)


def test_auto_maximises_the_marginal_likelihood():
    X, Y, _ = make_mcwdfa(80, 30, 1, n_components=1, random_state=0)
    basis = np.linalg.svd(np.eye(80) - 1 / 80)[0][:, :79]  # contrasts, free of the intercept
    Z, y = basis.T @ (X / X.std(axis=0)), basis.T @ Y[:, 0]

    def evidence(penalty):
        shape = np.eye(79) + Z @ Z.T / penalty
        return stats.multivariate_normal(cov=shape * (y @ np.linalg.solve(shape, y)) / 79).logpdf(y)

    best = max(np.logspace(-1, 3, 81), key=evidence)
    slopes = MCWDFA().fit(X, Y).coef_[0, 0] * X.std(axis=0)
    implied = Z.T @ (y - Z @ slopes) / slopes  # ridge's normal equations
    assert_allclose(implied, best, rtol=0.25)


def test_noisy_responses_do_not_shrink_a_predictable_one():
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(1030, 10)), rng.normal(size=(1030, 9))
    Y[:, 0] = X @ rng.normal(size=10) + 0.1 * Y[:, 0]
    errors = (MCWDFA().fit(X[:30], Y[:30]).predict(X[30:]) - Y[30:]).std(axis=0)
    assert errors[0] < 0.15
    assert errors[1:].mean() < 1.1


def test_responses_with_penalties_of_their_own_still_add_up():
    rng = np.random.default_rng(0)
    X, noise = rng.normal(size=(40, 10)), 5 * rng.normal(size=(40, 3))
    Y = np.column_stack([X.sum(axis=1), noise, 100 - X.sum(axis=1) - noise.sum(axis=1)])
    predictions = MCWDFA().fit(X, Y).predict(X)
    assert_allclose(predictions.sum(axis=1), 100)
    assert_allclose(predictions[:, 0], Y[:, 0], atol=1e-6)


@pytest.mark.parametrize("estimator", [MCWDFA(3, 3), CWM(3)])
def test_shrinkage_vanishes_as_rows_grow(estimator):
    gaps = []
    for n in (600, 60_000):
        X, Y, truth = make_mcwdfa(n, random_state=0)
        shrunk = estimator.set_params(alpha="auto").fit(X, Y, start=truth.labels_).coef_
        plain = estimator.set_params(alpha=0).fit(X, Y, start=truth.labels_).coef_
        gaps.append(np.abs(shrunk - plain).mean())
    assert gaps[1] < gaps[0] / 30


@pytest.mark.parametrize("rank", [0, 1, 7, 39])
@pytest.mark.parametrize("n_rows", [8, 1000])
def test_principal_axes_rebuild_a_covariance_of_any_rank(rank, n_rows):
    root = np.random.default_rng(rank).normal(size=(40, rank)) * np.logspace(0, -3, rank)
    covariance = root @ root.T
    values, vectors = principal_axes(covariance, n_rows)
    assert_allclose(values[::-1], np.linalg.svd(root, compute_uv=False) ** 2, rtol=1e-4)
    assert_allclose(vectors.T @ vectors, np.eye(rank), atol=1e-5)
    assert_allclose(vectors * values @ vectors.T, covariance, atol=1e-11)
    padded = principal_variances(covariance[None], np.array([n_rows]))[0]
    assert_allclose(padded, np.pad(values, (0, 40 - rank)), rtol=1e-4)
