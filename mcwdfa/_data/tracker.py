"""Keeping each component's moments current from one pass over the data to the next.

A pass need only add the rows whose responsibilities have changed. To know which, it remembers the
old ones, or where they would not fit in memory it works them out again from the old parameters.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from math import isfinite
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core import kernels
from .._support.records import Floats, Moments, Parameters
from .._support.threads import Workers

if TYPE_CHECKING:
    from .._model.model import Model

# The largest error that skipping a row in one pass may leave in its responsibilities.
NEGLIGIBLE = 1e-10

Sums = tuple[float, list[Floats]]  # a log-likelihood, and the chunks' sums for ``kernels.absorb``


class MomentTracker(ABC):
    """The moments of G components under the latest responsibilities of a source's rows."""

    def __init__(self, n_components: int, n_columns: int, remember: bool) -> None:
        G, d = n_components, n_columns
        self.moments = Moments(np.zeros(G), np.zeros((G, d)), np.zeros((G, d, d)))
        self._peak_scatters = np.zeros((G, d))
        self._remember = remember
        # Old responsibilities cost work as G d, and save it as d².
        self._replay = not remember and d >= 4 * G
        self._earlier: Any = None

    def assign(self, memberships: Any) -> None:
        """Count components, (n,), or probabilities, (n, G); None is the first component."""
        self._earlier = None
        self._count(lambda afresh: self._count_memberships(memberships, afresh), self._remember)

    def scan(self, model: "Model", parameters: Parameters, negligible: float = NEGLIGIBLE) -> float:
        """Count the responsibilities under given parameters, and return their log-likelihood."""
        mixture, earlier = self._prepare(model, parameters), self._earlier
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
        afresh = not incremental
        for _ in range(2):
            if afresh:
                self.moments.weights.fill(0)
                self._peak_scatters.fill(0)
            total, sums = count(afresh)
            # If much has cancelled, count again about the new means.
            afresh = kernels.absorb(self.moments, sums, self._peak_scatters)
            if not afresh:
                break
        return total

    @abstractmethod
    def _prepare(self, model: "Model", parameters: Parameters) -> Any:
        """Return the mixture as the passes take it. Later changes to the parameters leave it be."""

    @abstractmethod
    def _count_memberships(self, memberships: Any, afresh: bool) -> Sums: ...

    @abstractmethod
    def _count_posterior(
        self, mixture: Any, earlier: Any, negligible: float, afresh: bool
    ) -> Sums: ...


class ArrayTracker(MomentTracker):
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

    def _prepare(self, model: "Model", parameters: Parameters) -> "kernels.Mixture":
        return model.mixture(parameters)

    def _count_memberships(self, memberships: Any, afresh: bool) -> Sums:
        return self._pass(lambda t: t.count_memberships(memberships, self.moments.means), afresh)

    def _count_posterior(self, mixture: Any, earlier: Any, negligible: float, afresh: bool) -> Sums:
        means = self.moments.means
        return self._pass(lambda t: t.count_posterior(mixture, earlier, means, negligible), afresh)

    def _pass(self, count: Callable[["kernels.Tally"], float], afresh: bool) -> Sums:
        for tally in self._tallies if afresh else ():
            tally.forget()
        return sum(self._workers.map(count, self._tallies)), self._sums
