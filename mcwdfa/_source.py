"""Passes over rows held in arrays: parameters go in, and moments or per-row results come out."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ._columns import Columns
from ._core import kernels
from ._records import Floats, Indices, Moments, Rows
from ._threads import Workers, split_rows
from ._validation import refuse_bad_values

# The largest error that skipping rows may leave in any responsibility that the moments count.
NEGLIGIBLE = 1e-10


class ArraySource:
    """Rows in memory, read in place and standardised on the way."""

    def __init__(self, rows: Rows, columns: Columns, workers: Workers) -> None:
        self.rows, self.columns, self.workers = rows, columns, workers
        self.table = columns.table(rows)
        self.n_rows, self.total_weight = len(rows.X), rows.total_weight

    def work_per_row(self, n_components: int) -> int:
        """Return roughly how many multiplications a row adds to an iteration."""
        d = self.table.n_columns
        return d * (8 * n_components + d // 2)

    def tracker(self, n_components: int, remember: bool | None = None) -> "MomentTracker":
        """Return empty moments that passes over these rows can fill and keep current."""
        if remember is None:  # remembered responsibilities save work as d², and take memory as G
            remember = (
                4 * n_components <= self.table.n_columns or self.n_rows * n_components <= 2**20
            )
        return MomentTracker(self, n_components, remember)

    def subsample(self, size: int, rng: np.random.Generator) -> "ArraySource":
        """Return about `size` random rows, or this source if it has not many more."""
        weights, labels = self.rows.weights, self.rows.labels
        usable = np.ones(self.n_rows, bool) if weights is None else weights > 0
        if np.count_nonzero(usable) < 2 * size:
            return self
        # Known rows are drawn apart from the rest, since a few of them can name the components.
        kinds = [usable] if labels is None else [usable & (labels < 0), usable & (labels >= 0)]
        chosen = [
            rng.choice(indices, min(size, len(indices)), replace=False, shuffle=False)
            for indices in map(np.flatnonzero, kinds)
        ]
        return self.over(self.rows.take(np.sort(np.concatenate(chosen))))

    def distinct_row_weights(self, enough: int) -> Floats:
        """Return each distinct row's summed weight, or stop reading once there are enough."""
        size = enough + 8
        while True:
            head = self.rows.take(slice(size))
            keys = np.concatenate(
                [self._row_keys(head.take(slice(i, i + 4096))) for i in range(0, len(head.X), 4096)]
            )
            weights = np.bincount(np.unique(keys, return_inverse=True)[1], head.weights)
            if np.count_nonzero(weights) >= enough or size >= self.n_rows:
                return weights[weights > 0].astype(float)
            size *= 4

    def _row_keys(self, rows: Rows) -> Floats:
        """Equal rows have equal keys, and others all but never do."""
        points = self.columns.standardise(rows)
        return (points * np.cos(np.arange(points.shape[1]))).sum(axis=1)

    @cached_property
    def pooled_moments(self) -> Moments:
        """The moments of all the rows, as one component."""
        tracker = self.over(replace(self.rows, labels=None)).tracker(1, remember=False)
        tracker.assign(np.zeros(self.n_rows, np.intp))
        return tracker.moments

    def over(self, rows: Rows) -> "ArraySource":
        """Return a source of other rows, in the same units."""
        return ArraySource(rows, self.columns, self.workers)

    def score(self, mixture: "kernels.Mixture", **outputs: Any) -> None:
        """Fill arrays with each row's results: see ``kernels.score_rows``."""
        self._for_each_chunk(partial(kernels.score_rows, **outputs), mixture)

    def mix_linear(
        self, mixture: "kernels.Mixture", slopes: Floats, intercepts: Floats, hard: bool = False
    ) -> Floats:
        """Return each row's average of the components' affine functions of x, (n, K)."""
        out = np.empty((self.n_rows, slopes.shape[1]))
        self._for_each_chunk(
            partial(kernels.mix_linear, slopes=slopes, intercepts=intercepts, hard=hard, out=out),
            mixture,
        )
        return out

    def _for_each_chunk(self, kernel: Callable[..., bool], mixture: "kernels.Mixture") -> None:
        chunks = split_rows(self.n_rows, 10 * mixture.n_components * self.table.n_columns)
        if not all(self.workers.map(lambda chunk: kernel(self.table, mixture, *chunk), chunks)):
            refuse_bad_values(self.rows)


class MomentTracker:
    """The moments of G components under the latest responsibilities of a source's rows."""

    def __init__(self, source: ArraySource, n_components: int, remember: bool) -> None:
        table, G, d = source.table, n_components, source.table.n_columns
        self.moments = Moments(np.zeros(G), np.zeros((G, d)), np.zeros((G, d, d)))
        self._peak_scatters = np.zeros((G, d))
        self._workers, self._remember = source.workers, remember
        self._tallies = [
            kernels.Tally(table, start, stop, G, self._remember)
            for start, stop in split_rows(table.n_rows, source.work_per_row(G), 3 * G * d // 2)
        ]
        self._sums = [tally.sums for tally in self._tallies]

    def assign(self, memberships: Floats | Indices) -> None:
        """Count given memberships: components, (n,), or probabilities, (n, G)."""
        self._count(lambda tally: tally.count_memberships(memberships, self.moments.means))

    def scan(self, mixture: "kernels.Mixture", negligible: float = NEGLIGIBLE) -> float:
        """Count the responsibilities under a mixture, and return its log-likelihood."""
        return self._count(
            lambda tally: tally.count_posterior(mixture, self.moments.means, negligible)
        )

    def _count(self, count: Callable[["kernels.Tally"], float]) -> float:
        afresh = not self._remember
        for _ in range(2):
            if afresh:
                self.moments.weights.fill(0)
                self._peak_scatters.fill(0)
                for tally in self._tallies:
                    tally.forget()
            total = sum(self._workers.map(count, self._tallies))
            # If much has cancelled, count again about the new means.
            afresh = kernels.absorb(self.moments, self._sums, self._peak_scatters)
            if not afresh:
                break
        return total
