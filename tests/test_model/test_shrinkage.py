"""Shrunk slopes."""

from functools import partial

import numpy as np
import pytest
import reference
from numpy.testing import assert_allclose
from scipy import stats
from scipy.linalg import block_diag
from scipy.optimize import minimize
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from mcwdfa import CWFA, CWM, MCWDFA
from mcwdfa._support.spectrum import principal_axes, principal_variances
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


def two_clusters(n, p, seed=0):
    labels = np.arange(n) % 2
    return np.random.default_rng(seed).normal(size=(n, p)) + 3 * labels[:, None], labels


@pytest.mark.parametrize("estimator", [MCWDFA, CWFA, CWM])
def test_the_gap_between_clusters_does_not_become_slopes(estimator):
    X, labels = two_clusters(1000, 50)
    y = 6 * labels + np.random.default_rng(1).normal(size=1000)
    model = estimator(2, random_state=0).fit(X, y)
    assert np.abs(model.coef_).max() < 0.02
    assert_allclose(np.ptp(model.intercept_), 6, atol=0.4)


def one_good_response(n, p, n_noisy, sd, seed=0):
    (X, labels), rng = two_clusters(n, p, seed), np.random.default_rng(seed + 1)
    Y = rng.normal(size=(n, 1 + n_noisy))
    Y[:, 0] = sd * Y[:, 0] + np.vecdot(X - 3 * labels[:, None], rng.normal(size=(2, p))[labels])
    return X, Y, labels


@pytest.mark.parametrize("estimator", [MCWDFA(2), MCWDFA(2, model="CUUUU"), CWFA(2), CWM(2)])
@pytest.mark.parametrize("add_up", [False, True])
def test_noise_does_not_flatten_a_response_whose_slopes_differ(estimator, add_up):
    X, Y, _ = one_good_response(1160, 30, 8, sd=0.1)
    if add_up:
        Y[:, 1:] *= 50
        Y[:, -1] = 100 - Y[:, :-1].sum(axis=1)
    model = estimator.set_params(random_state=0).fit(X[:160], Y[:160])
    predictions = model.predict(X[160:])
    scores = r2_score(Y[160:], predictions, multioutput="raw_values")
    assert scores[0] > 0.99
    assert scores[1:].mean() > -0.08
    reference.assert_never_falls(model.history_)
    if add_up:
        assert_allclose(predictions.sum(axis=1), 100)


@pytest.fixture(scope="module")
def tiered():
    """Standardised data, and a fit to their known clusters in which response 0 has its own tier."""
    X, Y, labels = one_good_response(90, 4, 2, sd=0.5)
    Y[:, 1:] += 0.5 * X @ np.random.default_rng(5).normal(size=(4, 2))
    X, Y = ((each - each.mean(axis=0)) / each.std(axis=0) for each in (X, Y))
    model = MCWDFA(2, 4).fit(X, Y, labels=labels)
    assert model._fit.model.responses.shrinkage.tiers.tolist() == [1, 0, 0]
    return X, Y, labels, model


def contrasts(values, labels):
    """Each cluster's rows in an orthonormal basis that is free of its intercept."""
    parts = [values[labels == g] for g in range(2)]
    return [np.linalg.svd(np.eye(len(v)) - 1 / len(v))[0][:, :-1].T @ v for v in parts]


def evidence(Z, y, penalty, given=None):
    """The log-density of y ~ N(given γ, σ² (I + Z Z' / λ)), free of γ and at the best σ²."""
    shape = np.eye(len(y)) + Z @ Z.T / penalty
    basis = np.eye(len(y)) if given is None else np.linalg.svd(given)[0][:, given.shape[1] :]
    shape, y = basis.T @ shape @ basis, basis.T @ y
    return reference.gaussian(y, shape * (y @ np.linalg.solve(shape, y)) / len(y)).item()


def assert_maximises(function, penalty):
    assert function(penalty) > max(map(function, np.logspace(-4, 8, 97))) - 0.1


def test_the_target_is_the_best_ridge_with_an_intercept_for_each_cluster():
    X, Y, truth = make_mcwdfa(120, 6, 1, 2, 2, separation=5, random_state=0)
    X, y = X / X.std(axis=0), Y[:, 0] / Y.std()
    model = MCWDFA(2).fit(X, y, labels=truth.labels_)
    target, Zs, ys = (
        model._fit.model.responses.shrinkage.target,
        *(contrasts(v, truth.labels_) for v in (X, y)),
    )
    Z, y = np.vstack(Zs), np.concatenate(ys)
    assert_maximises(lambda penalty: evidence(Z, y, penalty), target.penalties[0] / 2)
    shared = Ridge(target.penalties[0], fit_intercept=False).fit(Z, y).coef_
    assert_allclose(target.slopes[0], shared)
    for Z, y, penalty, slopes in zip(Zs, ys, model.alpha_, model.coef_[:, 0], strict=True):
        assert_maximises(partial(evidence, Z, y - Z @ shared), penalty)
        own = Ridge(penalty, fit_intercept=False).fit(Z, y - Z @ shared).coef_
        assert_allclose(slopes, shared + own)


def test_a_later_tiers_penalty_is_the_best_given_the_earlier_responses(tiered):
    X, Y, labels, model = tiered
    left = contrasts(Y - X @ model._fit.model.responses.shrinkage.target.slopes.T, labels)
    for Z, R, penalty in zip(contrasts(X, labels), left, model.response_alphas_[:, 0], strict=True):
        assert_maximises(partial(evidence, Z, R[:, 0], given=R[:, 1:]), penalty)


def test_tiers_maximise_the_penalised_likelihood(tiered):
    X, Y, labels, model = tiered
    order, lower, total_penalty = [1, 2, 0], np.tril_indices(3), 0
    target = model._fit.model.responses.shrinkage.target.slopes[order]
    for g, (Z, R) in enumerate(
        zip(contrasts(X, labels), contrasts(Y[:, order], labels), strict=True)
    ):
        roots = np.sqrt(model.response_alphas_[g, order])[:, None]
        scales = np.minimum(1, 10 / roots)  # so that a huge penalty does not stall the optimiser

        def unpack(values, scales=scales):
            whitener = np.zeros((3, 3))
            whitener[lower] = values[12:]
            return whitener, values[:12].reshape(3, 4) * scales  # H and H Δ

        def loss(values, Z=Z, R=R, roots=roots):
            whitener, departures = unpack(values)
            residuals = (R - Z @ target.T) @ whitener.T - Z @ departures.T
            squares = (residuals**2).sum() + ((roots * departures) ** 2).sum()
            return squares / 2 - (len(R) + 1) * np.log(np.abs(whitener.diagonal())).sum()

        whitener, departures = unpack(minimize(loss, np.r_[np.zeros(12), np.eye(3)[lower]]).x)
        slopes = target + np.linalg.solve(whitener, departures)
        assert_allclose(model.coef_[g, order], slopes, atol=1e-5)
        noise = model.noise_covariances_[g][np.ix_(order, order)]
        assert_allclose(noise, np.linalg.inv(whitener.T @ whitener), atol=1e-5)
        total_penalty += ((roots * departures) ** 2).sum() / 2
    assert_allclose(model.log_likelihood_ - model.history_[-1], total_penalty, atol=1e-3)


@pytest.mark.parametrize("p", [4, 70])
def test_degrees_of_freedom_are_the_trace_of_the_hat_matrix(p):
    X, Y, labels = one_good_response(90, p, 2, sd=0.5)
    Y[:, 1] += X[:, 0]
    model = MCWDFA(2).fit(X, Y, labels=labels)
    Zs = contrasts(X / X.std(axis=0), labels)
    Z = np.vstack(Zs)

    def hat(Z, penalty):
        return Z @ np.linalg.solve(Z.T @ Z + penalty * np.eye(p), Z.T)

    for m, shared_penalty in enumerate(model._fit.model.responses.shrinkage.target.penalties):
        shared = hat(Z, shared_penalty)
        own = block_diag(*map(hat, Zs, model.response_alphas_[:, m]))
        traces = (shared + own @ (np.eye(88) - shared)).diagonal().reshape(2, 44).sum(axis=1)
        assert_allclose(model._fit.model.responses.freedoms[:, m], traces, atol=1e-6)
