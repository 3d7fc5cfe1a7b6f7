"""The compiled kernels against dense algebra. test_simd.py repeats this at every level."""

from functools import partial

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from mcwdfa import CWFA, CWM, MCWDFA
from mcwdfa._core import kernels
from mcwdfa._data.measuring import measure_columns
from mcwdfa._data.rows import Rows
from mcwdfa._data.source import ArraySource
from mcwdfa._support.threads import Workers
from mcwdfa.datasets import make_mcwdfa

LAYOUTS = {
    "row-major": np.ascontiguousarray,
    "column-major": np.asfortranarray,
    "strided": lambda a: np.repeat(np.repeat(a, 2, axis=0), 3, axis=1)[::2, ::3],
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
}


@st.composite
def shapes(draw):
    p = draw(st.integers(1, 35))
    sizes = p, draw(st.integers(1, 9)), draw(st.integers(1, 5)), draw(st.integers(1, p))
    return *sizes, draw(st.sampled_from(["independent", "correlated", "dense", "full"]))


def quick_fit(shape):
    p, M, G, Q, kind = shape
    n = G * (3 * (p + M) + 50)
    X, Y, truth = make_mcwdfa(n, p, M, G, Q, factor_correlation=0.3, random_state=0)
    model = {
        "independent": MCWDFA(G, Q),
        "correlated": MCWDFA(G, Q, correlated=True),
        "dense": CWFA(G, Q),
        "full": CWM(G),
    }[kind].set_params(alpha=0, max_iter=4, tol=0)
    return model.fit(X, Y, start=truth.labels_), X, Y


@given(shapes(), st.integers(1, 53), st.sampled_from(list(LAYOUTS)), st.sampled_from("fd"))
def test_densities_and_responsibilities_equal_dense_scipy(shape, n, layout, dtype):
    model, X, Y = quick_fit(shape)
    X, Y = X[:n].astype(dtype), Y[:n].astype(dtype)
    for y in (Y, None):
        exact = (X.astype(float), None if y is None else y.astype(float))
        given_as = (LAYOUTS[layout](X), None if y is None else LAYOUTS[layout](y))
        joint = reference.log_joint(model, *exact)
        assert_allclose(model.score_samples(*given_as), logsumexp(joint, 1), rtol=0, atol=1e-9)
        assert_allclose(
            model.responsibilities(*given_as),
            reference.responsibilities(model, *exact),
            rtol=1e-9,
            atol=1e-290,
        )
        assert_array_equal(model.predict_cluster(*given_as), joint.argmax(axis=1))


@given(shapes())
def test_updates_raise_the_likelihood(shape):
    model, X, Y = quick_fit(shape)
    reference.assert_never_falls(model.history_)
    assert_allclose(model.log_likelihood_, reference.log_likelihood(model, X, Y), rtol=1e-10)


@given(shapes())
def test_predictions_and_factor_scores_equal_dense_algebra(shape):
    model, X, Y = quick_fit(shape)
    lines = np.einsum("np,gmp->ngm", X, model.coef_) + model.intercept_
    expected = np.einsum("ng,ngm->nm", reference.responsibilities(model, X), lines)
    assert_allclose(model.predict(X), expected, atol=1e-9)
    if isinstance(model, CWM):
        return

    correlations = getattr(model, "factor_correlations_", np.eye(model.n_factors))
    maps = np.linalg.solve(model.covariances_, model.loadings_ @ correlations)
    scores = np.einsum("ngp,gpq->ngq", X[:, None] - model.means_, maps)
    assert_allclose(model.factor_scores(X, Y), scores[np.arange(len(X)), model.labels_], atol=1e-8)
    last = model.n_components - 1
    assert_allclose(model.factor_scores(X, component=last), scores[:, last], atol=1e-8)


def assert_moments_are(statistics, points, shares):
    assert_allclose(statistics.counts, shares.sum(axis=0), rtol=1e-9)
    for g, z in enumerate(shares.T):
        assert_allclose(statistics.means[g], np.average(points, 0, z), atol=1e-9)
        assert_allclose(statistics.covariances[g], np.cov(points.T, aweights=z, ddof=0), atol=1e-8)


@given(shapes(), st.sampled_from(list(LAYOUTS)), st.booleans())
def test_moments_stay_exact_from_pass_to_pass(shape, layout, remember):
    model, X, Y = quick_fit(shape)
    rng = np.random.default_rng(0)
    weights = rng.integers(0, 4, len(X)).astype(float)
    fit, G = model._fit, model.n_components
    rows = Rows(LAYOUTS[layout](X), LAYOUTS[layout](Y), weights)
    points = fit.columns.standardise(rows)
    tracker = ArraySource(rows, fit.columns, Workers(1)).tracker(G, remember)

    memberships = rng.dirichlet(np.ones(G), len(X))
    tracker.assign(memberships)
    assert_moments_are(tracker.statistics, points, memberships * weights[:, None])
    for y in (None, Y):
        tracker.scan(
            partial(fit.model.mixture, fit.parameters, X.shape[1] if y is None else np.inf)
        )
        shares = reference.responsibilities(model, X, y) * weights[:, None]
        assert_moments_are(tracker.statistics, points, shares)


def test_a_loose_pass_leaves_no_trace_of_distant_rows():
    X, Y, truth = make_mcwdfa(300, 6, 1, 2, 2, separation=100, random_state=0)
    fit = MCWDFA(2, 2).fit(X, Y, start=truth.labels_)._fit
    rows = Rows(X, Y)
    tracker = ArraySource(rows, fit.columns, Workers(1)).tracker(2)
    shares = np.eye(2)[fit.components(ArraySource(rows, fit.columns, Workers(1)))]
    tracker.assign(np.clip(shares, 5e-4, 1))
    tracker.scan(partial(fit.model.mixture, fit.parameters), negligible=1e-3)
    assert_moments_are(tracker.statistics, fit.columns.standardise(rows), shares)


def test_moments_survive_a_start_that_mixes_distant_clusters():
    rng = np.random.default_rng(0)
    components = np.arange(200) % 2
    rows = Rows(rng.normal(size=(200, 3)) + [1e7, 0, 0] * components[:, None])
    columns = measure_columns(rows, Workers(1))
    tracker = ArraySource(rows, columns, Workers(1)).tracker(2)
    tracker.assign(rng.permutation(components))
    tracker.assign(components)
    covariance = tracker.statistics.covariances[1] * np.outer(columns.scale, columns.scale)
    assert_allclose(covariance, np.cov(rows.X[1::2].T, ddof=0), atol=1e-7)


@given(st.integers(1, 70), st.integers(1, 9), st.integers(0, 3))
def test_slopes_are_the_shortest_least_squares_solution(p, M, n_dependent):
    rng = np.random.default_rng(p)
    X = rng.normal(size=(200, p + 1)) * rng.uniform(0.1, 10, p + 1)
    X = rng.permutation(np.hstack([X, X @ rng.normal(size=(p + 1, n_dependent))]), axis=1)
    Y = X @ rng.normal(size=(X.shape[1], M)) + rng.normal(size=(200, M))
    model = MCWDFA(alpha=0, max_iter=1, tol=0).fit(X, Y)

    slopes = np.linalg.lstsq((X - X.mean(0)) / X.std(0), Y - Y.mean(0), rcond=1e-9)[0]
    assert_allclose(model.coef_[0] * X.std(0), slopes.T, atol=1e-6)
    residuals = Y - model.predict(X)
    assert_allclose(model.noise_covariances_[0], residuals.T @ residuals / 200, atol=1e-6)


def test_kernels_refuse_arrays_of_the_wrong_size_or_type():
    X = np.ones((5, 2))
    with pytest.raises(ValueError, match="2 values"):
        kernels.Table([X], np.zeros(3), np.ones(2))
    with pytest.raises(ValueError, match="float arrays"):
        kernels.Table([X.astype(int)], np.zeros(2), np.ones(2))
    with pytest.raises(ValueError, match="outside the table"):
        kernels.Tally(kernels.Table([X], np.zeros(2), np.ones(2)), 0, 6, 1, True)
