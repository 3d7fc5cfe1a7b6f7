"""Dask arrays with the same chunks of rows, and tasks on each chunk."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cloudpickle
import dask
import numpy as np

from ..._support.records import aligned
from ..._support.threads import Workers
from ..rows import Data, Returned, Rows
from .pairing import PERSIST

_PREVIEW_CELLS, _LEAST_PREVIEW_ROWS = 2**20, 2000


@dataclass(frozen=True, eq=False)
class DaskRows(Data):
    """Dask arrays with the same chunks of rows. X alone may have chunks of unknown length."""

    X: Any
    Y: Any
    weights: Any
    labels: Any
    predictor_names: list[str] | None
    response_names: list[str] | None
    y_is_1d: bool

    def tasks(self, task: Callable[..., Any], *per_chunk: Any) -> list[Any]:
        """Return a delayed ``task(rows, *items)`` for each chunk, with an item from each list."""
        # One node holds the task, so that each worker is sent what it refers to only once. Dask's
        # own pickles would leave its arrays unaligned.
        shared = dask.delayed(cloudpickle.dumps(task, protocol=4))
        names = self.predictor_names, self.response_names
        return [
            dask.delayed(_run_on_chunk)(shared, names, *items)
            for items in zip(*self._blocks, *per_chunk, strict=True)
        ]

    def map(
        self, task: Callable[[Rows, int], Returned], workers: Workers | None = None
    ) -> list[Returned]:
        """Return a task's result for each chunk, given its rows and the number of its first."""
        firsts = np.cumsum([0, *self.X.chunks[0][:-1]]).tolist()
        return list(dask.compute(*self.tasks(task, firsts)))

    @cached_property
    def preview(self) -> Rows:
        """Evenly spaced rows of positive weight, from every chunk."""
        step = 1 + self.n_rows // max(_PREVIEW_CELLS // self.n_columns, _LEAST_PREVIEW_ROWS)
        return Rows.join(
            self.map(lambda rows, _: rows.take(np.flatnonzero(rows.kinds().any(axis=0))[::step]))
        )

    def blocks_of(self, values: Any) -> list[Any]:
        """Return the delayed chunks of an array with these chunks of rows; None has None's."""
        if values is None:
            return [None] * self.X.numblocks[0]
        # An optimised graph would let go of persisted chunks, which lazy results still need.
        return values.to_delayed(optimize_graph=False).ravel().tolist()

    @cached_property
    def _blocks(self) -> list[list[Any]]:
        return [self.blocks_of(values) for values in (self.X, self.Y, self.weights, self.labels)]


def _run_on_chunk(shared: bytes, names: Any, X: Any, Y: Any, *rest: Any) -> Any:
    weights, labels, *items = (
        np.require(item, None, ["C", "A"]) if isinstance(item, np.ndarray) else item
        for item in rest
    )
    if any(values is not None and len(values) != len(X) for values in (Y, weights, labels)):
        raise ValueError(f"The inputs' rows changed from one computation to the next. {PERSIST}")
    return cloudpickle.loads(shared)(Rows(aligned(X), aligned(Y), weights, labels, *names), *items)
