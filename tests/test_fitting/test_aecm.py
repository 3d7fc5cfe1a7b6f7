"""The estimator reaches the maximum that independent methods find."""

from functools import cache

import numpy as np
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from mcwdfa import MCWDFA
from mcwdfa.datasets import make_mcwdfa


@given(st.integers(2, 20), st.integers(1, 4), st.integers(1, 4), st.integers(0, 10**6), st.data())
def test_the_objective_never_falls(p, M, G, seed, data):
    X, Y, _ = make_mcwdfa(600, p, M, G, data.draw(st.integers(1, p)), random_state=seed)
    start = np.random.default_rng(seed).integers(G, size=600)
    model = MCWDFA(G, data.draw(st.integers(1, p)), alpha=0, max_iter=25, tol=0)
    model.fit(X, Y, start=start)
    assert model.n_iter_ == len(model.history_) == 25
    reference.assert_never_falls(model.history_)
    assert model.log_likelihood_ == model.history_[-1]
    assert_allclose(model.log_likelihood_, reference.log_likelihood(model, X, Y), rtol=1e-11)


@pytest.mark.parametrize("seed", range(4))
def test_the_published_algorithm_cannot_improve_the_fit(seed):
    X, Y, _ = make_mcwdfa(500, 12, 2, 3, 3, separation=1, random_state=seed)
    model = MCWDFA(3, 3, alpha=0, random_state=seed).fit(X, Y)
    gain = reference.log_likelihood(reference.two_cycle_aecm(model, X, Y, 60), X, Y)
    gain -= model.log_likelihood_
    assert -1e-6 < gain < 1e-3


def test_the_published_algorithm_climbs_to_the_same_maximum(planted, fitted):
    X, Y, truth = planted
    covariances = truth.loadings_ @ truth.loadings_.mT + truth.uniquenesses_[:, None] * np.eye(15)
    plain = reference.two_cycle_aecm(type(truth)(**truth, covariances_=covariances), X, Y, 150)
    assert_allclose(reference.log_likelihood(plain, X, Y), fitted.log_likelihood_, atol=1e-3)


def best_one_factor_discrepancy(S):
    def objective(values):
        w, psi = np.split(values, 2)
        inverse = np.linalg.inv(C := np.outer(w, w) + np.diag(psi))
        slope = inverse - inverse @ S @ inverse
        return reference.discrepancy(C, S), np.r_[2 * slope @ w, slope.diagonal()]

    k = len(S)
    bounds = [(None, None)] * k + [(1e-8, None)] * k
    return min(
        minimize(objective, np.r_[0.9 * S[j], np.full(k, 0.5)], jac=True, bounds=bounds).fun
        for j in range(k)
    )


@pytest.mark.parametrize(("p", "Q"), [(5, 2), (6, 3), (7, 2), (7, 4)])
@pytest.mark.parametrize("seed", range(3))
def test_the_partition_is_the_best_of_all(p, Q, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 3)) @ rng.normal(size=(3, p)) + rng.normal(size=(300, p))
    X /= X.std(axis=0)
    S = np.cov(X.T, ddof=0)
    block_value = cache(lambda block: best_one_factor_discrepancy(S[np.ix_(block, block)]))
    best = min(
        sum(block_value(tuple(np.flatnonzero(blocks == q))) for q in range(Q))
        for blocks in reference.partitions(p, Q)
    )
    model = MCWDFA(1, Q, alpha=0, random_state=seed).fit(X, rng.normal(size=300))
    assert_allclose(reference.discrepancy(model.covariances_[0], S), best, atol=1e-5)


def test_planted_parameters_are_recovered():
    X, Y, truth = make_mcwdfa(60_000, 12, 2, 3, 3, random_state=1)
    model = MCWDFA(3, 3, alpha=0, random_state=0).fit(X, Y)
    order = reference.match_labels(truth.labels_, model.labels_)
    for name in (
        "weights_",
        "means_",
        "uniquenesses_",
        "coef_",
        "intercept_",
        "noise_covariances_",
    ):
        assert_allclose(getattr(model, name)[order], truth[name], atol=0.04, err_msg=name)
    loadings = model.loadings_[order]
    assert_allclose(loadings @ loadings.mT, truth.loadings_ @ truth.loadings_.mT, atol=0.05)
    for found, true in zip(model.partition_[order], truth.partition_, strict=True):
        assert adjusted_rand_score(found, true) == 1


@pytest.mark.parametrize("seed", range(5))
def test_stopping_leaves_little_to_gain_when_clusters_overlap(seed):
    X, Y, truth = make_mcwdfa(3000, 4, 1, 3, 1, separation=0.5, random_state=seed)
    model = MCWDFA(3, 1, alpha=0).fit(X, Y, start=truth.labels_)
    converged = MCWDFA(3, 1, alpha=0, tol=0, max_iter=3000).fit(X, Y, start=truth.labels_)
    assert model.converged_
    assert converged.log_likelihood_ - model.log_likelihood_ < 0.01


def test_running_out_of_iterations_is_reported(planted):
    X, Y, _ = planted
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = MCWDFA(3, 3, max_iter=2).fit(X, Y, start=np.arange(600) % 3)
    assert not model.converged_
    assert model.n_iter_ == 2


@pytest.mark.parametrize("shape", [(30_000, 20, 2, 3, 4), (1_500, 170, 2, 2, 5)])
def test_the_thread_count_does_not_change_the_result(shape):
    X, Y, _ = make_mcwdfa(*shape, random_state=0)
    one, *others = (MCWDFA(*shape[3:], n_threads=k, random_state=0).fit(X, Y) for k in (1, 2, 5))
    for other in others:
        for name in ("history_", "coef_", "loadings_", "labels_"):
            assert_array_equal(getattr(other, name), getattr(one, name))
        assert_array_equal(other.predict(X), one.predict(X))


def test_weights_count_as_repeated_rows(planted):
    X, Y, truth = planted
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    repeats = np.repeat(np.arange(len(X)), counts)
    weighted = MCWDFA(3, 3).fit(X, Y, sample_weight=counts, start=truth.labels_)
    repeated = MCWDFA(3, 3).fit(X[repeats], Y[repeats], start=truth.labels_[repeats])
    assert_allclose(weighted.history_, repeated.history_, rtol=1e-11)
    assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-7)
    for criterion in (MCWDFA.bic, MCWDFA.icl, MCWDFA.aic):
        assert_allclose(
            criterion(weighted, X, Y, counts), criterion(repeated, X[repeats], Y[repeats])
        )


def test_a_start_may_be_components_or_probabilities(planted):
    X, Y, truth = planted
    hard = MCWDFA(3, 3).fit(X, Y, start=truth.labels_)
    soft = MCWDFA(3, 3).fit(X, Y, start=np.eye(3)[truth.labels_])
    assert_allclose(soft.history_, hard.history_)


@pytest.mark.parametrize("seed", range(4))
def test_with_few_rows_neither_their_order_nor_their_repeats_pick_the_optimum(seed):
    rng = np.random.default_rng(seed)
    X, y, counts = rng.normal(size=(120, 4)), rng.normal(size=120), rng.integers(0, 3, 120)
    weighted = MCWDFA(3, n_init=1, random_state=0).fit(X, y, counts)
    rows = rng.permutation(np.arange(120).repeat(counts))
    repeated = MCWDFA(3, n_init=1, random_state=0).fit(X[rows], y[rows])
    assert_allclose(repeated.predict(X), weighted.predict(X), atol=1e-6)
