"""Passes over the data: parameters go in, and moments or per-row results come out."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from math import isclose
from typing import Any

import numpy as np

from .._core import kernels
from .._support.records import Floats
from .._support.threads import Workers, split_rows
from .columns import VARIANCE_FLOOR, Columns
from .rows import Data, Returned, Rows
from .statistics import Statistics
from .tracker import ArrayTracker, Tracker, skipping_pays
from .validation import refuse_bad_values

# How many responsibilities a run remembers: these few always, and more if that saves enough work.
_FEW_CELLS, _MOST_CELLS = 2**20, 2**25
_AMPLE_ROWS_PER_COLUMN = 4  # in each component
_IN_PLANE = 10 * VARIANCE_FLOOR**0.5


class Source(ABC):
    """Rows as the model sees them: standardised, and without the columns that it leaves out."""

    def __init__(self, rows: Data, columns: Columns, workers: Workers) -> None:
        self.rows, self.columns, self.workers = rows, columns, workers
        self.n_columns = columns.n_predictors if rows.Y is None else columns.n_columns

    @abstractmethod
    def tracker(self, n_components: int) -> Tracker:
        """Return empty moments that passes over these rows can fill and keep current."""

    @abstractmethod
    def per_row(self, task: Callable[["ArraySource"], Any]) -> Any:
        """Return the array that a task makes of the rows; a lazy one, if they are lazy."""

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self.rows.n_rows

    @property
    def total_weight(self) -> float:
        """The number of rows, counting each as often as its weight says."""
        return self.rows.total_weight

    @property
    def log_jacobian(self) -> float:
        """What a row's log-density gains in going from standardised to the user's units."""
        return self.columns.log_jacobian(self.n_columns)

    def work_per_row(self, n_components: int) -> int:
        """Return roughly how many multiplications a row adds to an iteration."""
        return self.n_columns * (8 * n_components + self.n_columns // 2)

    def ample_rows(self, n_components: int) -> int:
        """Return the number of rows below which data are thin: components can then fit noise."""
        return _AMPLE_ROWS_PER_COLUMN * n_components * self.n_columns

    def is_thin(self, n_components: int) -> bool:
        """Return whether there are fewer rows than that."""
        return self.n_rows < self.ample_rows(n_components)

    def map(self, task: Callable[["ArraySource"], Returned]) -> list[Returned]:
        """Return a task's result for each chunk of the rows."""
        columns = self.columns
        return self.rows.map(lambda rows, _: task(ArraySource.alone(rows, columns)), self.workers)

    def subsample(self, size: int, rng: np.random.Generator) -> "ArraySource":
        """Return about `size` random rows, or all of them if there are not many more."""
        return self.over(self.rows.sample(size, rng, self.workers))

    def stands_for(self, other: "Source") -> bool:
        """Return whether this sample of another source carries the weight of all its rows."""
        return isclose(self.total_weight, other.total_weight, rel_tol=1e-12)

    def over(self, rows: Rows) -> "ArraySource":
        """Return a source of other rows, in the same units."""
        return ArraySource(rows, self.columns, self.workers)

    def distinct_row_weights(self, enough: int) -> Floats:
        """Return each distinct row's summed weight, or stop reading once there are enough."""
        rows, size = self.rows.preview, enough + 8
        while True:
            head = rows.take(slice(size))
            keys = np.concatenate(head.map(lambda chunk, _: self._row_keys(chunk)))
            weights = np.bincount(np.unique(keys, return_inverse=True)[1], head.weights)
            if np.count_nonzero(weights) >= enough or size >= rows.n_rows:
                return weights[weights > 0].astype(float)
            size *= 4

    def count_rows_in(self, point: Floats, normals: Floats) -> int:
        """Return how many distinct rows lie in the plane through a point with normals, (d, k)."""

        def keys_in_plane(chunk: "ArraySource") -> Floats:
            distances = np.abs((chunk.columns.standardise(chunk.rows) - point) @ normals).max(
                axis=1
            )
            inside = np.flatnonzero((distances < _IN_PLANE) & (chunk.rows.frequencies > 0))
            return np.unique(chunk._row_keys(chunk.rows.take(inside)))

        return len(np.unique(np.concatenate(self.map(keys_in_plane))))

    def _row_keys(self, rows: Rows) -> Floats:
        """Equal rows have equal keys, and others all but never do."""
        points = self.columns.standardise(rows)
        return (points * np.cos(np.arange(points.shape[1]))).sum(axis=1)

    @cached_property
    def pooled_statistics(self) -> Statistics:
        """The moments of all the rows, as one component."""
        tracker = self.tracker(1)
        tracker.assign(None)
        return tracker.statistics


class ArraySource(Source):
    """Rows in arrays or memory maps, read in place and standardised on the way."""

    rows: Rows

    def __init__(self, rows: Rows, columns: Columns, workers: Workers) -> None:
        super().__init__(rows, columns, workers)
        self.table = columns.table(rows)

    @classmethod
    def alone(cls, rows: Rows, columns: Columns) -> "ArraySource":
        """Return a source for the calling thread alone, which is already one of several."""
        return cls(rows, columns, Workers(1))

    def tracker(self, n_components: int, remember: bool | None = None) -> Tracker:
        """Return empty moments that passes over these rows can fill and keep current."""
        G, d = n_components, self.n_columns
        if remember is None:
            remember = self.n_rows * G <= (_MOST_CELLS if skipping_pays(G, d) else _FEW_CELLS)
        chunks = split_rows(self.n_rows, self.work_per_row(G), 3 * G * d // 2)
        return ArrayTracker(self.table, chunks, G, remember, self.workers)

    def per_row(self, task: Callable[["ArraySource"], Any]) -> Any:
        """Return the array that a task makes of the rows."""
        return task(self)

    def subsample(self, size: int, rng: np.random.Generator) -> "ArraySource":
        """Return about `size` random rows, or this source if it has not many more."""
        return self if self.n_rows < 2 * size else super().subsample(size, rng)

    def distinct(self) -> "ArraySource":
        """Return each distinct row once, with its summed weight, in an order set by the values."""
        rows = self.rows
        keys = self._row_keys(rows) + (0 if rows.labels is None else np.pi * rows.labels)
        _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
        weights = np.bincount(copies, rows.weights).astype(float)
        return self.over(replace(rows.take(firsts[weights > 0]), weights=weights[weights > 0]))

    def score(self, mixture: "kernels.Mixture", **outputs: Any) -> None:
        """Fill arrays with each row's results: see ``kernels.score_rows``."""
        self.for_each_chunk(partial(kernels.score_rows, **outputs), mixture)

    def responsibilities(self, mixture: "kernels.Mixture", **outputs: Any) -> Floats:
        """Return the rows' responsibilities, (n, G), and fill any other outputs of `score`."""
        out = np.empty((self.n_rows, mixture.n_components))
        self.score(mixture, responsibilities=out, **outputs)
        return out

    def mix_linear(
        self, mixture: "kernels.Mixture", slopes: Floats, intercepts: Floats, hard: bool = False
    ) -> Floats:
        """Return each row's average of the components' affine functions of x, (n, K)."""
        out = np.empty((self.n_rows, slopes.shape[1]))
        self.for_each_chunk(
            partial(kernels.mix_linear, slopes=slopes, intercepts=intercepts, hard=hard, out=out),
            mixture,
        )
        return out

    def for_each_chunk(self, kernel: Callable[..., bool], mixture: "kernels.Mixture") -> None:
        """Run a kernel of ``scoring.pxi`` or its like on all the rows, and refuse bad values."""
        unread = self.columns.left_out  # the kernels check only the columns that they read

        def is_finite(chunk: tuple[int, int]) -> bool:
            if len(unread) and not np.isfinite(self.rows.X[slice(*chunk), unread]).all():
                return False
            return kernel(self.table, mixture, *chunk)

        chunks = split_rows(self.n_rows, 10 * mixture.n_components * self.n_columns)
        if not all(self.workers.map(is_finite, chunks)):
            refuse_bad_values(self.rows)
