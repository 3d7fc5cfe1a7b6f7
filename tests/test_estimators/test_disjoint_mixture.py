"""Biclustering with no response, and searches of the estimators that have none."""

from itertools import product

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn.base import clone, is_regressor
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mcwdfa import (
    MCWDFA,
    CollapseWarning,
    DisjointFactorAnalysis,
    DisjointMixture,
    ModelSearch,
    bootstrap,
    load,
)
from mcwdfa.datasets import make_mcwdfa

CODES = ["".join(letters) for letters in product("UC", repeat=4)]


@pytest.fixture(scope="module")
def data():
    X, Y, truth = make_mcwdfa(600, 9, 1, 3, 3, separation=5, random_state=0)
    return X * np.linspace(0.7, 1.5, 9), Y, truth


@pytest.fixture(scope="module")
def model(data):
    return DisjointMixture(3, 3, random_state=0).fit(data[0])


@pytest.mark.parametrize("correlated", [False, True])
@pytest.mark.parametrize("code", CODES)
def test_every_model_has_dense_densities_and_keeps_its_constraints(data, code, correlated):
    X, Y, truth = data
    parameters = {"correlated": correlated, "random_state": 0}
    model = DisjointMixture(3, 3, model=code, **parameters).fit(X, start=truth.labels_)
    densities = logsumexp(reference.log_joint(model, X), axis=1)
    assert_allclose(model.score_samples(X), densities, rtol=1e-10)
    assert_allclose(model.predict_proba(X), reference.responsibilities(model, X), atol=1e-10)
    assert_allclose([model.log_likelihood_, 600 * model.score(X)], densities.sum())
    reference.assert_never_falls(model.history_)
    spreads = [
        np.ptp(model.partition_, axis=0),
        np.ptp(model.loadings_.sum(axis=2), axis=0),
        np.ptp(model.uniquenesses_, axis=0),
        np.ptp(model.uniquenesses_, axis=1),
    ]
    assert [spread.max() < 1e-9 for spread in spreads] == [letter == "C" for letter in code]

    # Given the clusters, it is MCWDFA less the regressions.
    alone = clone(model).fit(X, labels=truth.labels_)
    whole = MCWDFA(3, 3, model="U" + code, alpha=0, **parameters).fit(X, Y, labels=truth.labels_)
    assert_allclose(alone.covariances_, whole.covariances_, atol=1e-9)
    assert alone.n_parameters_ == whole.n_parameters_ - 3 * (9 + 2)


def test_as_many_factors_as_columns_is_a_diagonal_gaussian_mixture(data):
    X = data[0]
    model = DisjointMixture(3, 9, tol=1e-9, random_state=0).fit(X)
    peer = GaussianMixture(
        3, covariance_type="diag", tol=1e-12, reg_covar=0, n_init=5, random_state=0
    )
    assert_allclose(model.score(X), peer.fit(X).score(X), rtol=1e-9)
    assert_allclose([model.bic(X), model.aic(X)], [peer.bic(X), peer.aic(X)], rtol=1e-9)
    assert adjusted_rand_score(model.predict(X), peer.predict(X)) == 1


def test_one_component_is_disjoint_factor_analysis(data):
    X = data[0][data[2].labels_ == 0]
    model, factors = DisjointMixture(1, 3).fit(X), DisjointFactorAnalysis(3).fit(X)
    assert_allclose(model.bic(X), factors.bic(X))
    assert_allclose(model.factor_scores(X), factors.transform(X), atol=1e-4)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", [(600, 15, 1, 3, 3), (600, 60, 1, 3, 6)])
def test_the_default_fit_is_as_good_as_one_from_the_truth(shape, seed):
    X, _, truth = make_mcwdfa(*shape, separation=1.4, random_state=seed)
    model = DisjointMixture(*shape[3:], random_state=seed)
    assert (
        model.fit(X).log_likelihood_
        > clone(model).fit(X, start=truth.labels_).log_likelihood_ - 0.01
    )


def test_it_finds_the_rows_and_the_blocks(data, model):
    X, _, truth = data
    assert adjusted_rand_score(truth.labels_, model.labels_) > 0.85
    found = model.partition_[reference.match_labels(truth.labels_, model.labels_)]
    assert min(map(adjusted_rand_score, truth.partition_, found)) == 1
    assert_array_equal(clone(model).fit_predict(X), model.predict(X))
    assert not hasattr(model, "coef_")


def test_known_labels_and_partitions_keep_their_numbers(data):
    X, _, truth = data
    labels = np.where(np.arange(600) < 30, 2 - truth.labels_, -1)
    model = DisjointMixture(3, 3, partition=[2] + [-1] * 8, random_state=0).fit(X, labels=labels)
    assert np.mean(model.labels_ == 2 - truth.labels_) > 0.93
    assert_array_equal(model.partition_[:, 0], 2)


def test_weights_maps_and_dask_give_the_fit_of_the_repeated_rows(data, tmp_path):
    X, _, truth = data
    counts, model = np.arange(600) % 3, DisjointMixture(3, 3, random_state=0)
    repeats = np.repeat(np.arange(600), counts)
    expected = clone(model).fit(X[repeats], start=truth.labels_[repeats])
    np.save(tmp_path / "X.npy", X)
    for stored in (X, np.load(tmp_path / "X.npy", mmap_mode="r"), da.from_array(X, (170, -1))):
        model.fit(stored, sample_weight=counts, start=truth.labels_)
        assert_allclose(model.covariances_, expected.covariances_, atol=1e-8)
        assert_allclose(model.icl(stored, sample_weight=counts), expected.icl(X[repeats]))
        assert_array_equal(np.asarray(model.labels_)[repeats], expected.labels_)


def test_samples_have_the_fitted_moments(model):
    X, labels = model.sample(60_000, random_state=0)
    for g in range(3):
        assert_allclose(X[labels == g].mean(axis=0), model.means_[g], atol=0.05)
        assert_allclose(np.cov(X[labels == g].T), model.covariances_[g], atol=0.12)


def test_the_summary_has_clusters_and_no_regressions(model):
    summary = model.summary()
    assert list(summary.tables) == [
        "fit",
        "clusters",
        "factors",
        "factor_correlations",
        "means",
        "loadings",
    ]
    assert_allclose(summary.tables["means"], model.means_)
    assert str(summary).startswith("DisjointMixture(n_components=3, n_factors=3, model='UUUU'")


def test_the_bootstrap_agrees_with_textbook_errors(data, model):
    result = bootstrap(model, data[0], random_state=0)
    variances = model.covariances_.diagonal(axis1=1, axis2=2) / (600 * model.weights_[:, None])
    assert_allclose(result.standard_errors["means_"], np.sqrt(variances), rtol=0.25)
    assert result.partition_stability.min() > 0.8
    assert "coef_" not in result.lower


def test_a_collapse_is_reported(data):
    X = pd.DataFrame(data[0]).add_prefix("c")
    X.loc[:19, "c4"] = 0.0
    with pytest.warns(CollapseWarning, match="cluster 1 .* a value of 'c4'"):
        DisjointMixture(2, 3).fit(X, labels=np.where(X.index < 20, 1, 0))


def test_only_fit_and_score_ignore_a_y(data, model):
    X, Y, _ = data
    assert clone(model).fit(X, Y).score(X, Y) == model.score(X)
    with pytest.raises(ValueError, match="DisjointMixture has no responses"):
        model.bic(X, np.ones(600))
    with pytest.raises(ValueError, match="4 letters"):
        DisjointMixture(model="UUUUU").fit(X)


def test_a_search_of_mixtures(data, tmp_path):
    X, _, truth = data
    search = ModelSearch(
        DisjointMixture(random_state=0), n_components=(2, 3, 4), n_factors=(2, 3, 4)
    )
    labels = search.fit_predict(X)
    assert (search.best_params_["n_components"], search.best_params_["n_factors"]) == (3, 3)
    assert len(search.results_["bic"]) == 3 * 3 * 16 * 2
    assert_allclose(search.bic(X), search.results_["bic"].min())
    assert adjusted_rand_score(truth.labels_, labels) > 0.85
    assert not is_regressor(search)
    assert not hasattr(search, "predict_interval")
    search.save(tmp_path / "search")
    loaded = load(tmp_path / "search")
    assert_array_equal(loaded.predict_proba(X), search.predict_proba(X))
    assert_array_equal(loaded.labels_, labels)
    assert str(loaded.summary()) == str(search.summary())


@pytest.mark.parametrize("correlation", [0, 0.5])
def test_a_search_of_factor_analyses(correlation, tmp_path):
    X = make_mcwdfa(800, 12, 1, 1, 3, factor_correlation=correlation, random_state=0)[0]
    search = ModelSearch(DisjointFactorAnalysis(random_state=0))
    scores = make_pipeline(StandardScaler(), search).set_output(transform="pandas").fit_transform(X)
    assert search.best_params_ == {"n_factors": 3, "correlated": correlation > 0}
    alone = DisjointFactorAnalysis(**search.best_params_, random_state=0).fit(X)
    assert_allclose(scores.to_numpy(), alone.transform(X), atol=1e-4)
    assert list(search.summary().tables["search"])[:2] == ["n_factors", "correlated"]
    search.save(tmp_path / "search")
    assert_array_equal(load(tmp_path / "search").partition_, alone.partition_)
    with pytest.raises(ValueError, match="takes no labels"):
        search.fit(X, labels=np.zeros(800))


@pytest.mark.filterwarnings("ignore::mcwdfa.GridEdgeWarning")
@pytest.mark.parametrize("shape", [(20, 4), (12, 30), (20, 50)])
def test_a_search_finds_no_clusters_in_a_few_rows_of_noise(shape):
    noise = np.random.default_rng(0).normal(size=shape)
    search = ModelSearch(DisjointMixture(random_state=0), n_factors=(1, 2)).fit(noise)
    assert search.best_params_["n_components"] == 1


@pytest.mark.parametrize(
    "estimator", [DisjointMixture(2, random_state=0), DisjointFactorAnalysis()]
)
def test_a_weighted_score_is_that_of_repeated_rows(estimator):
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=(80, 4)), rng.integers(4, size=80)
    search = ModelSearch(estimator, n_components=1, n_factors=1).fit(rows)
    expected = search.score_samples(rows.repeat(weights, axis=0)).mean()
    assert search.score(rows, sample_weight=weights) == pytest.approx(expected)


@pytest.mark.parametrize("n_columns", [3, 4])
def test_a_large_cluster_with_a_constant_count_among_few_columns_is_sound(n_columns):
    rng, truth = np.random.default_rng(0), np.repeat([0, 1], 200)
    rows = rng.normal(size=(400, n_columns)) + 10 * truth[:, None]
    rows[:, 0] = np.where(truth == 0, 0, rng.poisson(5, 400))
    assert adjusted_rand_score(truth, DisjointMixture(2, random_state=0).fit_predict(rows)) == 1
