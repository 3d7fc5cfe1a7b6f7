"""What the covariances with factors have in common: C = Λ Φ Λ' + Ψ."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from ..._data.columns import ON_FLOOR, Columns
from ..._data.statistics import Statistics
from ..._support.records import Floats, Indices, PerComponent
from ..alignment import rotation_toward
from ..collapse import Collapse, find_too_small
from ..gaussian import draw_from_factors
from ..part import Budget
from .structure import Sampler, Structure

_LEAST_COUNT = 5  # in fewer rows, chance alone lines up enough columns to pay for a component
_SETTLING_ROWS = 10_000  # as a budget, about ten steps
_RIDGE_LENGTHS = 4.0 ** np.arange(1, 10)  # as multiples of the way that those steps went


@dataclass(slots=True)
class Factors(PerComponent):
    """The parameters of factors."""

    loadings: Floats  # laid out as each structure says
    uniquenesses: Floats  # (G, p) the diagonal of Ψ


Record = TypeVar("Record", bound=Factors)


class FactorStructure(Structure[Record]):
    """A structure of the form C = Λ Φ Λ' + Ψ."""

    n_factors: int
    correlated: bool = False  # whether Φ is estimated

    @abstractmethod
    def seed(self, statistics: Statistics) -> Record:
        """Return a first guess at the parameters."""

    @abstractmethod
    def refine(self, statistics: Statistics, record: Record, n_rows: float, tol: float) -> None:
        """Raise the likelihood in place, within a `Budget` of rows and a tolerance."""

    def update(self, statistics: Statistics, previous: Record | None, budget: Budget) -> Record:
        record = self.seed(statistics) if previous is None else previous.copy()
        self.refine(statistics, record, budget.n_rows, budget.tol)
        return record

    @abstractmethod
    def factors(self, record: Record) -> tuple[Floats, Floats]:
        """Return Λ, (G, p, Q), and the diagonal of Ψ, (G, p)."""

    @abstractmethod
    def deviance(self, statistics: Statistics, record: Record) -> float:
        """Return −2 log L of the predictors, up to a constant."""

    def follow_ridge(self, statistics: Statistics, record: Record, tol: float) -> Record:
        """Take ever longer strides along the last steps' direction, while they gain.

        Two predictors that are nearly copies pin each other's parameters, which can then move only
        together. Once all else has settled, the steps are tiny, but they point the right way.
        """
        earlier = record.copy()
        self.refine(statistics, earlier, _SETTLING_ROWS, 0)
        best = earlier.copy()
        self.refine(statistics, best, _SETTLING_ROWS, 0)
        least = self.deviance(statistics, best)
        loadings = best.loadings - earlier.loadings
        uniquenesses = best.uniquenesses - earlier.uniquenesses
        for length in _RIDGE_LENGTHS:
            trial = best.copy()
            trial.loadings += length * loadings
            trial.uniquenesses = np.maximum(trial.uniquenesses + length * uniquenesses, self.floors)
            self.refine(statistics, trial, _SETTLING_ROWS, tol)
            deviance = self.deviance(statistics, trial)
            if not deviance < least:
                break
            best, least = trial, deviance
        return best

    def correlations(self, record: Record) -> Floats:
        """Return the factors' correlations Φ, (G, Q, Q)."""
        G, _, Q = self.factors(record)[0].shape
        return np.tile(np.eye(Q), (G, 1, 1))

    def standardised_loadings(self, record: Record) -> Floats:
        """Return Λ, (G, p, Q), for predictors of unit variance in each component."""
        return self.factors(record)[0] / np.sqrt(self.variances(record))[:, :, None]

    def variances(self, record: Record) -> Floats:
        """Return the diagonal of C, (G, p)."""
        loadings, uniquenesses = self.factors(record)
        return np.vecdot(loadings @ self.correlations(record), loadings) + uniquenesses

    def partition(self, record: Record) -> Indices | None:
        """Return each predictor's factor, (G, p), if it has only one."""
        return None

    def unidentified(self, record: Record) -> np.ndarray:
        """Return which predictors, (G, p), have loadings that say nothing of the data."""
        return np.zeros(record.uniquenesses.shape, bool)

    def caveats(self, record: Record, name: Callable[[np.ndarray], str]) -> list[str]:
        """Return a summary's notes on the loadings. `name` lists flagged predictors, (G, p)."""
        return []

    def alignment(self, reference: Record, record: Record) -> Floats:
        """Return orthogonal T, (G, Q, Q), with which the record's Λ T is most like the other Λ."""
        return rotation_toward(self._agreement(reference, record))  # one, for a shared Λ

    def _agreement(self, reference: Record, record: Record) -> Floats:
        return self.factors(reference)[0].mT @ self.factors(record)[0]

    def score_coefficients(self, record: Record) -> Floats:
        """Return (Φ⁻¹ + Λ' Ψ⁻¹ Λ)⁻¹ Λ' Ψ⁻¹, (G, Q, p), which maps x − μ to the factors' mean."""
        loadings, uniquenesses = self.factors(record)
        weighted, correlations = (loadings / uniquenesses[:, :, None]).mT, self.correlations(record)
        # As Φ (I + Λ' Ψ⁻¹ Λ Φ)⁻¹ Λ' Ψ⁻¹, since Φ may be singular.
        system = np.eye(loadings.shape[2]) + weighted @ loadings @ correlations
        return np.ascontiguousarray(correlations @ np.linalg.solve(system, weighted), float)

    def score_correlations(self, statistics: Statistics, record: Record) -> Floats:
        """Return the correlations of the factors' scores over each component's rows, (G, Q, Q)."""
        coefficients = self.score_coefficients(record)
        p = coefficients.shape[2]
        covariances = coefficients @ statistics.covariances[:, :p, :p] @ coefficients.mT
        sds = np.sqrt(np.abs(covariances.diagonal(axis1=1, axis2=2))) + 1e-100
        return covariances / sds[:, :, None] / sds[:, None]

    def find_collapse(self, statistics: Statistics, record: Record) -> Collapse | None:
        """Predictors whose ψ is on the floor are Heywood cases, unless they make C singular.

        A dependency among them that the pooled rows have too is the data's own.
        """
        if collapse := find_too_small(statistics, _LEAST_COUNT):
            return collapse
        on_floor = record.uniquenesses <= ON_FLOOR
        if not on_floor.any():
            return None
        (loadings, _), correlations = self.factors(record), self.correlations(record)
        for g, pinned in enumerate(map(np.flatnonzero, on_floor)):
            variances = statistics.covariances[g, pinned, pinned]
            if len(pinned) and variances.min() <= ON_FLOOR:
                return Collapse.in_column(statistics, g, pinned[variances.argmin()])
            if len(pinned) > 1:
                null = _null_space(loadings[g, pinned] @ correlations[g] @ loadings[g, pinned].T)
                if len(null):
                    shared = _null_space(statistics.pooled().covariances[0][pinned][:, pinned])
                    if len(null) > len(shared):
                        involved = (null**2).sum(axis=0) - (shared**2).sum(axis=0)
                        return Collapse.in_column(statistics, g, pinned[involved.argmax()])
        return None

    def omitted_correlations(self, statistics: Statistics, record: Record) -> Floats | None:
        """Return the correlations, (G, Q, Q), that ``correlated=True`` would add to the model."""
        return None

    def attributes(self, columns: Columns, means: Floats, record: Record) -> dict[str, Any]:
        loadings, uniquenesses = self.factors(record)
        return {
            "loadings_": columns.loadings(loadings),
            "uniquenesses_": columns.variances(uniquenesses),
        }

    def sampler(self, columns: Columns, record: Record, rng: np.random.Generator) -> Sampler:
        (loadings, uniquenesses), correlations = self.factors(record), self.correlations(record)
        return lambda g, size: columns.deviations(
            draw_from_factors(loadings[g], uniquenesses[g], correlations[g], size, rng)
        )


def _null_space(covariance: Floats) -> Floats:
    """Return the directions, (k, p), in which a covariance has nothing to speak of."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors.T[values < ON_FLOOR + 1e-8 * covariance.diagonal().min()]
