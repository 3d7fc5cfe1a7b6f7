"""Repeated values, uneven weights and rounding do not become clusters."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
import reference
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

from mcwdfa import CWFA, CWM, MCWDFA, CollapseWarning, DisjointFactorAnalysis, ModelSearch
from mcwdfa.datasets import make_mcwdfa

N = 600
ESTIMATORS = [MCWDFA(3, 3, random_state=0), CWFA(3, 3, random_state=0), CWM(3, random_state=0)]


@pytest.fixture(scope="module")
def data():
    X, Y, truth = make_mcwdfa(N, 12, separation=3, random_state=1)
    return X, Y, truth.labels_


def dummy_with_a_filled_gap(rng):
    dummy = np.where(rng.random(N) < 0.05, 1.0, 0.0)
    dummy[0] = dummy.mean()
    return dummy


TIED = {
    "dummy with a filled gap": dummy_with_a_filled_gap,
    "count": lambda rng: np.where(rng.random(N) < 2 / 3, 0, rng.geometric(0.3, N)),
    "amounts": lambda rng: np.where(rng.random((N, 2)) < 0.7, 0, rng.gamma(2, size=(N, 2))),
    "rounded dummy": lambda rng: np.where(rng.random(N) < 0.1, 1, 0.3) + 1e-8 * rng.normal(size=N),
}


@pytest.mark.parametrize("estimator", ESTIMATORS)
@pytest.mark.parametrize("kind", TIED)
def test_an_irrelevant_tied_column_leaves_the_clusters(data, estimator, kind):
    X, Y, _ = data
    model = clone(estimator).fit(np.c_[X, TIED[kind](np.random.default_rng(0))], Y)
    assert adjusted_rand_score(model.labels_, clone(estimator).fit(X, Y).labels_) > 0.93


@pytest.mark.parametrize("kind", TIED)
def test_a_search_adds_no_cluster_for_it(data, kind):
    X, Y, _ = data
    search = ModelSearch(MCWDFA(random_state=0), n_factors=3, models="UUUUU", correlated=False)
    assert len(search.fit(np.c_[X, TIED[kind](np.random.default_rng(0))], Y).weights_) == 3


def test_a_real_count_that_is_mostly_zero_and_has_a_long_tail(data, crime):
    X, Y, _ = data
    count = np.random.default_rng(0).choice(crime[0]["NumStreet"], N)
    whole, without = (MCWDFA(3, 3, random_state=0).fit(x, Y) for x in (np.c_[X, count], X))
    assert adjusted_rand_score(whole.labels_, without.labels_) > 0.9


def test_floors_owe_nothing_to_order_units_repeats_or_storage():
    rng = np.random.default_rng(0)
    X = np.c_[rng.poisson([0.4, 3, 40], (6000, 3)), np.arange(6000) % 4 == 0, rng.normal(size=6000)]
    y, counts = rng.normal(size=6000), rng.integers(3, size=6000)
    repeats = rng.permutation(np.repeat(np.arange(6000), counts))

    def floors(*arguments):
        return MCWDFA().fit(*arguments)._fit.columns.floors

    expected, repeated = floors(X, y, counts), X[repeats]
    assert_allclose(floors(7 - 0.1 * repeated, y[repeats]), expected)
    assert_allclose(floors(da.from_array(X, (700, -1)), y, counts), expected)
    assert_allclose(expected[0], 2 * np.mean(repeated[:, 0] == 0) ** 2)
    assert 1 / 48 < expected[1] * repeated[:, 1].var() < 1 / 6  # about the variance of rounding


def test_rounded_clusters_far_apart_keep_their_variances():
    rng, labels = np.random.default_rng(0), np.arange(N) % 2
    X = np.round(rng.normal(size=(N, 2))) + 1e4 * labels[:, None]
    model = CWM(2, alpha=0).fit(X, rng.normal(size=N), labels=labels)
    assert_allclose(model.covariances_, [np.cov(X[labels == g].T, bias=True) for g in (0, 1)], 1e-6)


@pytest.mark.parametrize("kind", ["clipped", "identical rows", "one heavy row"])
def test_floors_owe_nothing_to_the_gaps_between_clusters(kind):
    rng, labels = np.random.default_rng(0), np.arange(N) % 3
    X = np.array([0, 6, 100])[labels, None] + 0.7 * (
        rng.normal(size=(N, 1)) + rng.normal(size=(N, 4))
    )
    y, weights = X[:, 0] - X[:, 1] + rng.normal(size=N), np.ones(N)
    if kind == "clipped":
        X = X.clip(0)
    elif kind == "identical rows":
        X[::9], y[::9] = X[0], y[0]
    else:
        weights[0] = 40
    model = MCWDFA(3, random_state=0).fit(X, y, weights)
    assert adjusted_rand_score(labels, model.labels_) > 0.98
    assert model.uniquenesses_.max() < 2


@pytest.mark.parametrize("gap", [10, 200])
def test_zeros_in_one_cluster_leave_the_noise_of_another(gap):
    rng, labels = np.random.default_rng(0), np.arange(N) % 2
    X = rng.normal(size=(N, 3))
    y = np.maximum(X[:, 0] + gap * labels + 0.5 * rng.normal(size=N), 0)
    model = CWM(2, random_state=0).fit(X + 3 * labels[:, None], y)
    assert_allclose(model.noise_covariances_[model.means_[:, 0].argmax()], 0.25, rtol=0.2)


@pytest.mark.parametrize(
    "change",
    [
        lambda sums: sums.astype(str).astype(float),
        lambda sums: sums - 1,
        lambda sums: (sums.astype(float) - 1) * 2**-29,  # the same errors in double precision
    ],
)
def test_rounding_is_known_after_a_text_file_or_a_subtraction(data, change):
    sums = np.random.default_rng(0).dirichlet(np.ones(9), N).astype("f").sum(axis=1)
    assert not CWM().fit(np.c_[data[0], change(sums)], data[1]).coef_[:, :, -1].any()


def test_a_tied_response_that_predicts_well_keeps_its_noise():
    rng = np.random.default_rng(0)
    y = np.where(rng.random(N) < 0.7, 0, rng.gamma(4, size=N))
    x = y + 0.3 * rng.normal(size=N)
    residuals = y - np.polyval(np.polyfit(x, y, 1), x)
    assert_allclose(CWM(alpha=0).fit(x[:, None], y).noise_covariances_, residuals.var())


def test_factor_analysis_of_tied_columns_is_maximum_likelihood():
    rng = np.random.default_rng(0)
    X = np.where(rng.normal(size=(N, 1)) + 0.3 * rng.normal(size=(N, 3)) > 1, 1.0, 0.0)
    model = DisjointFactorAnalysis().fit(X)  # three variables, so it is saturated
    covariance = model.loadings_ @ model.loadings_.T + np.diag(model.uniquenesses_)
    assert_allclose(covariance, np.cov(X.T, bias=True), rtol=1e-4)


@pytest.mark.parametrize("seed", range(8))
def test_uneven_weights_add_no_tiny_clusters(seed):
    X, Y, _ = make_mcwdfa(400, 6, 2, 2, 2, separation=7, random_state=seed)
    weights = np.random.default_rng(seed).lognormal(0, 0.4, 400)
    search = ModelSearch(MCWDFA(random_state=0), n_factors=2, models=["UUUUU", "UCCCU"])
    assert len(search.fit(X, Y, weights / weights.mean()).weights_) == 2


def test_a_thin_cluster_is_judged_by_its_rows_and_not_its_weight(data):
    X, Y, _ = data
    labels = np.where(np.arange(N) < 9, 1, 0)
    model = MCWDFA(2, 3, random_state=0).fit(X, Y, np.where(labels, 5, 1), labels)
    assert np.linalg.eigvalsh(model.noise_covariances_).min() > 1e-3


@pytest.mark.parametrize("estimator", [MCWDFA(2, 3), CWFA(2, 3), CWM(2)])
@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("x4", "cluster 1 has rows that all share a value of 'x4'"),
        ("y2", "cluster 1 has rows that all share a value of 'y2'"),
        ("rows", "cluster 1 has too few distinct rows"),
    ],
)
def test_a_collapse_is_reported_by_cluster_and_column(data, estimator, column, message):
    table = pd.DataFrame(data[0]).add_prefix("x").join(pd.DataFrame(data[1]).add_prefix("y"))
    if column == "rows":
        table.iloc[:25] = table.iloc[np.arange(25) % 3].to_numpy()
    else:
        table.loc[:24, column] = 0.5
    X, Y = table.iloc[:, :12], table.iloc[:, 12:]
    with pytest.warns(CollapseWarning, match=message):
        model = clone(estimator).fit(X, Y, labels=np.where(np.arange(N) < 25, 1, 0))
    assert message in model.summary().notes[0]


def test_a_dependency_inside_one_cluster_is_named(data):
    X, Y, labels = data
    Y = np.c_[Y[:, :2], np.where(labels == 2, X[:, 0], Y[:, 2])]
    with pytest.warns(CollapseWarning, match="cluster 2 .* determine 'y2' exactly"):
        CWM(3, alpha=0).fit(X, Y, labels=labels)


@pytest.mark.parametrize("total", [1, 1e8])
@pytest.mark.parametrize("estimator", [*ESTIMATORS, DisjointFactorAnalysis(3, random_state=0)])
def test_a_column_that_is_constant_but_for_rounding(data, estimator, total):
    X, Y = data[0].astype("f"), data[1]
    sums = (total * np.random.default_rng(0).dirichlet(np.ones(9), N)).astype("f").sum(axis=1)
    assert len(set(sums)) > 2
    wider = np.c_[X, sums]
    for given in (wider, wider.astype(float)) if total == 1 else (wider,):
        model = clone(estimator).fit(given, Y)
        given[:, -1] *= 0.999
        assert_allclose(model.score(given, Y), clone(estimator).fit(X, Y).score(X, Y), 1e-6)
        given[:, -1] = sums


def test_whole_numbers_with_a_large_offset_are_not_rounding(data):
    X, Y, _ = data
    dummy = np.arange(N) % 2
    model = CWM(alpha=0).fit(np.c_[X, 1e7 + dummy], Y[:, 0] + 5 * dummy)
    assert_allclose(model.coef_[0, 0, -1], 5, atol=0.4)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "estimator",
    [MCWDFA(3, 3), MCWDFA(3, 3, correlated=True), MCWDFA(3, 3, model="UUCUU"), CWFA(3, 3)],
)
def test_a_rounded_copy_converges(estimator, seed):
    X, Y, _ = make_mcwdfa(random_state=seed)
    model = clone(estimator).set_params(random_state=0).fit(np.c_[X, np.round(25.4 * X[:, 0])], Y)
    assert model.n_iter_ < 150


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(40))
def test_the_history_of_a_tiny_fit_never_falls(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(12, 6)), rng.normal(size=12)
    model = MCWDFA(3, 5, correlated=True, n_init=2, random_state=0).fit(X, y)
    reference.assert_never_falls(model.history_)
    assert_array_equal(model.labels_, model.predict_cluster(X, y))
