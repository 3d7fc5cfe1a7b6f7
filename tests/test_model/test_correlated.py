"""Correlated factors. Their densities and updates are in test_kernels.py and test_models.py."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import adjusted_rand_score

from mcwdfa import MCWDFA, CorrelatedFactorsWarning, DisjointFactorAnalysis, ModelSearch
from mcwdfa.datasets import make_mcwdfa


@pytest.mark.parametrize(("G", "correlation"), [(1, 0.2), (1, 0.7), (3, 0.4), (3, 0)])
def test_the_search_is_right_whichever_holds(G, correlation):
    X, Y, truth = make_mcwdfa(2000, n_components=G, factor_correlation=correlation, random_state=0)
    search = ModelSearch(MCWDFA(random_state=0), models=["UUUUU", "CCCCU"]).fit(X, Y)
    best = search.best_estimator_
    assert (best.n_components, best.n_factors, best.correlated) == (G, 3, correlation > 0)
    for true in truth.partition_:
        assert max(adjusted_rand_score(true, found) for found in best.partition_) == 1


def test_correlations_are_recovered_and_sampled():
    X, Y, _ = make_mcwdfa(30_000, n_components=2, factor_correlation=0.5, random_state=0)
    model = MCWDFA(2, 3, correlated=True, random_state=0).fit(X, Y)
    assert_allclose(np.abs(model.factor_correlations_), [0.5 + 0.5 * np.eye(3)] * 2, atol=0.03)
    drawn, _, labels = model.sample(100_000, random_state=0)
    assert_allclose(np.cov(drawn[labels == 0].T), model.covariances_[0], atol=0.04)


@pytest.mark.parametrize("seed", range(4))
def test_too_many_factors_converge_on_a_singular_correlation_matrix(seed):
    X, _, _ = make_mcwdfa(500, 12, n_components=1, n_factors=1, random_state=seed)
    model = DisjointFactorAnalysis(4, correlated=True, partition=np.arange(12) % 4).fit(X)
    assert model.converged_
    assert -1e-12 < np.linalg.eigvalsh(model.factor_correlations_)[0] < 1e-4
    assert model.log_likelihood_ > DisjointFactorAnalysis(1).fit(X).log_likelihood_


@pytest.mark.parametrize("estimator", [MCWDFA(1, 3), MCWDFA(2, 3), DisjointFactorAnalysis(3)])
def test_independent_factors_warn_only_of_correlated_scores(estimator):
    X, Y, _ = make_mcwdfa(2000, n_components=1, factor_correlation=0.5, random_state=0)
    with pytest.warns(CorrelatedFactorsWarning, match="correlated=True"):
        estimator.set_params(random_state=0).fit(X, Y)
    with warnings.catch_warnings(action="error"):
        estimator.fit(*make_mcwdfa(2000, n_components=1, random_state=0)[:2])


@pytest.mark.parametrize("seed", [0, 1, 14])
def test_a_few_rows_cannot_win_through_a_singular_correlation_matrix(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 12)) + rng.normal(size=(60, 1))
    y = X.sum(axis=1) + rng.normal(size=60)
    search = ModelSearch(MCWDFA(random_state=0), n_factors=(1, 5), models=["UUUUU", "CUUUU"])
    assert search.fit(X, y).best_params_["n_components"] == 1


def test_an_exact_dependency_does_not_decide_the_search():
    X, Y, truth = make_mcwdfa(900, 12, separation=4, random_state=3)
    search = ModelSearch(MCWDFA(random_state=0), n_factors=3, models="UUUUU")
    search.fit(np.column_stack([X, X[:, 0] + X[:, 1]]), Y)
    assert search.best_params_["n_components"] == 3
    assert adjusted_rand_score(truth.labels_, search.best_estimator_.labels_) > 0.9
