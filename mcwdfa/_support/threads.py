"""Python threads over kernels that release the GIL. Unlike OpenMP, they survive a fork."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, Self, TypeVar

import joblib

from .blas import limit_helper_thread

Item = TypeVar("Item")
Result = TypeVar("Result")

# Handing a chunk to a thread costs about as much as a tenth of this many multiplications.
_LEAST_CHUNK_WORK = 4_000_000
_LARGE_CHUNK_ROWS = 65_536

_count_cores = cache(joblib.cpu_count)


def default_thread_count() -> int:
    """Return the number of cores available, within ``OMP_NUM_THREADS`` where that is set."""
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return max(1, min(_count_cores(), int(limit))) if limit.isdigit() else _count_cores()


def split_rows(n_rows: int, work_per_row: int, least_rows: int = 1) -> list[tuple[int, int]]:
    """Return chunks that depend on the shape alone, so that threads cannot change a sum."""
    affordable = min(n_rows * work_per_row // _LEAST_CHUNK_WORK, n_rows // least_rows)
    count = max(1, min(affordable, 16 + n_rows // _LARGE_CHUNK_ROWS))
    count = 1 << (count.bit_length() - 1)  # a power of two divides evenly among most machines
    return list(pairwise(n_rows * k // count for k in range(count + 1)))


@dataclass
class Lifetime:
    """Tells threads that the call they work for has ended, as after Ctrl-C."""

    is_over: bool = False


class Workers:
    """The calling thread and its helpers, which start only when there is work to share."""

    def __init__(self, n_threads: int | None, within: Lifetime | None = None) -> None:
        self.n_threads = n_threads or default_thread_count()
        self._helpers = ThreadPoolExecutor(
            max(1, self.n_threads - 1), "mcwdfa", limit_helper_thread
        )
        self.lifetime = Lifetime()
        self._within = within or self.lifetime

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.lifetime.is_over = True  # helpers stop at their next pass over the data
        self._helpers.shutdown()

    def map(
        self, task: Callable[[Item], Result], items: Sequence[Item], share: bool = True
    ) -> list[Result]:
        """Return each item's result, in order; `share` if the tasks are worth handing over.

        A task may itself call ``map``.
        """
        if self.lifetime.is_over or self._within.is_over:
            raise CancelledError
        if not share or len(items) == 1 or self.n_threads == 1:
            return [task(item) for item in items]
        results: list[Any] = [None] * len(items)
        pending = deque(enumerate(items))

        def work() -> None:
            while True:
                try:
                    index, item = pending.popleft()
                except IndexError:
                    return
                results[index] = task(item)

        helpers = [self._helpers.submit(work) for _ in range(min(self.n_threads, len(items)) - 1)]
        try:
            work()
        finally:
            pending.clear()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return results
