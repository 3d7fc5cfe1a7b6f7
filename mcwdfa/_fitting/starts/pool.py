"""The best distinct local optima that a search has found."""

from dataclasses import dataclass
from functools import cached_property
from math import inf, isfinite
from typing import NamedTuple

import numpy as np

from ..._data.source import ArraySource
from ..._model.model import Model, Parameters
from ..._support.records import Floats, Indices
from . import knobs
from .memberships import match_components


class RowScores(NamedTuple):
    """What a mixture says of each row."""

    responsibilities: Floats  # (n, G)
    log_densities: Floats  # (n,)


@dataclass(frozen=True, eq=False)
class Candidate:
    """Where one attempt ended."""

    objective: float
    is_sound: bool  # no component has collapsed
    parameters: Parameters
    model: Model
    source: ArraySource

    def beats(self, other: "Candidate", by: float = 0.0) -> bool:
        """Return whether this is the better one. Any sound candidate beats any collapsed one."""
        if self.is_sound != other.is_sound:
            return self.is_sound
        return self.objective - by > other.objective

    @cached_property
    def rows(self) -> RowScores:
        """The sample's rows under these parameters."""
        logs, mixture = np.empty(self.source.n_rows), self.model.mixture(self.parameters)
        return RowScores(self.source.responsibilities(mixture, log_densities=logs), logs)

    def match(self, other: "Candidate") -> Indices:
        """Return the other's component for each of ours."""
        return match_components(self.rows.responsibilities.T @ other.rows.responsibilities)

    def is_variant_of(self, other: "Candidate") -> bool:
        """Return whether the two put nearly all the rows in the same components."""
        differences = self.rows.responsibilities - other.rows.responsibilities[:, self.match(other)]
        n_moved = np.vdot(differences, differences) / 2  # a row that moves differs in two columns
        return bool(n_moved < knobs.LEAST_DIFFERENCE * len(differences))


class Pool:
    """Candidates, best first. Of variants only the best stays, so that crossing gives new ones."""

    def __init__(self) -> None:
        self.members: list[Candidate] = []

    @property
    def best(self) -> Candidate:
        """The best member."""
        return self.members[0]

    @property
    def best_objective(self) -> float:
        """The objective of the best sound member, or −∞."""
        return self.best.objective if self.members and self.best.is_sound else -inf

    @property
    def entry_objective(self) -> float:
        """The objective that a sound newcomer must beat, or −∞."""
        return self._worst.objective if self._is_full and self._worst.is_sound else -inf

    def would_be_led_by(self, candidate: Candidate, by: float = 0.0) -> bool:
        """Return whether the candidate beats every member."""
        if not self.members:
            return isfinite(candidate.objective)
        return candidate.beats(self.best, by)

    def add(self, candidate: Candidate) -> None:
        """Keep the candidate, unless better ones fill the pool or a better variant is in it."""
        if not isfinite(candidate.objective):
            return
        if self._is_full and not candidate.beats(self._worst):
            return
        variants = [member for member in self.members if candidate.is_variant_of(member)]
        if all(candidate.beats(variant) for variant in variants):
            others = [member for member in self.members if member not in variants]
            ahead = [member for member in others if not candidate.beats(member)]
            behind = [member for member in others if candidate.beats(member)]
            self.members = [*ahead, candidate, *behind][: knobs.POOL_CAPACITY]

    def draw(self, rng: np.random.Generator, besides: Candidate | None = None) -> Candidate:
        """Return a random member, better ones more often; `besides` only if it is alone."""
        members = [member for member in self.members if member is not besides] or self.members
        return members[int(len(members) * rng.random() ** knobs.DRAW_BIAS)]

    @property
    def _worst(self) -> Candidate:
        return self.members[-1]

    @property
    def _is_full(self) -> bool:
        return len(self.members) == knobs.POOL_CAPACITY
