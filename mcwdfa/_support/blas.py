"""Keeping BLAS from starting threads of its own under ours.

Some libraries have a limit for each thread: MKL, and OpenBLAS on OpenMP. Others, like the OpenBLAS
of NumPy's wheels, have one for the process, which overlapping fits must share.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache

from threadpoolctl import LibController, OpenBLASController, ThreadpoolController

ThreadCounts = dict[LibController, int]

_lock = threading.RLock()
_holders: list[int] = []  # the thread of each `single_threaded_blas` that is open
_shared_counts: ThreadCounts = {}  # what the last holder restores


@dataclass(frozen=True)
class _Pools:
    shared: list[LibController]
    per_thread: list[LibController]


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Limit BLAS to one thread under the calling one, whatever other callers do meanwhile."""
    holder = threading.get_ident()
    with _lock:
        pools = _find_pools()
        own_counts = _limit(pools.per_thread)
        _shared_counts.update(_limit(pools.shared))
        _holders.append(holder)
    try:
        yield
    finally:
        with _lock:
            _holders.remove(holder)
            _set_counts(own_counts)
            _restore_unless_held()


def limit_helper_thread() -> None:
    """Limit BLAS for good under a new thread of ours, which inherits only the shared limits."""
    with _lock:
        _limit(_find_pools().per_thread)


@cache
def _find_pools() -> _Pools:
    pools = _Pools([], [])
    for pool in ThreadpoolController().select(user_api="blas").lib_controllers:
        OpenBLASController.clear_controlling_thread(force=True)  # the scope is found by trial
        scope = pool.info(debugging_info=True)["thread_limit_scope"]
        (pools.per_thread if scope == "current_thread" else pools.shared).append(pool)
    return pools


def _limit(pools: list[LibController]) -> ThreadCounts:
    """Set one thread, and return the counts that this changed."""
    counts = {pool: count for pool in pools if (count := pool.num_threads) != 1}
    _set_counts(dict.fromkeys(counts, 1))
    return counts


def _set_counts(counts: ThreadCounts) -> None:
    # threadpoolctl ignores all threads but the first to set a limit, unless that one is cleared.
    for pool, count in counts.items():
        OpenBLASController.clear_controlling_thread(force=True)
        pool.set_num_threads(count)
        OpenBLASController.clear_controlling_thread()


def _restore_unless_held() -> None:
    if not _holders:
        _set_counts(_shared_counts)
        _shared_counts.clear()


def _forget_other_threads() -> None:
    """Drop their holds, since only the thread that forked lives on in the child."""
    _holders[:] = [holder for holder in _holders if holder == threading.get_ident()]
    _lock.release()
    if _holders:
        _limit(_find_pools().per_thread)  # LLVM's OpenMP forgets its limit in a fork
    _restore_unless_held()


if sys.platform != "win32":
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_forget_other_threads
    )
