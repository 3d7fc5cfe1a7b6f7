"""Prediction intervals and standard deviations, which allow for the slopes being estimated."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from mcwdfa import CWM, MCWDFA
from mcwdfa.datasets import make_mcwdfa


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


def dense_laws(model, X):
    """Each component's Student's t for each row and response, (n, G, M), by explicit inverses."""
    fit, p = model._fit, X.shape[1]
    shrinkage, sizes, statistics = (
        fit.model.responses.shrinkage,
        fit.statistics.counts,
        fit.statistics,
    )
    points = (X - fit.columns.centre[:p]) / fit.columns.scale[:p]
    within = np.tensordot(sizes, statistics.covariances[:, :p, :p], 1)
    freedoms = sizes[:, None] - 1 - fit.model.responses.freedoms
    variances = np.empty((len(X), *freedoms.shape))
    for g, m in np.ndindex(freedoms.shape):
        penalty, offsets = model.response_alphas_[g, m], points - statistics.means[g, :p]
        own = np.linalg.inv(sizes[g] * statistics.covariances[g, :p, :p] + penalty * np.eye(p))
        target = np.linalg.inv(within + shrinkage.target.penalties[m] * np.eye(p))
        leverages = np.vecdot(offsets @ (own + penalty**2 * own @ target @ own), offsets)
        departure = model._regressions.record.slopes[g, m] - shrinkage.target.slopes[m]
        departure *= fit.columns.scale[p + m]
        squares = sizes[g] * model.noise_covariances_[g, m, m] - penalty * departure @ departure
        variances[:, g, m] = squares / freedoms[g, m] * (1 + 1 / sizes[g] + leverages)
    centres = np.einsum("np,gmp->ngm", X, model.coef_) + model.intercept_
    return stats.t(freedoms, centres, np.sqrt(variances))


@given(st.integers(1, 11), st.integers(1, 4), st.sampled_from([0.01, 0.5, 0.95, 1 - 1e-9]))
def test_spreads_equal_dense_algebra(p, G, level):
    X, Y, truth = make_mcwdfa(200 * G + 53, p, 3, G, 1, separation=3, random_state=p)
    Y[:, 1] = X[:, 0] + 1e-3 * Y[:, 1]  # so that the responses differ in their penalties
    model = MCWDFA(G, tol=1e-9).fit(X[53:], Y[53:], labels=truth.labels_[53:])
    X = X[:53]
    laws, shares = dense_laws(model, X), model.responsibilities(X)
    mean, sd = model.predict(X, return_std=True)
    squares = laws.var() + (laws.mean() - mean[:, None]) ** 2
    assert_allclose(sd**2, np.vecmat(shares, squares), rtol=1e-6)
    tail = (1 - level) / 2
    gaussians = stats.norm(laws.mean(), (laws.ppf(tail) - laws.mean()) / stats.norm.ppf(tail))
    lower, upper = model.predict_interval(X, level)
    assert_allclose(np.vecmat(shares, gaussians.cdf(lower[:, None])), tail, rtol=1e-5)
    assert_allclose(np.vecmat(shares, gaussians.sf(upper[:, None])), tail, rtol=1e-5)


def test_a_row_owes_nothing_to_its_neighbours(planted, fitted):
    X = planted[0][:50]
    alone = np.hstack([fitted.predict_interval(row[None]) for row in X])
    assert_array_equal(fitted.predict_interval(X), alone)


def test_a_model_that_has_predicted_can_be_pickled(planted, fitted):
    before = fitted.predict_interval(planted[0])
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict_interval(planted[0]), before)


def test_an_end_between_components_that_share_the_tail_exactly():
    x, groups = np.random.default_rng(0).normal(size=(100, 1)), np.arange(4).repeat(100)
    X, rng = np.tile(x, (4, 1)), np.random.default_rng(172)
    y = 20 * rng.normal(size=4)[groups] + 3 * rng.normal(size=4)[groups] * X[:, 0]
    y += rng.normal(size=400) * 10 ** rng.uniform(-1, 1, 4)[groups]
    model, grid = CWM(4, alpha=0).fit(X, y, labels=groups), np.linspace(-2, 2, 2001)[:, None]
    leverages = 1.01 + (grid - x.mean()) ** 2 / (100 * x.var())
    scales = np.sqrt(model.noise_covariances_.ravel() * 100 / 98 * leverages)
    centres = model.intercept_.T + grid * model.coef_.ravel()
    laws = stats.norm(centres, scales * stats.t.ppf(0.25, 98) / stats.norm.ppf(0.25))
    lower = model.predict_interval(grid, 0.5)[0]
    assert_allclose(laws.cdf(lower[:, None]).mean(axis=1), 0.25, rtol=1e-6)
