"""Memory maps and Dask give what arrays give."""

import gc
import os
import signal
import time
import tracemalloc

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score, r2_score

from mcwdfa import CWFA, CWM, MCWDFA, DisjointFactorAnalysis, ModelSearch, bootstrap, load
from mcwdfa._fitting import run as _aecm
from mcwdfa.datasets import make_mcwdfa

UNEVEN = (700, 0, 1, 1299, 0, 1000)


@pytest.fixture(scope="module")
def data():
    X, Y, truth = make_mcwdfa(3000, 14, 2, random_state=0)
    X[:, 3], X[:, 5], X[:, 9] = X[:, 3] > 0, 2.0, -3 * X[:, 0]  # discrete, constant, repeated
    return X, Y, np.where(np.arange(3000) % 4, truth.labels_, 0)


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def assert_same_fit(model, expected):
    for name in ("weights_", "means_", "covariances_", "coef_", "noise_covariances_"):
        assert_allclose(getattr(model, name), getattr(expected, name), 0, 1e-8, err_msg=name)
    assert_allclose(model.log_likelihood_, expected.log_likelihood_, rtol=1e-11)
    assert_array_equal(model.labels_, expected.labels_)


@pytest.mark.parametrize("estimator", [MCWDFA(3, 3), CWFA(3, 2, alpha=0), CWM(3)])
def test_every_storage_gives_the_same_fit(data, estimator, client, tmp_path):
    X, Y, start = data
    expected = clone(estimator).fit(X, Y, start=start)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_same_fit(clone(estimator).fit(mapped, Y, start=start), expected)

    lazy = da.from_array(X, (UNEVEN, 5), name=False), da.from_array(Y, (777, 1), name=False)
    assert_same_fit(clone(estimator).fit(*lazy, start=start), expected)
    with dask.config.set(scheduler=client):
        model = clone(estimator).fit(*dask.persist(*lazy), start=da.from_array(start, 1100))
        assert isinstance(model.labels_, da.Array)
        gc.collect()
        time.sleep(0.2)  # for the cluster to drop whatever the labels do not hold on to
        assert_same_fit(model, expected)
        assert_allclose(model.icl(*lazy), expected.icl(X, Y), rtol=1e-11)


def test_many_chunks_with_weights_and_labels(data):
    X, Y, start = data
    weights, labels = np.arange(3000) // 100 % 3, np.where(np.arange(3000) % 50 == 1, start, -1)
    expected = MCWDFA(3, 3).fit(X, Y, weights, labels, np.eye(3)[start])
    lazy = da.from_array(X, (75, -1)), Y, da.from_array(weights, 999), labels, np.eye(3)[start]
    model = MCWDFA(3, 3).fit(*lazy)
    assert_same_fit(model, expected)
    assert str(model.summary()) == str(expected.summary())
    r2 = r2_score(Y, model.predict(X), sample_weight=weights)
    assert_allclose([model.score(*lazy[:3]), model.score(X, Y, weights)], r2)


def test_frames_with_empty_partitions_of_unknown_length(data, tmp_path):
    X, Y, start = data
    frame = pd.DataFrame(X).add_prefix("x").assign(y=Y[:, 0], start=start).astype({"x3": "Int64"})
    keep = (frame.index < 1000) | (frame.index >= 2100)
    lazy = dd.from_pandas(frame.assign(keep=keep), npartitions=6).query("keep")
    frame, names = frame[keep], list(frame.columns[:14])
    expected = MCWDFA(3, 3).fit(frame[names], frame["y"], start=frame["start"])
    model = MCWDFA(3, 3).fit(lazy[names], lazy["y"].repartition(npartitions=2), start=lazy["start"])
    assert_same_fit(model, expected)
    assert_array_equal(model.feature_names_in_, names)
    assert_allclose(model.predict(lazy[names]).compute(), expected.predict(frame[names]))
    with pytest.raises(ValueError, match="same order"):
        model.predict(lazy[names[::-1]])
    with pytest.raises(ValueError, match="Column 'x0' of X"):
        model.fit(lazy[names].astype({"x0": str}), lazy["y"])
    model.save(tmp_path / "model")
    assert_array_equal(load(tmp_path / "model").labels_, expected.labels_)


def test_results_for_each_row_are_lazy(data):
    X, Y, start = data
    model, factors = MCWDFA(3, 3).fit(X, Y, start=start), DisjointFactorAnalysis(3, n_init=1)
    lazy = da.from_array(X, (UNEVEN, -1))
    assert_allclose(clone(factors).fit(lazy).loadings_, factors.fit(X).loadings_, atol=1e-7)

    def results(X):
        return [
            *model.predict(X, return_std=True),
            *model.predict_interval(X),
            model.responsibilities(X),
            model.predict_cluster(X),
            model.score_samples(X),
            model.factor_scores(X),
            factors.transform(X),
        ]

    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("Something was computed.")):
        found = results(lazy)
    for result, expected in zip(found, results(X), strict=True):
        assert result.shape == expected.shape
        assert_allclose(result.compute(), expected, atol=1e-12)


def test_rows_sorted_by_cluster_fit_as_well():
    X, Y, truth = make_mcwdfa(150_000, 20, 2, 4, 3, random_state=0)
    order = truth.labels_.argsort()
    model = MCWDFA(4, 3, random_state=0).fit(da.from_array(X[order], (20_000, -1)), Y[order])
    expected = MCWDFA(4, 3).fit(X, Y, start=truth.labels_)
    assert_allclose(model.log_likelihood_, expected.log_likelihood_, atol=0.1)
    assert adjusted_rand_score(model.labels_.compute(), expected.labels_[order]) > 0.999


def test_bad_input_gets_the_usual_errors(data):
    X, Y, _ = data
    broken = X.copy()
    broken[[5, 2500], 4] = np.nan
    lazy = da.from_array(X, (500, -1))
    for arguments, message in [
        ((da.from_array(broken, (500, -1)), Y), r"NaN or infinity in column 4 \(2 rows\)"),
        ((lazy, Y[1:]), "X has 3000 rows but y has 2999"),
        ((lazy, Y, -np.ones(3000)), "not negative"),
        ((lazy, Y, np.full(3000, 1 / 3000)), "frequencies"),
        ((lazy, Y, None, np.full(3000, 7)), "labels must hold whole numbers"),
        ((lazy, Y, None, None, np.zeros(3000)), "no rows to component 1"),
        ((lazy[lazy[:, 0] > 99], Y), "X has no rows"),
        ((lazy[:, 0], Y), "X must have rows and columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            MCWDFA(2).fit(*arguments)
    with pytest.raises(ValueError, match="not in Dask"):
        bootstrap(MCWDFA().fit(X, Y), lazy, Y)


def test_a_search_over_dask_data(planted):
    X, Y, _ = planted
    grid = {"n_components": (2, 3, 4), "n_factors": 3, "models": ["UUUUU", "CUUUU"]}
    search = ModelSearch(MCWDFA(random_state=0), correlated=False, **grid)
    expected = clone(search).fit(X, Y)
    search.fit(da.from_array(X, (300, -1)), Y)
    assert search.best_params_ == expected.best_params_
    assert_allclose(search.results_["bic"].min(), expected.results_["bic"].min(), atol=0.01)


def test_joblib_spreads_a_search_and_a_bootstrap_over_the_cluster(planted, client):
    X, Y, _ = planted
    grid = {"n_components": (2, 3, 4), "n_factors": 3, "models": "UUUUU"}
    search = ModelSearch(MCWDFA(random_state=0), **grid)
    expected = clone(search).fit(X, Y)
    errors = bootstrap(expected, X, Y, 12, random_state=0).standard_errors["coef_"]

    def n_tasks_run():
        return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    with joblib.parallel_config("dask", client=client):
        counts = [n_tasks_run()]
        assert_array_equal(search.fit(X, Y).results_["bic"], expected.results_["bic"])
        counts.append(n_tasks_run())
        found = bootstrap(search, X, Y, 12, random_state=0)
    assert_array_equal(found.standard_errors["coef_"], errors)
    assert counts[0] < counts[1] < n_tasks_run()


def test_a_fit_outlives_one_of_its_workers(data, client, monkeypatch):
    X, Y, start = data
    expected = MCWDFA(3, 3).fit(X, Y, start=start)
    victim, steps, step = next(iter(client.run(os.getpid).values())), [], _aecm.Run._step

    def step_and_kill(run, budget):
        steps.append(1)
        if len(steps) == 4:
            os.kill(victim, signal.SIGKILL)
        step(run, budget)

    monkeypatch.setattr(_aecm.Run, "_step", step_and_kill)
    with dask.config.set(scheduler=client):
        lazy = dask.persist(da.from_array(X, (300, -1)), da.from_array(Y, (300, -1)))
        assert_same_fit(MCWDFA(3, 3).fit(*lazy, start=start), expected)
    assert len(steps) > 4
    assert victim not in client.run(os.getpid).values()


@pytest.mark.parametrize("dtype", ["f", "d"])
def test_a_memory_map_is_never_copied(tmp_path, dtype):
    X, Y, _ = make_mcwdfa(20_000, 60, 1, 2, 3, random_state=0)
    X[:, 7], X[:, 9] = 1, X[:, 8]
    mapped = np.memmap(tmp_path / "X", dtype, "w+", shape=(400_000, 60))
    mapped.reshape(20, 20_000, 60)[:] = X
    y = np.tile(Y[:, 0], 20)
    tracemalloc.start()
    try:
        model = MCWDFA(2, 3, n_threads=2, random_state=0).fit(mapped, y)
        model.predict(mapped), model.bic(mapped, y), model.score(mapped, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < mapped.nbytes / 3
