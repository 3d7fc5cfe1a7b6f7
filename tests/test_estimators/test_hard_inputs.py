"""Data as users really hold it, with default settings."""

import os
import resource
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, r2_score

from mcwdfa import CWFA, CWM, MCWDFA, DisjointFactorAnalysis
from mcwdfa.datasets import make_mcwdfa

ESTIMATORS = {
    "MCWDFA": lambda G: MCWDFA(G, 3, random_state=0),
    "correlated": lambda G: MCWDFA(G, 3, correlated=True, random_state=0),
    "CWFA": lambda G: CWFA(G, 3, random_state=0),
    "CWM": lambda G: CWM(G, random_state=0),
}


@pytest.fixture(scope="module", params=list(ESTIMATORS))
def make(request):
    return ESTIMATORS[request.param]


@pytest.fixture(scope="module")
def data():
    X, Y, truth = make_mcwdfa(900, 12, separation=4, random_state=3)
    X.flags.writeable = Y.flags.writeable = False
    return X, Y, truth.labels_


@pytest.fixture(scope="module")
def clean(make, data):
    return make(3).fit(*data[:2])


def assert_same_fit(model, predictions, clean, X, atol=2e-3):
    assert_array_equal(model.labels_, clean.labels_)
    assert_allclose(predictions, clean.predict(X), atol=atol)


def assert_sound(model, Y):
    noise = np.linalg.eigvalsh(model.noise_covariances_ / np.outer(Y.std(0), Y.std(0)))
    assert noise.min() > 1e-3
    assert np.linalg.eigvalsh(model.covariances_).min() > 1e-3


@pytest.mark.parametrize("factor", [1e-100, 1e-6, 1e6, 1e100])
def test_other_units(clean, data, factor):
    X, Y, _ = data
    model = clone(clean).fit(X * factor, Y * factor)
    assert_same_fit(model, model.predict(X * factor) / factor, clean, X)


def test_large_offsets(clean, data):
    X, Y, _ = data
    model = clone(clean).fit(X + 1e8, Y + 1e8)
    assert_same_fit(model, model.predict(X + 1e8) - 1e8, clean, X)
    X32, Y32 = (X + 1e4).astype("f"), (Y + 1e4).astype("f")
    model = clone(clean).fit(X32, Y32)
    assert_same_fit(model, model.predict(X32) - 1e4, clean, X, atol=0.02)


@settings(max_examples=8)
@given(seed=st.integers(0, 2**32))
def test_units_offsets_and_orders_do_not_matter(clean, data, seed):
    X, Y, labels = data
    rng = np.random.default_rng(seed)
    rows, columns = rng.permutation(900), rng.permutation(12)
    x_units, y_units = (10.0 ** rng.uniform(-8, 8, k) * rng.choice([-1, 1], k) for k in (12, 3))
    other_X = ((X + rng.normal(0, 1e3, 12)) * x_units)[:, columns]
    expected = clone(clean).fit(X, Y, start=labels)
    model = clone(clean).fit(other_X[rows], ((Y + 50) * y_units)[rows], start=labels[rows])
    assert_array_equal(model.labels_, expected.labels_[rows])
    assert_allclose(model.predict(other_X) / y_units - 50, expected.predict(X), atol=1e-3)
    assert_allclose(model.n_parameters_, expected.n_parameters_, atol=0.01)


@settings(max_examples=8)
@given(seed=st.integers(0, 2**32), n=st.sampled_from([60, 900]))
def test_integer_weights_are_repeated_rows(clean, data, seed, n):
    X, Y, labels = (values[:n] for values in data)
    counts = np.random.default_rng(seed).integers(0, 4, n)
    repeats = np.repeat(np.arange(n), counts)
    model = clone(clean).set_params(n_components=1 if n < 100 else 3)
    start = labels % model.n_components
    weighted = clone(model).fit(X, Y, sample_weight=counts, start=start)
    repeated = clone(model).fit(X[repeats], Y[repeats], start=start[repeats])
    assert_allclose(weighted.predict_interval(X), repeated.predict_interval(X), atol=1e-5)
    assert_allclose(weighted.icl(X, Y, counts), repeated.icl(X[repeats], Y[repeats]), atol=1e-3)


@pytest.mark.parametrize("columns", [slice(0, 1), slice(None)])
def test_clusters_ten_thousand_deviations_apart(make, data, columns):
    X, Y, labels = data
    far = X.copy()
    far[:, columns] += 1e4 * labels[:, None]
    model = make(3).fit(far, Y)
    assert adjusted_rand_score(labels, model.labels_) == 1
    for g in range(3):
        own = far[model.labels_ == g]
        assert_allclose(model.covariances_[g].diagonal(), own.var(axis=0), rtol=0.08)
    assert model.score(far, Y) > 0.75


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda a: a.tolist(),
        lambda a: a.astype(int),
        lambda a: a.astype(">f8"),
        lambda a: a.astype(object),
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
        lambda a: pd.DataFrame(a).add_prefix("c"),
        lambda a: pd.DataFrame(a).convert_dtypes(),
        lambda a: pd.DataFrame(a).astype({0: bool, 1: "Int64", 2: "Float32"}),
        lambda a: pd.DataFrame(a).astype({0: "boolean", 1: object}),
        lambda a: pl.DataFrame(a).cast({"column_0": pl.Boolean, "column_1": pl.Int32}),
    ],
)
def test_containers_and_types(data, convert):
    X, Y = (np.round(100 * values) for values in data[:2])
    X[:, 0], Y[:, 0] = X[:, 0] > 0, Y[:, 0] > 0
    expected = MCWDFA(3, 3).fit(X, Y, start=data[2])
    model = MCWDFA(3, 3).fit(convert(X), convert(Y), start=data[2])
    assert_allclose(model.predict(convert(X)), expected.predict(X), atol=1e-6)


def test_missing_values_in_nullable_columns_are_named():
    frame = pd.DataFrame({"a": [1.0, 2, 3], "b": pd.array([1, None, 3], "Int64")})
    for X in (frame, pl.DataFrame({"a": [1.0, 2, 3], "b": [True, None, False]})):
        with pytest.raises(ValueError, match=r"column 'b' \(1 row\)"):
            MCWDFA().fit(X, [1, 2, 4])


def test_constant_and_repeated_columns_change_nothing(clean, data):
    X, Y, _ = data
    extra = np.column_stack([np.full(900, 7.0), X[:, :5], 32 - 1.8 * X[:, 2], X[:, 5:], X[:, 0]])
    kept = [1, 2, 3, 4, 5, *range(7, 14)]
    model = clone(clean).fit(extra, Y)
    assert_same_fit(model, model.predict(extra), clean, X, atol=1e-9)
    assert_allclose(model.bic(extra, Y), clean.bic(X, Y))
    assert_allclose(model.coef_[:, :, kept], clean.coef_)
    assert not model.coef_[:, :, [0, 6, 14]].any()
    assert_allclose(model.means_[:, 6], 32 - 1.8 * clean.means_[:, 2])
    drawn = model.sample(10, random_state=0)[0]
    assert_allclose(drawn[:, [0, 6]], np.c_[np.full(10, 7), 32 - 1.8 * drawn[:, 3]], atol=1e-6)
    if isinstance(model, MCWDFA):
        assert_array_equal(model.partition_[:, kept], clean.partition_)
        assert_array_equal(model.partition_[:, [6, 14]], clean.partition_[:, [2, 0]])
        assert_array_equal(model.partition_[:, 0], -1)
    extra[3, 0] = np.nan
    with pytest.raises(ValueError, match="column 0"):
        model.predict(extra)


def test_disjoint_factor_analysis_shares_that_care(data):
    X = data[0][data[2] == 0]
    clean = DisjointFactorAnalysis(3, random_state=0).fit(X)
    extra = np.column_stack([X * 1e6 + 1e9, np.ones(len(X)), X[:, 1].astype("f")])
    model = DisjointFactorAnalysis(3, random_state=0).fit(extra)
    assert_array_equal(model.partition_, [*clean.partition_, -1, clean.partition_[1]])
    assert_allclose(model.transform(extra), clean.transform(X), atol=1e-5)


def test_a_rare_irrelevant_dummy(clean, data):
    X, Y, _ = data
    dummy = np.random.default_rng(0).random(900) < 0.01
    model = clone(clean).fit(np.column_stack([X, dummy]), Y)
    assert adjusted_rand_score(model.labels_, clean.labels_) > 0.97


@pytest.mark.parametrize("alpha", ["auto", 0])
@pytest.mark.parametrize("kind", ["sum", "dummies"])
def test_collinear_predictors(clean, data, kind, alpha):
    X, Y, _ = data
    added = X[:, 0] + X[:, 1] if kind == "sum" else np.eye(3)[np.arange(900) % 3]
    model = clone(clean).set_params(alpha=alpha).fit(np.column_stack([X, added]), Y)
    assert np.abs(model.coef_).max() < 2
    assert model.score(np.column_stack([X, added]), Y) > clean.score(X, Y) - 0.02


def test_a_constant_response_and_responses_that_add_up(clean, data):
    X, Y, _ = data
    model = clone(clean).fit(X, np.column_stack([Y, np.full(900, 3.0), 100 - Y.sum(axis=1)]))
    predictions = model.predict(X)
    assert_allclose(predictions[:, 3], 3)
    assert_allclose(predictions.sum(axis=1), 103)
    assert adjusted_rand_score(model.labels_, clean.labels_) > 0.99


@pytest.mark.parametrize("G", [1, 3])
def test_a_response_that_is_exactly_linear(make, data, G):
    X, Y, _ = data
    exact = X @ np.arange(12) + 5
    for y in (exact[:, None], np.column_stack([exact, Y])):
        model = make(G).fit(X, y)
        assert_allclose(model.predict(X)[:, 0], exact, atol=1e-6)
        assert np.isfinite(model.log_likelihood_)


@pytest.mark.parametrize("G", [1, 2])
def test_more_predictors_than_rows_given_once_or_twice(make, G):
    X, _, truth = make_mcwdfa(2080, 120, 2, G, 3, separation=10, random_state=0)
    rng = np.random.default_rng(0)
    slopes = truth.loadings_.sum(axis=0) @ rng.normal(size=(3, 2)) / 30
    Y = X @ slopes + 0.5 * rng.normal(size=(2080, 2))
    once = make(G).fit(X[:80], Y[:80]).score(X[80:], Y[80:])
    twice = make(G).fit(np.tile(X[:80], (2, 1)), np.tile(Y[:80], (2, 1))).score(X[80:], Y[80:])
    assert once > r2_score(Y[80:], X[80:] @ slopes) - 0.2
    assert twice > once - 0.02
    with pytest.raises(ValueError, match=r'alpha=0.*alpha="auto"'):
        make(G).set_params(alpha=0).fit(X[:80], Y[:80])


def test_opposite_slopes(make):
    rng = np.random.default_rng(0)
    X, slopes = make_mcwdfa(800, 9, n_components=1, random_state=0)[0], rng.normal(size=9)
    y = X @ slopes * np.resize([1, -1], 800) + 0.5 * rng.normal(size=800)
    found = make(2).fit(X, y).coef_[:, 0]
    assert_allclose(found[np.argsort(found @ slopes)], [-slopes, slopes], atol=0.12)


def test_identical_rows_do_not_win_a_component(make, data):
    X, Y, labels = (values.copy() for values in data)
    X[:90], Y[:90] = X[0], Y[0]
    model = make(3).fit(X, Y)
    assert_sound(model, Y)
    assert adjusted_rand_score(labels[90:], model.labels_[90:]) > 0.8


def test_a_response_that_is_often_zero_does_not_win_a_component(make, data):
    X, Y, labels = (values.copy() for values in data)
    Y[::2, 0] = 0
    model = make(3).fit(X, Y)
    assert_sound(model, Y)
    assert adjusted_rand_score(labels, model.labels_) > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_a_small_distinct_cluster_is_found(make, seed):
    X, Y, _ = make_mcwdfa(1940, 15, 3, 2, 3, random_state=seed)
    few_X, few_Y, _ = make_mcwdfa(60, 15, 3, 1, 3, separation=8, random_state=seed + 10)
    model = make(3).fit(np.vstack([X, few_X]), np.vstack([Y, few_Y]))
    assert adjusted_rand_score(model.labels_ == 2, np.arange(2000) >= 1940) > 0.95


def test_a_row_far_from_every_cluster(clean, data):
    far = data[0][:5] + 1000
    assert np.isfinite([*clean.predict(far, return_std=True), *clean.predict_interval(far)]).all()
    assert_allclose(clean.responsibilities(far).sum(axis=1), 1)
    with pytest.raises(ValueError, match="densities overflow"):
        clean.predict(far * 1e200)


def test_fits_in_several_threads_at_once():
    X, Y, _ = make_mcwdfa(6000, 40, random_state=0)
    with ThreadPoolExecutor(4) as pool:
        models = list(pool.map(lambda _: MCWDFA(3, 3, random_state=0).fit(X, Y), range(4)))
    for model in models:
        assert_array_equal(model.coef_, MCWDFA(3, 3, random_state=0).fit(X, Y).coef_)


SCRIPT = """
import os, numpy as np, mcwdfa
X, Y, _ = mcwdfa.datasets.make_mcwdfa(20_000, 40, random_state=0)
model = mcwdfa.MCWDFA(3, 3, random_state=0)
"""


def test_a_fit_after_a_fork(tmp_path):
    script = """
before = model.fit(X, Y).coef_
if os.fork() == 0:
    os._exit(0 if np.array_equal(model.fit(X, Y).coef_, before) else 1)
raise SystemExit(os.wait()[1] != 0)
"""
    result = subprocess.run([sys.executable, "-c", SCRIPT + script], cwd=tmp_path, timeout=120)
    assert result.returncode == 0


@pytest.mark.parametrize(
    "endless",
    ["model.set_params(n_init=10**6)", "mcwdfa.ModelSearch(model.set_params(n_init=10**6))"],
)
def test_ctrl_c_stops_a_long_fit(tmp_path, endless):
    script = SCRIPT + f"print(flush=True); {endless}.fit(X, Y)"
    with subprocess.Popen(
        [sys.executable, "-c", script],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            process.stdout.readline()
            time.sleep(1)
            os.kill(process.pid, signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()


def test_moments_too_large_for_memory_are_refused(monkeypatch):
    X = np.random.default_rng(0).normal(size=(5, 200_000))
    with pytest.raises(ValueError, match=r"200,001 columns need about [\d,.]+ GB"):
        MCWDFA().fit(X, X[:, 0])
    monkeypatch.setattr(resource, "getrlimit", lambda _: (10**9, 10**9))
    with pytest.raises(ValueError, match=r"there is 1.0 GB"):
        DisjointFactorAnalysis().fit(X[:, :5000])


def test_a_few_evenly_spaced_values_are_not_discrete():
    x = np.arange(20.0)[:, None]
    y = 2 * x[:, 0] + 0.01 * np.random.default_rng(0).normal(size=20)
    assert CWM().fit(x, y).noise_covariances_.item() < 2e-4


@pytest.mark.filterwarnings("ignore::mcwdfa.CollapseWarning")
@pytest.mark.parametrize("estimator", [MCWDFA(2), CWFA(2, model="UCUC"), CWM(2)])
@pytest.mark.parametrize("n", [2, 3, 5])
def test_hardly_more_rows_than_components(estimator, n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 6))
    assert np.isfinite(
        estimator.set_params(random_state=0).fit(X, rng.normal(size=n)).predict(X)
    ).all()


@pytest.mark.parametrize("estimator", [MCWDFA, CWFA])
def test_units_at_both_ends_of_the_range(estimator):
    X, Y, _ = make_mcwdfa(300, 6, 2, 2, 2, separation=6, random_state=0)
    units = np.array([1e-100, 1e100, 1, 1, 1, 1])
    plain, scaled = (estimator(2, 2, random_state=0).fit(each, Y) for each in (X, X * units))
    assert_allclose(scaled.predict(X * units), plain.predict(X), atol=1e-3)
    with pytest.raises(ValueError, match="too much for one isotropic variance"):
        scaled.set_params(model=scaled.model[:-1] + "C").fit(X * units, Y)
