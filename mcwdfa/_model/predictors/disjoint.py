"""Disjoint factors: C = W V Φ V' W + Ψ, with each predictor loading on one factor."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..._core import kernels
from ..._data.columns import Columns
from ..._data.statistics import Statistics
from ..._data.validation import check_codes, check_flag
from ..._support.archive import POSITIVE, Archive, Contents
from ..._support.records import Floats, Indices
from ..alignment import leading_signs, match_blocks, number_alike, sign_alike
from ..facts import DataFacts
from .counting import count_unidentified, log_n_partitions
from .factors import Factors, FactorStructure

_DEPENDENT_FLOOR = 0.05  # of the uniqueness of a predictor that others determine
_MOST_SWEEPS = 100  # in one update
_ROWS_IN_A_SWEEP, _ROWS_FOR_A_FACTOR = 1000, 10  # its cost in rows' densities, besides p
_MOST_JUMP_WORK = 4_000_000  # in a round; a jump costs about p²
_DRAWS_IN_A_JUMP = 4


@dataclass(slots=True)
class Blocks(Factors):
    """The parameters of disjoint factors. The loadings are the diagonal of W, (G, p)."""

    partition: Indices  # (G, p) V, as each predictor's factor
    correlations: Floats  # (G, Q, Q) Φ, or (G, Q, 1) its diagonal for independent factors


@dataclass(frozen=True)
class Disjoint(FactorStructure[Blocks]):
    """Constraints on disjoint factors."""

    CHOICES = ("V shared", "W shared", "Ψ shared", "Ψ isotropic")

    n_factors: int
    floors: Floats  # (p,) of the uniquenesses
    shape: Floats  # (p,) an isotropic Ψ is a multiple of this, in standardised units
    fixed: Indices  # (p,) each predictor's factor, or −1 where it is free
    shared_partition: bool = False
    shared_loadings: bool = False
    shared_uniquenesses: bool = False
    isotropic: bool = False
    correlated: bool = False

    @classmethod
    def for_columns(
        cls,
        columns: Columns,
        n_factors: int,
        partition: Any,
        correlated: Any,
        constraints: tuple[bool, ...] = (False,) * len(CHOICES),
    ) -> Self:
        """Check a user's choices against the columns. The constraints are those of CHOICES."""
        shared_partition, shared_loadings, shared_uniquenesses, isotropic = constraints
        columns.check_n_factors(n_factors)
        fixed = _fixed_factors(partition, columns, n_factors)
        check_flag(correlated, "correlated")
        return cls(
            n_factors,
            *columns.uniqueness_limits(isotropic),
            fixed=fixed,
            shared_partition=shared_partition,
            shared_loadings=shared_loadings,
            shared_uniquenesses=shared_uniquenesses,
            isotropic=isotropic,
            correlated=bool(correlated) and n_factors > 1,
        )

    @property
    def shares_parameters(self) -> bool:
        return self.shared_partition or self.shared_loadings or self.shared_uniquenesses

    def seed(self, statistics: Statistics) -> Blocks:
        G, p, Q = len(statistics.counts), len(self.floors), self.n_factors
        links = np.zeros((G, Q, Q if self.correlated else 1))
        blocks = Blocks(np.zeros((G, p)), np.zeros((G, p)), np.zeros((G, p), np.intp), links)
        kernels.BlockSolver(self, statistics, blocks).seed()
        return blocks

    def guarded(self, facts: DataFacts) -> Self:
        """Keep a singular Φ from copying an exact dependency, whose likelihood has no bound.

        The first component to do so would take all the rows.
        """
        if not self.correlated or self.isotropic:
            return self
        floors, dependent = self.floors.copy(), facts.dependent_predictors
        floors[dependent] = np.maximum(floors[dependent], _DEPENDENT_FLOOR)
        return replace(self, floors=floors)

    def adopt(self, record: Blocks) -> Blocks:
        return (
            replace(record, correlations=self.correlations(record)) if self.correlated else record
        )

    def refine(self, statistics: Statistics, record: Blocks, n_rows: float, tol: float) -> None:
        rows_per_sweep = _ROWS_IN_A_SWEEP + _ROWS_FOR_A_FACTOR * self.n_factors + len(self.floors)
        max_sweeps = min(1 + int(n_rows / rows_per_sweep), _MOST_SWEEPS)
        kernels.BlockSolver(self, statistics, record).refine(max_sweeps, tol)

    def reseed(self, statistics: Statistics, record: Blocks, tol: float) -> Blocks | None:
        trial = record.copy()
        return trial if kernels.BlockSolver(self, statistics, trial).reseed(tol) > tol else None

    def jump(
        self,
        statistics: Statistics,
        record: Blocks,
        rounds: int,
        tol: float,
        rng: np.random.Generator,
    ) -> Blocks | None:
        per_round = min(self.n_factors, 1 + _MOST_JUMP_WORK // len(self.floors) ** 2)
        draws, trial = rng.random((rounds * per_round, _DRAWS_IN_A_JUMP)), record.copy()
        return (
            trial if kernels.BlockSolver(self, statistics, trial).jump(draws, tol) > tol else None
        )

    def deviance(self, statistics: Statistics, record: Blocks) -> float:
        return kernels.BlockSolver(self, statistics, record).deviance()

    def density(self, means: Floats, record: Blocks) -> "kernels.Density":
        return kernels.DisjointDensity(means, record, self.n_factors)

    def factors(self, record: Blocks) -> tuple[Floats, Floats]:
        return np.where(self._members(record), record.loadings[:, :, None], 0), record.uniquenesses

    def correlations(self, record: Blocks) -> Floats:
        if record.correlations.shape[2] == 1:
            return super().correlations(record)
        return record.correlations.copy()

    def omitted_correlations(self, statistics: Statistics, record: Blocks) -> Floats | None:
        return None if self.correlated else self.score_correlations(statistics, record)

    def partition(self, record: Blocks) -> Indices:
        return record.partition

    def alignment(self, reference: Blocks, record: Blocks) -> Floats:
        """Only reorder the factors and change their signs."""
        return match_blocks(
            reference.partition,
            record.partition,
            self._agreement(reference, record),
            named=self.fixed,
            shared_partition=self.shared_partition,
            shared_loadings=self.shared_loadings,
        )

    def _members(self, record: Blocks) -> np.ndarray:
        return record.partition[:, :, None] == np.arange(self.n_factors)

    def canonical(self, record: Blocks) -> Blocks:
        """Settle the loadings of small blocks, and order factors by their first predictor."""
        record = record.copy()
        G, Q = len(record.partition), self.n_factors
        if self._has_conventions(G):
            self._balance_small_blocks(record)
        free = np.delete(np.arange(Q), self.fixed[self.fixed >= 0])
        firsts = self._members(record).argmax(axis=1)[:, free]
        numbers = np.tile(np.arange(Q), (G, 1))
        numbers[:, free] = free[firsts.argsort(axis=1).argsort(axis=1)]
        return self._renumbered(record, numbers)

    def matched(self, record: Blocks) -> Blocks:
        """Give factors with the same predictors one number and one direction."""
        G = len(record.partition)
        if G > 1 and not self.shared_partition:
            numbers = number_alike(self.standardised_loadings(record), self.fixed)
            record = self._renumbered(record, numbers)
        record, loadings = record.copy(), self.standardised_loadings(record)
        if G > 1 and self.shared_loadings and not self.shared_partition:
            # Blocks overlap across components, so only the sign of the whole of W is free.
            record.loadings *= leading_signs(loadings.sum(axis=(0, 2))[:, None])
            return record
        signs = sign_alike(loadings)
        record.loadings *= np.take_along_axis(signs, record.partition, axis=1)
        if self.correlated:
            record.correlations *= signs[:, :, None] * signs[:, None]
        return record

    def _renumbered(self, record: Blocks, numbers: Indices) -> Blocks:
        """Return the same covariances with a new number, (G, Q), for each factor."""
        record = replace(record, partition=np.take_along_axis(numbers, record.partition, axis=1))
        if self.correlated:
            order, g = numbers.argsort(axis=1), np.arange(len(numbers))[:, None, None]
            record.correlations = record.correlations[g, order[:, :, None], order[:, None]]
        return record

    def _has_conventions(self, n_components: int) -> bool:
        """Return whether each block is free to have its unidentified loadings set by convention."""
        tied = n_components > 1 and (self.shared_loadings or self.shared_uniquenesses)
        return not (self.isotropic or tied)

    def unidentified(self, record: Blocks) -> np.ndarray:
        """Return which predictors, (G, p), are in blocks too small to identify their loadings."""
        sizes = self._numbered_blocks(record)[1]
        return (sizes <= (1 if self.correlated else 2)) & (self._count_unidentified(record) > 0)

    def caveats(self, record: Blocks, name: Callable[[np.ndarray], str]) -> list[str]:
        if not (unidentified := self.unidentified(record)).any():
            return []
        note = f"In blocks too small to identify their loadings: {name(unidentified)}."
        if self._has_conventions(len(unidentified)):
            note += (
                " By convention a lone predictor is its own factor, and a pair has equal "
                "standardised loadings."
            )
        return [note]

    def _numbered_blocks(self, record: Blocks) -> tuple[Indices, Indices]:
        """Return each predictor's block, numbered across the components, and that block's size."""
        blocks = record.partition + self.n_factors * np.arange(len(record.partition))[:, None]
        return blocks, np.bincount(blocks.ravel())[blocks]

    def _balance_small_blocks(self, record: Blocks) -> None:
        """Give a lone predictor all of its factor, and a pair equal standardised loadings.

        Correlations with other factors identify a pair's loadings, which then stay as they are.
        """
        G, Q = len(record.partition), self.n_factors
        blocks, sizes = self._numbered_blocks(record)
        if sizes.min() > 2:
            return
        variances = record.loadings**2 + record.uniquenesses
        correlations = np.ones(G * Q)
        np.multiply.at(correlations, blocks, np.abs(record.loadings) / np.sqrt(variances))
        uniquenesses = np.where(sizes == 1, self.floors, variances * (1 - correlations[blocks]))
        blocked = np.bincount(blocks[uniquenesses < self.floors], minlength=G * Q)[blocks]
        change = self.unidentified(record) & (blocked == 0)
        shares = np.where(sizes == 1, 1 - self.floors / variances, correlations[blocks])
        loadings = np.copysign(np.sqrt(variances * np.maximum(shares, 0)), record.loadings)
        if self.correlated:
            change &= loadings != 0
            dilution = np.ones((G, Q))
            dilution.flat[blocks[change]] = record.loadings[change] / loadings[change]
            record.correlations *= dilution[:, :, None] * dilution[:, None]
            record.correlations[:, range(Q), range(Q)] = 1
        record.uniquenesses[change], record.loadings[change] = (
            uniquenesses[change],
            loadings[change],
        )

    def n_parameters(self, statistics: Statistics, record: Blocks) -> int:
        G, p = record.partition.shape
        Q, n_correlations = self.n_factors, 0
        n_loadings = p * (1 if self.shared_loadings else G)
        n_uniquenesses = (1 if self.isotropic else p) * (1 if self.shared_uniquenesses else G)
        if self.correlated:
            n_matrices = 1 if self.shared_partition and self.shared_loadings else G
            n_correlations = n_matrices * Q * (Q - 1) // 2
        return n_loadings + n_uniquenesses + n_correlations - self._count_unidentified(record)

    def _count_unidentified(self, record: Blocks) -> int:
        alone = len(record.partition) == 1
        return count_unidentified(
            record.partition,
            self.n_factors,
            own_loadings=alone or not self.shared_loadings,
            own_uniquenesses=alone or not self.shared_uniquenesses,
            isotropic=self.isotropic,
            correlated=self.correlated,
        )

    def restrictions(self) -> frozenset[str]:
        one_partition = self.log_n_choices(1) == 0
        in_force = {
            "shared V": self.shared_partition or one_partition,
            "shared W": self.shared_loadings,
            "shared Ψ": self.shared_uniquenesses,
            "shared Φ": not self.correlated or (self.shared_partition and self.shared_loadings),
            "isotropic": self.isotropic,
            "independent": not self.correlated,
        }
        return frozenset(name for name in in_force if in_force[name])

    def log_n_choices(self, n_components: int) -> float:
        n_free = int(np.count_nonzero(self.fixed < 0))
        n_unnamed = self.n_factors - len(set(self.fixed.tolist()) - {-1})
        n_partitions = 1 if self.shared_partition else n_components
        return n_partitions * log_n_partitions(n_free, self.n_factors, n_unnamed)

    def attributes(self, columns: Columns, means: Floats, record: Blocks) -> dict[str, Any]:
        return super().attributes(columns, means, record) | {
            "partition_": columns.expand_partition(record.partition),
            "factor_correlations_": self.correlations(record),
        }

    def write(self, record: Blocks) -> Contents:
        return Contents(
            arrays={
                "disjoint/partition": record.partition,
                "disjoint/loadings": record.loadings,
                "disjoint/uniquenesses": record.uniquenesses,
                "disjoint/correlations": self.correlations(record),
            }
        )

    def read(self, archive: Archive, n_components: int) -> tuple[Self, Blocks]:
        G, p, Q = n_components, len(self.floors), self.n_factors
        correlations = archive.floats("disjoint/correlations", G, Q, Q)
        return self, Blocks(
            partition=archive.indices("disjoint/partition", G, p, within=range(Q)),
            loadings=archive.floats("disjoint/loadings", G, p),
            uniquenesses=archive.floats("disjoint/uniquenesses", G, p, least=POSITIVE),
            correlations=correlations if self.correlated else np.ones((G, Q, 1)),
        )


def _fixed_factors(partition: Any, columns: Columns, n_factors: int) -> Indices:
    """Check a user's partition, and return it for the predictors that are in the model."""
    fixed = np.full(columns.n_predictors, -1)
    if partition is None:
        return fixed
    n_columns = columns.n_features
    given = check_codes(partition, "partition", n_columns, "predictor", -1, n_factors)
    named = (given >= 0) & (columns.origins >= 0)  # a repeat speaks for its original
    fixed[columns.origins[named]] = given[named]
    clashes = np.flatnonzero(named & (fixed[columns.origins] != given))
    if len(clashes):
        raise ValueError(
            f"partition puts predictor {clashes[0]} and a copy of it in different factors."
        )
    empty = sorted(set(range(n_factors)) - set(fixed.tolist()))
    if len(empty) > np.count_nonzero(fixed < 0):
        raise ValueError(
            f"partition gives no varying predictor to the factors {empty}, and leaves too "
            "few free (-1) to fill them."
        )
    return fixed
