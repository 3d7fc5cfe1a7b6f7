"""Passes over Dask chunks. Only parameters go out to them, and only sums come back."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from ..._core import kernels
from ..._support.records import Floats
from ..columns import Columns
from ..rows import Rows
from ..source import ArraySource, Source
from ..tracker import MakeMixture, Sums, Tracker
from .chunked_rows import DaskRows

_FAN_IN = 32  # chunks' sums that one task adds up

Subtotal = tuple[float, Floats]


class DaskSource(Source):
    """Rows in Dask chunks, each of which is read as an array by one thread."""

    rows: DaskRows

    def tracker(self, n_components: int) -> Tracker:
        """Return empty moments that passes over these rows can fill and keep current."""
        return _DaskTracker(self, n_components)

    def per_row(self, task: Callable[[ArraySource], Any]) -> Any:
        """Return a lazy array of what a task makes of each chunk."""
        columns = self.columns
        empty = task(ArraySource.alone(columns.typical_row(like=self.rows), columns))[:0]
        tasks = self.rows.tasks(
            lambda rows: task(ArraySource.alone(rows, columns)) if rows.n_rows else empty
        )
        return da.concatenate(
            [
                da.from_delayed(chunk, (length, *empty.shape[1:]), meta=empty)
                for chunk, length in zip(tasks, self.rows.X.chunks[0], strict=True)
            ]
        )


class _DaskTracker(Tracker):
    """Workers keep nothing between passes, so that losing one loses nothing."""

    def __init__(self, source: DaskSource, n_components: int) -> None:
        super().__init__(n_components, source.n_columns, remember=False)
        self._rows, self._columns = source.rows, source.columns

    def _count_memberships(self, memberships: Any, afresh: bool) -> Sums:
        return self._pass(
            lambda tally, means, block: tally.count_memberships(block, means),
            self._rows.blocks_of(memberships),
        )

    def _count_posterior(
        self, mixture: MakeMixture, earlier: MakeMixture | None, negligible: float, afresh: bool
    ) -> Sums:
        return self._pass(
            lambda tally, means: tally.count_posterior(
                mixture(), earlier() if earlier else None, means, negligible
            )
        )

    def _pass(self, count: Callable[..., float], *per_chunk: Any) -> Sums:
        task = partial(_count_chunk, count, self._columns, self._moments.means)
        subtotals = self._rows.tasks(task, *per_chunk)
        while len(subtotals) > _FAN_IN:  # a fixed tree, so that the scheduler cannot change a sum
            groups = [subtotals[k : k + _FAN_IN] for k in range(0, len(subtotals), _FAN_IN)]
            subtotals = [dask.delayed(_add_up)(*group) for group in groups]
        total, sums = _add_up(*dask.compute(*subtotals))
        return Sums(total, [sums])


def _count_chunk(
    count: Callable[..., float], columns: Columns, means: Floats, rows: Rows, *items: Any
) -> Subtotal:
    tally = kernels.Tally(columns.table(rows), 0, rows.n_rows, len(means), False)
    return count(tally, means, *items), np.tril(tally.sums)


def _add_up(*subtotals: Subtotal) -> Subtotal:
    totals, sums = zip(*subtotals, strict=True)
    return sum(totals), sum(sums, np.zeros_like(sums[0]))
