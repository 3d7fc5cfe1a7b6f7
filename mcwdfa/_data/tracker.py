"""Keeping each component's statistics current from one pass over the data to the next.

A pass need only add the rows whose responsibilities have changed. To know which, it remembers the
old ones, or where they would not fit in memory it works them out again from the old parameters.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from math import isfinite
from typing import Any

import numpy as np

from .._core import kernels
from .._support.records import Floats
from .._support.threads import Workers
from .statistics import Statistics

# The largest error that skipping a row in one pass may leave in its responsibilities.
NEGLIGIBLE = 1e-10

# Unlike the mixture that it compiles, this can be sent to another process.
MakeMixture = Callable[[], "kernels.Mixture"]


@dataclass(slots=True)
class Sums:
    """What one pass adds up."""

    log_likelihood: float
    chunks: list[Floats]  # for ``kernels.absorb``


@dataclass(slots=True)
class _Moments:
    """The running averages that ``kernels.absorb`` adds each pass's sums to."""

    counts: Floats  # (G,) rows, by weight and responsibility
    weights: Floats  # (G,) what the means and covariances are averages over
    means: Floats  # (G, d)
    covariances: Floats  # (G, d, d)
    peak_scatters: Floats  # (G, d) the largest sums of squares, by which cancellation is judged


def skipping_pays(n_components: int, n_columns: int) -> bool:
    """Return whether old responsibilities are worth a cost that grows as G d, to save one of d²."""
    return n_columns >= 4 * n_components


class Tracker(ABC):
    """The statistics of G components under the latest responsibilities of a source's rows."""

    def __init__(self, n_components: int, n_columns: int, remember: bool) -> None:
        G, d = n_components, n_columns
        self._moments = moments = _Moments(
            np.zeros(G), np.zeros(G), np.zeros((G, d)), np.zeros((G, d, d)), np.zeros((G, d))
        )
        # Those of the last pass, which the next will overwrite.
        self.statistics = Statistics(moments.counts, moments.means, moments.covariances)
        self._remember = remember
        self._replay = not remember and skipping_pays(G, d)
        self._earlier: MakeMixture | None = None

    def assign(self, memberships: Any) -> None:
        """Count components, (n,), or probabilities, (n, G); None is the first component."""
        self._earlier = None
        self._count(lambda afresh: self._count_memberships(memberships, afresh), self._remember)

    def scan(self, mixture: MakeMixture, negligible: float = NEGLIGIBLE) -> float:
        """Count the responsibilities under a mixture, and return its log-likelihood."""
        earlier = self._earlier
        negligible = negligible if self._remember else NEGLIGIBLE  # else the errors would add up
        total = self._count(
            lambda afresh: self._count_posterior(
                mixture, None if afresh else earlier, negligible, afresh
            ),
            self._remember or earlier is not None,
        )
        self._earlier = mixture if self._replay and isfinite(total) else None
        return total

    def _count(self, count: Callable[[bool], Sums], incremental: bool) -> float:
        sums = count(False) if incremental else self._count_afresh(count)
        if kernels.absorb(self._moments, sums.chunks):  # much has cancelled
            sums = self._count_afresh(count)  # about the new means
            kernels.absorb(self._moments, sums.chunks)
        return sums.log_likelihood

    def _count_afresh(self, count: Callable[[bool], Sums]) -> Sums:
        self._moments.counts.fill(0)
        self._moments.weights.fill(0)
        self._moments.peak_scatters.fill(0)
        return count(True)

    @abstractmethod
    def _count_memberships(self, memberships: Any, afresh: bool) -> Sums: ...

    @abstractmethod
    def _count_posterior(
        self, mixture: MakeMixture, earlier: MakeMixture | None, negligible: float, afresh: bool
    ) -> Sums: ...


class ArrayTracker(Tracker):
    """Passes over chunks of one table, on threads."""

    def __init__(
        self,
        table: "kernels.Table",
        chunks: list[tuple[int, int]],
        n_components: int,
        remember: bool,
        workers: Workers,
    ) -> None:
        super().__init__(n_components, table.n_columns, remember)
        self._workers = workers
        self._tallies = [kernels.Tally(table, *chunk, n_components, remember) for chunk in chunks]
        self._sums = [tally.sums for tally in self._tallies]

    def _count_memberships(self, memberships: Any, afresh: bool) -> Sums:
        return self._pass(lambda t: t.count_memberships(memberships, self._moments.means), afresh)

    def _count_posterior(
        self, mixture: MakeMixture, earlier: MakeMixture | None, negligible: float, afresh: bool
    ) -> Sums:
        now, before, means = mixture(), earlier() if earlier else None, self._moments.means
        return self._pass(lambda t: t.count_posterior(now, before, means, negligible), afresh)

    def _pass(self, count: Callable[["kernels.Tally"], float], afresh: bool) -> Sums:
        if afresh:
            for tally in self._tallies:
                tally.forget()
        return Sums(sum(self._workers.map(count, self._tallies)), self._sums)
