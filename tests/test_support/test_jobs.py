"""Searches and bootstraps under joblib's backends, and inside other pools' workers."""

import multiprocessing
import os
import threading
import warnings
from contextlib import nullcontext

import pytest
from joblib import Parallel, delayed, parallel_config

from mcwdfa import CWM, ModelSearch, bootstrap
from mcwdfa._support.jobs import Jobs
from mcwdfa.datasets import make_mcwdfa

# What a worker may have chosen for itself. None leaves the choice to mcwdfa.
BACKENDS = [None, "loky", "multiprocessing"]
PATIENCE = 60  # seconds, reached only by a failure


def search_and_resample(n_jobs, verbose=False):
    X, Y, _ = make_mcwdfa(200, 4, 1, 2, 2, separation=6, random_state=0)
    search = ModelSearch(CWM(random_state=0), n_components=(2, 3), n_jobs=n_jobs, verbose=verbose)
    result = bootstrap(search.fit(X, Y), X, Y, 4, random_state=0, n_jobs=n_jobs, verbose=verbose)
    return list(search.results_["bic"]), result.standard_errors["coef_"].tolist()


def work_in_a_pool(backend):
    with warnings.catch_warnings(), parallel_config(backend) if backend else nullcontext():
        warnings.simplefilter("error")
        meeting = threading.Barrier(2, timeout=PATIENCE)  # only tasks that run at once can pass
        assert sorted(Jobs.sharing(2, 2, 2).map(meeting.wait, [(), ()])) == [0, 1]
        return search_and_resample(2)


@pytest.fixture(scope="module")
def serial():
    return search_and_resample(1)


@pytest.mark.filterwarnings("ignore:.*is multi-threaded:DeprecationWarning")  # from os.fork
def test_the_multiprocessing_backend(serial, capsys):
    with parallel_config("multiprocessing", n_jobs=2):
        assert search_and_resample(None, verbose=True) == serial
        assert os.getpid() not in set(Jobs.sharing(2, None, 2).map(os.getpid, [(), ()]))
    assert "4/4" in capsys.readouterr().err


def test_inside_a_multiprocessing_pool(serial):
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(work_in_a_pool, BACKENDS) == [serial] * len(BACKENDS)


@pytest.mark.parametrize("outer", ["loky", "threading"])
def test_inside_a_worker_of_joblib(serial, outer):
    for backend in BACKENDS:  # one at a time, since threads share the filters of warnings
        assert Parallel(2, outer)([delayed(work_in_a_pool)(backend)]) == [serial]


@pytest.mark.parametrize("backend", [None, "sequential"])
def test_results_arrive_before_the_last_task_ends(backend):
    first_arrived = threading.Event()
    with parallel_config(backend) if backend else nullcontext():
        results = Jobs.sharing(2, None, 2).map(first_arrived.wait, [(0,), (PATIENCE,)])
        assert next(results) is False
        first_arrived.set()
        assert list(results) == [True]


@pytest.mark.parametrize(
    ("n_jobs", "configured", "n_tasks", "expected"),
    [(None, None, 9, (8, 1)), (None, None, 2, (2, 4)), (None, 4, 9, (4, 2)), (1, 4, 9, (1, 8))],
)
def test_threads_are_divided_among_jobs(n_jobs, configured, n_tasks, expected):
    with parallel_config(n_jobs=configured):
        assert Jobs.sharing(8, n_jobs, n_tasks) == Jobs(*expected)
