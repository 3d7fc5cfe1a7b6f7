"""The best distinct local optima that a search has found."""

from dataclasses import dataclass
from functools import cached_property
from math import inf, isfinite

import numpy as np

from ..._data.source import ArraySource
from ..._model.model import Model, Parameters
from ..._support.records import Floats, Indices
from .memberships import match_components

_CAPACITY = 10
# Optima that differ in a smaller share of the rows are variants of one solution.
_LEAST_DIFFERENCE = 0.02

# Whether a solution is sound, and its objective: any sound one beats any collapsed one.
Rank = tuple[bool, float]


@dataclass(frozen=True, eq=False)
class Optimum:
    """Where one attempt ended."""

    objective: float
    sound: bool
    parameters: Parameters
    model: Model
    source: ArraySource

    def rank(self) -> Rank:
        """Return the key that orders optima."""
        return self.sound, self.objective

    @cached_property
    def rows(self) -> tuple[Floats, Floats]:
        """The rows' responsibilities, (n, G), and log-densities, (n,)."""
        logs, mixture = np.empty(self.source.n_rows), self.model.mixture(self.parameters)
        return self.source.responsibilities(mixture, log_densities=logs), logs

    def match(self, other: "Optimum") -> Indices:
        """Return the other's component for each of ours."""
        return match_components(self.rows[0].T @ other.rows[0])

    def is_variant_of(self, other: "Optimum") -> bool:
        """Return whether the two put nearly all the rows in the same components."""
        differences = self.rows[0] - other.rows[0][:, self.match(other)]
        return bool(np.vdot(differences, differences) < 2 * _LEAST_DIFFERENCE * len(differences))


class Pool:
    """Optima, best first. Only the best of variants stays, so that crossing gives something new."""

    def __init__(self) -> None:
        self.members: list[Optimum] = []

    @property
    def best_rank(self) -> Rank:
        """The rank of the best member."""
        return self.members[0].rank() if self.members else (False, -inf)

    @property
    def best_objective(self) -> float:
        """The objective of the best sound member, or −∞."""
        sound, objective = self.best_rank
        return objective if sound else -inf

    @property
    def threshold(self) -> Rank:
        """The rank that a newcomer must beat."""
        return self.members[-1].rank() if len(self.members) == _CAPACITY else (False, -inf)

    def add(self, optimum: Optimum) -> None:
        """Keep the optimum, unless better ones fill the pool or a better variant is in it."""
        if not isfinite(optimum.objective) or optimum.rank() < self.threshold:
            return
        variants = [other for other in self.members if optimum.is_variant_of(other)]
        if all(other.rank() < optimum.rank() for other in variants):
            members = [other for other in self.members if other not in variants] + [optimum]
            self.members = sorted(members, key=Optimum.rank, reverse=True)[:_CAPACITY]

    def draw(self, rng: np.random.Generator, besides: Optimum | None = None) -> Optimum:
        """Return a random member, better ones more often; `besides` only if it is alone."""
        members = [member for member in self.members if member is not besides] or self.members
        return members[int(len(members) * rng.random() ** 1.5)]
