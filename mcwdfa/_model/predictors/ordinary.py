"""Ordinary factors: C = Λ Λ' + Ψ, with every predictor loading on every factor."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from ..._core import kernels
from ..._data.columns import Columns
from ..._data.statistics import Statistics
from ..._support.archive import POSITIVE, Archive, Contents
from ..._support.records import Floats
from ..alignment import leading_signs, rotation_toward
from .disjoint import Disjoint
from .factors import Factors, FactorStructure

_MOST_STEPS, _LEAST_STEPS = 100, 2  # in one update
_ROWS_IN_A_STEP, _ROWS_FOR_A_FACTOR = 500, 200  # its cost in rows' densities
_ROUNDS_IN_A_JUMP = 3  # one of ours costs about as much as that many rounds of disjoint ones
_LIFT = 10  # a guess gives one part in this many of the common variance back to the uniqueness


@dataclass(frozen=True)
class Ordinary(FactorStructure[Factors]):
    """Constraints on ordinary factors, whose loadings are Λ', (G, Q, p)."""

    n_factors: int
    floors: Floats  # (p,) of the uniquenesses
    shape: Floats  # (p,) an isotropic Ψ is a multiple of this, in standardised units
    shared_loadings: bool = False
    shared_uniquenesses: bool = False
    isotropic: bool = False

    @classmethod
    def for_columns(
        cls,
        columns: Columns,
        n_factors: int,
        *,
        shared_loadings: bool,
        shared_uniquenesses: bool,
        isotropic: bool,
    ) -> Self:
        """Check a user's choices against the columns."""
        columns.check_n_factors(n_factors)
        return cls(
            n_factors,
            *columns.uniqueness_limits(isotropic),
            shared_loadings=shared_loadings,
            shared_uniquenesses=shared_uniquenesses,
            isotropic=isotropic,
        )

    @property
    def shares_parameters(self) -> bool:
        return self.shared_loadings or self.shared_uniquenesses

    def seed(self, statistics: Statistics) -> Factors:
        """Start from disjoint factors, which lie close to the leading ones."""
        disjoint = Disjoint(
            self.n_factors,
            self.floors,
            self.shape,
            fixed=np.full(len(self.floors), -1),
            shared_partition=self.shared_loadings,
            shared_loadings=self.shared_loadings,
            shared_uniquenesses=self.shared_uniquenesses,
            isotropic=self.isotropic,
        )
        loadings, uniquenesses = disjoint.factors(disjoint.seed(statistics))
        if not self.isotropic:  # a block's lone predictor would otherwise keep its whole factor
            uniquenesses += self._lift((loadings**2).sum(axis=2))
        return Factors(np.ascontiguousarray(loadings.mT), uniquenesses)

    def refine(self, statistics: Statistics, record: Factors, n_rows: float, tol: float) -> None:
        rows_per_step = _ROWS_IN_A_STEP + _ROWS_FOR_A_FACTOR * self.n_factors
        max_steps = min(_LEAST_STEPS + int(n_rows / rows_per_step), _MOST_STEPS)
        self._ascend(statistics, record, max_steps, tol)

    def _lift(self, common_variances: Floats) -> Floats:
        lift = common_variances / _LIFT
        return lift.mean(axis=0) if self.shared_uniquenesses else lift

    def _ascend(
        self, statistics: Statistics, record: Factors, max_steps: int, tol: float
    ) -> Floats:
        deviances = np.empty(len(record.loadings))
        kernels.refine_factors(self, statistics, record, max_steps, tol, deviances)
        return deviances

    def reseed(self, statistics: Statistics, record: Factors, tol: float) -> Factors | None:
        return self._keep_better(statistics, record, lambda _: self.seed(statistics), 1, tol)

    def jump(
        self,
        statistics: Statistics,
        record: Factors,
        rounds: int,
        tol: float,
        rng: np.random.Generator,
    ) -> Factors | None:
        propose = partial(self._refound, statistics, rng=rng)
        return self._keep_better(statistics, record, propose, 1 + rounds // _ROUNDS_IN_A_JUMP, tol)

    def _keep_better(
        self,
        statistics: Statistics,
        record: Factors,
        propose: Callable[[Factors], Factors],
        n_trials: int,
        tol: float,
    ) -> Factors | None:
        """Climb from each proposal, and keep it in the components where it ends higher."""
        record = record.copy()
        before = least = self._ascend(statistics, record, 0, tol)
        for _ in range(n_trials):
            trial = propose(record)
            deviances = self._ascend(statistics, trial, _MOST_STEPS, tol / 10)
            gains = (least - deviances) / 2
            if self.shares_parameters:
                gains[:] = gains.sum()
            record.put(np.flatnonzero(gains > tol), trial)
            least = np.where(gains > tol, deviances, least)
        return record if (before - least).sum() / 2 > tol else None

    def _refound(
        self, statistics: Statistics, record: Factors, rng: np.random.Generator
    ) -> Factors:
        """Replace one of the weaker factors with one that follows a random predictor."""
        p, trial = len(self.floors), self.canonical(record)
        q, j = self.n_factors - 1 - (rng.geometric(0.5) - 1) % self.n_factors, rng.integers(p)
        trial.loadings[:, q] = 0
        left = statistics.covariances[:, j, :p] - np.vecmat(trial.loadings[:, :, j], trial.loadings)
        if self.shared_loadings:
            left[:] = np.average(left, axis=0, weights=statistics.counts)
        trial.loadings[:, q] = left / np.sqrt(np.abs(left[:, [j]]) + self.floors[j])
        if not self.isotropic:
            trial.uniquenesses += self._lift((record.loadings**2).sum(axis=1))
            trial.uniquenesses[:, j] = self.floors[j] + trial.uniquenesses[:, j] / _LIFT
        return trial

    def deviance(self, statistics: Statistics, record: Factors) -> float:
        return float(self._ascend(statistics, record, 0, 0).sum())

    def density(self, means: Floats, record: Factors) -> "kernels.Density":
        return kernels.FactorDensity(means, record)

    def factors(self, record: Factors) -> tuple[Floats, Floats]:
        return record.loadings.mT, record.uniquenesses

    def canonical(self, record: Factors) -> Factors:
        """Rotate so that Λ' Ψ⁻¹ Λ is diagonal and falling, with each largest loading positive."""
        uniquenesses = record.uniquenesses[:1] if self.shared_loadings else record.uniquenesses
        rotations = np.linalg.svd(record.loadings / np.sqrt(uniquenesses)[:, None], False)[0]
        rotated = Factors(rotations.mT @ record.loadings, record.uniquenesses.copy())
        signs = leading_signs(self.standardised_loadings(rotated))
        rotated.loadings *= (signs[:1] if self.shared_loadings else signs)[:, :, None]
        return rotated

    def matched(self, record: Factors) -> Factors:
        """Rotate each later component's factors to be as like the first's as they can."""
        if self.shared_loadings:
            return record
        loadings, record = self.standardised_loadings(record), record.copy()
        record.loadings[1:] = rotation_toward(loadings[0].T @ loadings[1:]).mT @ record.loadings[1:]
        return record

    def n_parameters(self, statistics: Statistics, record: Factors) -> int:
        G, Q, p = record.loadings.shape
        each_loadings, each_uniquenesses = p * Q - Q * (Q - 1) // 2, 1 if self.isotropic else p
        n_uniquenesses = each_uniquenesses * (1 if self.shared_uniquenesses else G)
        saturated = p * (p + 1) // 2  # with too many factors, only C itself is identified
        if self.shared_loadings:
            return min(each_loadings, saturated - each_uniquenesses) + n_uniquenesses
        return min(G * each_loadings + n_uniquenesses, G * saturated)

    def restrictions(self) -> frozenset[str]:
        in_force = {
            "shared Λ": self.shared_loadings,
            "shared Ψ": self.shared_uniquenesses,
            "isotropic": self.isotropic,
        }
        return frozenset(name for name in in_force if in_force[name])

    def caveats(self, record: Factors, name: Callable[[np.ndarray], str]) -> list[str]:
        p, Q = len(self.floors), self.n_factors
        if self.isotropic or (p - Q) ** 2 >= p + Q:
            return []
        return [f"{p} predictors are too few to identify the loadings of {Q} factors."]

    def write(self, record: Factors) -> Contents:
        return Contents(
            arrays={"dense/loadings": record.loadings, "dense/uniquenesses": record.uniquenesses}
        )

    def read(self, archive: Archive, n_components: int) -> tuple[Self, Factors]:
        G, p = n_components, len(self.floors)
        return self, Factors(
            loadings=archive.floats("dense/loadings", G, self.n_factors, p),
            uniquenesses=archive.floats("dense/uniquenesses", G, p, least=POSITIVE),
        )
