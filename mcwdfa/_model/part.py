"""What a model asks of each of its parts.

A part is one factor of every component's density, over some of the columns. It holds constraints
and penalties, and never changes; its parameters travel in a record of its own type. Only the
abstract methods must be written. The others do nothing unless a part needs them.
"""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

import numpy as np

from .._core import kernels
from .._data.columns import Columns
from .._data.source import Source
from .._data.statistics import Statistics
from .._support.archive import Archive, Contents
from .._support.records import Floats, Indices, PerComponent, Portable
from .._support.threads import Workers
from .collapse import Collapse
from .facts import DataFacts

Record = TypeVar("Record", bound=PerComponent)


class Budget(NamedTuple):
    """How hard an update that iterates may work."""

    n_rows: float  # it may cost about as much as the densities of this many
    tol: float  # and stops at a step that gains less log-likelihood
    workers: Workers


class Part(Portable, ABC, Generic[Record]):
    """One factor of every component's density."""

    name: ClassVar[str]  # no model has two parts of one name

    @property
    @abstractmethod
    def columns(self) -> range:
        """The model's columns whose density it gives. It may depend on those before them."""

    # An iteration

    @abstractmethod
    def update(self, statistics: Statistics, previous: Record | None, budget: Budget) -> Record:
        """Return parameters that suit the statistics better than the previous ones, if any."""

    @abstractmethod
    def density(self, means: Floats, record: Record) -> "kernels.Density":
        """Return the compiled density, given the components' means of all the columns."""

    def penalty_of(self, record: Record) -> float:
        """Return what the objective subtracts from the log-likelihood."""
        return 0.0

    @abstractmethod
    def find_collapse(self, statistics: Statistics, record: Record) -> Collapse | None:
        """Find a component whose variance went to zero because its own rows agree."""

    @property
    def least_rows(self) -> int:
        """The fewest distinct rows that a sound component has."""
        return 2

    # Moves that iterations cannot make. Each returns None unless it gains more than `tol`.

    def reseed(self, statistics: Statistics, record: Record, tol: float) -> Record | None:
        """Return better parameters from a fresh guess."""
        return None

    def jump(
        self,
        statistics: Statistics,
        record: Record,
        rounds: int,
        tol: float,
        rng: np.random.Generator,
    ) -> Record | None:
        """Return better parameters from some rounds of leaps to other local optima."""
        return None

    def follow_ridge(self, statistics: Statistics, record: Record, tol: float) -> Record | None:
        """Return parameters that are further along the way on which `update` is crawling."""
        return None

    # Penalties and guards. Each returns the part as it should then be.

    def check_enough_rows(self, facts: DataFacts, is_penalised: bool) -> None:
        """Refuse data on which the likelihood has no bound."""

    def guarded(self, facts: DataFacts) -> Self:
        """Make it safe against whatever degeneracy the data themselves have."""
        return self

    def with_penalty(self, alpha: float, n_components: int) -> Self:
        """Put it under the penalty that the user gave."""
        return self

    def tuned(self, statistics: Statistics, facts: DataFacts) -> Self:
        """Put it under the penalty that suits these components best."""
        return self

    def tuned_for_search(self, sample: Source, facts: DataFacts) -> Self:
        """Put it under one penalty that suits any components, so that starts can be compared."""
        return self

    def damped(self, n_rows: float, n_components: int) -> Self:
        """Put it under a penalty so strong that it cannot fit the noise of a random start."""
        return self

    def with_penalty_of(self, other: Self) -> Self:
        """Borrow the penalty of a related model's part."""
        return self

    # Comparing models

    def restrictions(self) -> frozenset[str]:
        """Return the constraints that bind. A part with more of them is nested in this one.

        Those that need two components to bind are named "shared" something.
        """
        return frozenset()

    def concluded(self, statistics: Statistics, record: Record, workers: Workers) -> Self:
        """Return the part with whatever is worked out only once, at the end of a fit."""
        return self

    @abstractmethod
    def n_parameters(self, statistics: Statistics, record: Record) -> float:
        """Return the number of identified continuous parameters, the means apart."""

    def log_n_choices(self, n_components: int) -> float:
        """Return the log of the number of discrete structures that a fit chooses among."""
        return 0.0

    def adopt(self, record: Record) -> Record:
        """Return the parameters of this part, or of one nested in it, as its own."""
        return record

    # What users see

    def reordered(self, components: Indices) -> Self:
        """Return the part for the components in another order."""
        return self

    def canonical(self, record: Record) -> Record:
        """Return the same densities, with whatever each component leaves free set by convention."""
        return record

    def matched(self, record: Record) -> Record:
        """Return canonical parameters that are numbered and signed alike in all the components."""
        return record

    @abstractmethod
    def attributes(self, columns: Columns, means: Floats, record: Record) -> dict[str, Any]:
        """Return the estimator's fitted attributes that describe it, in the user's units."""

    @abstractmethod
    def write(self, record: Record) -> Contents:
        """Return the parameters and any fitted penalty, under their names in a model file."""

    @abstractmethod
    def read(self, archive: Archive, n_components: int) -> tuple[Self, Record]:
        """Return the part under its fitted penalty, and its parameters, from a model file."""
