"""Independent fits side by side: on threads, or on the joblib backend that the user chose."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from multiprocessing import parent_process
from typing import Any, Self, TypeVar

from joblib import Parallel, delayed
from joblib.parallel import (
    LokyBackend,
    MultiprocessingBackend,
    ParallelBackendBase,
    SequentialBackend,
    ThreadingBackend,
    get_active_backend,
)

from .arguments import check_integer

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
        _, configured = get_active_backend()
        asked = n_jobs or configured or n_threads
        wanted = 1 if asked == 1 else _backend().effective_n_jobs(asked)  # a cluster offers all
        count = max(1, min(wanted, n_tasks))
        return cls(count, max(1, n_threads // count))

    def map(
        self,
        task: Callable[..., Result],
        arguments: Iterable[tuple[Any, ...]],
        in_process: bool = False,
    ) -> Iterator[Result]:
        """Yield the task's result for each tuple of arguments, in order."""
        backend = _backend(in_process)
        streams = backend.supports_return_generator or isinstance(backend, SequentialBackend)
        parallel = Parallel(self.n_jobs, backend, return_as="generator" if streams else "list")
        return iter(parallel(delayed(task)(*each) for each in arguments))


def _backend(in_process: bool = False) -> ParallelBackendBase:
    """Return the backend that the user chose, if it can run here, or else threads."""
    backend, _ = get_active_backend(prefer="threads", require="sharedmem" if in_process else None)
    # In a worker these may warn and run one job. Subclasses, which use clusters, are left alone.
    starts_processes = type(backend) in (LokyBackend, MultiprocessingBackend)
    if starts_processes and (parent_process() is not None or backend.nesting_level > 0):
        return ThreadingBackend(nesting_level=backend.nesting_level)
    return backend
