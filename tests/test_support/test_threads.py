"""BLAS has one thread under each of ours, and the user's setting again afterwards."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import permutations

import pytest
from threadpoolctl import ThreadpoolController

from mcwdfa._support import blas as _blas
from mcwdfa._support.blas import single_threaded_blas
from mcwdfa._support.threads import Workers

USERS_SETTING = 2
PATIENCE = 60  # seconds, reached only by a failure


class PerThreadBlas(threading.local):
    """Stands for MKL or an OpenMP OpenBLAS, which the wheels of NumPy and SciPy do not have."""

    num_threads = USERS_SETTING

    def set_num_threads(self, count):
        self.num_threads = count


class Caller:
    """A thread of the user's, in which a fit begins and ends on demand."""

    def __init__(self):
        self.thread, self.fit = ThreadPoolExecutor(1), ExitStack()

    def call(self, function, *arguments):
        return self.thread.submit(function, *arguments).result(PATIENCE)

    def begin(self):
        self.call(self.fit.enter_context, single_threaded_blas())

    def end(self):
        self.call(self.fit.close)


@pytest.fixture(params=["installed", "per thread"])
def counts(request, monkeypatch):
    """Return a function that gives the BLAS libraries' thread counts, as its caller sees them."""
    if request.param == "per thread":
        pool = PerThreadBlas()
        monkeypatch.setattr(_blas, "_find_pools", lambda: _blas._Pools([], [pool]))
        yield lambda: {pool.num_threads}
        return
    blas = ThreadpoolController().select(user_api="blas")
    with blas.limit(limits=USERS_SETTING):
        if {pool.num_threads for pool in blas.lib_controllers} != {USERS_SETTING}:
            pytest.skip("this BLAS cannot be given two threads")
        yield lambda: {pool.num_threads for pool in blas.lib_controllers}


@pytest.fixture
def callers():
    callers = [Caller() for _ in range(3)]
    yield callers
    for caller in callers:
        caller.end()
        caller.thread.shutdown()


@pytest.mark.parametrize("order", list(permutations(range(3))), ids=str)
def test_overlapping_fits_end_in_any_order(counts, callers, order):
    before = [caller.call(counts) for caller in callers]
    for caller in callers:
        caller.begin()
    running = [callers[index] for index in order]
    while running:
        assert [caller.call(counts) for caller in running] == [{1}] * len(running)
        running.pop(0).end()
    assert [caller.call(counts) for caller in callers] == before
    assert counts() == {USERS_SETTING}


def test_nested_limits_and_a_failure(counts):
    with single_threaded_blas():
        with pytest.raises(KeyboardInterrupt), single_threaded_blas():
            raise KeyboardInterrupt
        assert counts() == {1}
    assert counts() == {USERS_SETTING}


def test_helpers_are_limited_too(counts):
    meeting = threading.Barrier(3, timeout=PATIENCE)

    def look(_):
        meeting.wait()  # so that each thread takes one item
        return counts()

    with Workers(3) as workers, single_threaded_blas():
        assert workers.map(look, range(3)) == [{1}] * 3
    assert counts() == {USERS_SETTING}


def test_helpers_outside_a_fit_leave_the_setting(counts):
    with Workers(2) as workers:
        workers.map(abs, range(2))
    assert counts() == {USERS_SETTING}


def test_the_user_can_still_set_limits_after_a_fit_in_another_thread(callers):
    callers[0].begin()
    callers[0].end()
    blas = ThreadpoolController().select(user_api="blas")
    with blas.limit(limits=1):
        assert all(pool.num_threads == 1 for pool in blas.lib_controllers)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
@pytest.mark.filterwarnings("ignore:.*is multi-threaded:DeprecationWarning")
@pytest.mark.parametrize("forks_in_a_fit", [False, True])
def test_a_child_does_not_wait_for_its_parents_other_fits(counts, callers, forks_in_a_fit):
    context, own_fit = multiprocessing.get_context("fork"), ExitStack()
    receiver, sender = context.Pipe(duplex=False)

    def child():
        seen = [counts()]
        own_fit.close()
        seen.append(counts())
        with single_threaded_blas():
            seen.append(counts())
        sender.send([*seen, counts()])

    callers[0].begin()
    with own_fit:
        if forks_in_a_fit:
            own_fit.enter_context(single_threaded_blas())
        process = context.Process(target=child, daemon=True)
        process.start()
    assert receiver.poll(PATIENCE)
    process.join()
    at_first = {1} if forks_in_a_fit else {USERS_SETTING}
    assert receiver.recv() == [at_first, {USERS_SETTING}, {1}, {USERS_SETTING}]
    assert callers[0].call(counts) == {1}
    callers[0].end()
