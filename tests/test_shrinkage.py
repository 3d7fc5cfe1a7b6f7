"""Shrunk slopes, and the intervals that allow for slopes being estimated."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import Ridge

from mcwdfa import CWM, MCWDFA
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


def test_one_unshrunk_component_has_the_textbook_interval():
    X, Y, _ = make_mcwdfa(45, 6, 2, n_components=1, random_state=0)
    design = np.column_stack([np.ones(45), X])
    old, new = design[:25], design[25:]
    solution, squares = np.linalg.lstsq(old, Y[:25])[:2]
    leverages = np.vecdot(new @ np.linalg.inv(old.T @ old), new)
    law = stats.t(18, new @ solution, np.sqrt(np.outer(1 + leverages, squares / 18)))
    model = MCWDFA(alpha=0).fit(X[:25], Y[:25])
    assert_allclose(model.predict_interval(X[25:], 0.9), law.interval(0.9))
    assert_allclose(model.predict(X[25:], return_std=True), (law.mean(), law.std()))


def test_with_many_rows_intervals_are_quantiles_of_the_mixture():
    X, Y, truth = make_mcwdfa(200_000, 5, 1, 3, 1, random_state=0)
    y = Y[:, 0] + 6 * truth.labels_
    model = MCWDFA(3).fit(X, y, start=truth.labels_)
    X = X[:500]
    centres = X @ model.coef_[:, 0].T + model.intercept_[:, 0]
    sds, shares = np.sqrt(model.noise_covariances_[:, 0, 0]), model.responsibilities(X)
    for end, tail in zip(model.predict_interval(X, 0.8), (0.1, 0.9), strict=True):
        assert_allclose(np.vecdot(shares, stats.norm.cdf(end[:, None], centres, sds)), tail, 1e-3)
    mean, sd = model.predict(X, return_std=True)
    assert_allclose(sd**2, np.vecdot(shares, sds**2 + centres**2) - mean**2, rtol=1e-3)


@pytest.mark.parametrize("alpha", ["auto", 0])
@pytest.mark.parametrize("shape", [(600, 15, 3, 3, 3), (2000, 100, 8, 4, 8), (600, 60, 3, 3, 6)])
def test_intervals_cover_new_rows(shape, alpha):
    n, *sizes = shape
    X, Y, _ = make_mcwdfa(n + 5000, *sizes, separation=1.4, random_state=0)
    model = MCWDFA(*sizes[2:], alpha=alpha, random_state=0).fit(X[:n], Y[:n])
    lower, upper = model.predict_interval(X[n:])
    assert 0.93 < np.mean((lower < Y[n:]) & (Y[n:] < upper)) < 0.97


@pytest.mark.parametrize("level", [0, 1, 95, "high"])
def test_a_bad_level(planted, fitted, level):
    with pytest.raises(ValueError, match="level must be between 0 and 1"):
        fitted.predict_interval(planted[0], level)
