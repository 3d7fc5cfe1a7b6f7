"""Ordinary factors: C = Λ Λ' + Ψ, with every predictor loading on every factor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..._core import kernels
from ..._data.columns import Columns
from ..._data.statistics import Statistics
from ..._support.archive import POSITIVE, Archive
from ..._support.records import Floats, PerComponent
from ..alignment import leading_signs, rotation_toward
from .disjoint import Disjoint
from .structure import FactorStructure

_SETTLING_STEPS = 100


@dataclass(slots=True)
class Factors(PerComponent):
    """The parameters of ordinary factors."""

    loadings: Floats  # (G, Q, p) Λ'
    uniquenesses: Floats  # (G, p) the diagonal of Ψ


@dataclass(frozen=True)
class Ordinary(FactorStructure[Factors]):
    """Constraints on ordinary factors."""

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
            lift = (loadings**2).sum(axis=2) / 10
            uniquenesses += lift.mean(axis=0) if self.shared_uniquenesses else lift
        return Factors(np.ascontiguousarray(loadings.mT), uniquenesses)

    def refine(self, statistics: Statistics, record: Factors, effort: float, tol: float) -> None:
        self._ascend(
            statistics, record, min(2 + int(effort / (200 * self.n_factors + 500)), 100), tol
        )

    def _ascend(
        self, statistics: Statistics, record: Factors, max_steps: int, tol: float
    ) -> Floats:
        deviances = np.empty(len(record.loadings))
        kernels.refine_factors(self, statistics, record, max_steps, tol, deviances)
        return deviances

    def jump(
        self,
        statistics: Statistics,
        record: Factors,
        rounds: int,
        tol: float,
        rng: np.random.Generator,
    ) -> float:
        before = least = self._ascend(statistics, record, 0, tol)
        for _ in range(1 + rounds // 3):
            trial = self._refound(statistics, record, rng) if rounds else self.seed(statistics)
            deviances = self._ascend(statistics, trial, _SETTLING_STEPS, tol / 10)
            gains = (least - deviances) / 2
            better = (
                np.full(len(gains), gains.sum()) > tol if self.shares_parameters else gains > tol
            )
            record.put(np.flatnonzero(better), trial)
            least = np.where(better, deviances, least)
        return float((before - least).sum() / 2)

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
            lift = (record.loadings**2).sum(axis=1) / 10
            trial.uniquenesses += lift.mean(axis=0) if self.shared_uniquenesses else lift
            trial.uniquenesses[:, j] = self.floors[j] + trial.uniquenesses[:, j] / 10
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

    def to_arrays(self, record: Factors) -> dict[str, Any]:
        return {"dense/loadings": record.loadings, "dense/uniquenesses": record.uniquenesses}

    def from_arrays(self, archive: Archive, n_components: int) -> tuple[Self, Factors]:
        G, p = n_components, len(self.floors)
        return self, Factors(
            loadings=archive.floats("dense/loadings", G, self.n_factors, p),
            uniquenesses=archive.floats("dense/uniquenesses", G, p, least=POSITIVE),
        )
