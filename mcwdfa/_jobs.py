"""Independent fits side by side: on threads, or on the joblib backend that the user chose."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from ._validation import check_integer

Result = TypeVar("Result")


def check_n_jobs(n_jobs: Any) -> None:
    """Refuse anything but None or an integer. As in joblib, a negative one counts from the top."""
    check_integer(n_jobs, "n_jobs", lowest=-1024, other=None)


@dataclass(frozen=True)
class Jobs:
    """How many tasks run at once, and on how many threads each."""

    n_jobs: int
    n_threads: int

    @classmethod
    def sharing(cls, n_threads: int, n_jobs: int | None, n_tasks: int) -> Self:
        """Divide the threads among `n_jobs`, or else the active backend's, or else one for each."""
        wanted = effective_n_jobs(n_jobs or get_active_backend()[1] or n_threads)
        count = max(1, min(wanted, n_tasks))
        return cls(count, max(1, n_threads // count))

    def map(
        self,
        task: Callable[..., Result],
        arguments: Iterable[tuple[Any, ...]],
        in_process: bool = False,
    ) -> Iterator[Result]:
        """Yield the task's result for each tuple of arguments, in order."""
        require = "sharedmem" if in_process else None
        parallel = Parallel(self.n_jobs, prefer="threads", require=require, return_as="generator")
        return parallel(delayed(task)(*each) for each in arguments)
