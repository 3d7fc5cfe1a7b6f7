"""What the AECM loop and the estimators ask of a covariance structure."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, Generic, Self, TypeVar

import numpy as np

from ..._core import kernels
from ..._data.columns import VARIANCE_FLOOR
from ..._data.statistics import Statistics
from ..._support.archive import Archive
from ..._support.records import Floats, Indices, PerComponent, Portable
from ..alignment import rotation_toward
from ..collapse import Collapse

Record = TypeVar("Record", bound=PerComponent)

_ON_FLOOR = 2 * VARIANCE_FLOOR
_SETTLING_EFFORT = 10_000  # in rows; about ten steps
_RIDGE_LENGTHS = 4.0 ** np.arange(1, 10)  # as multiples of the way that those steps went


class Structure(Portable, ABC, Generic[Record]):
    """A family of covariances C_g. It holds constraints; its parameters travel in a Record."""

    @property
    def shares_parameters(self) -> bool:
        """Whether the components have any parameter in common."""
        return False

    @abstractmethod
    def seed(self, statistics: Statistics) -> Record:
        """Return a first guess at the parameters."""

    def adopt(self, record: Record) -> Record:
        """Return a copy of the parameters of this structure, or of one nested in it, as its own."""
        return record.copy()

    @abstractmethod
    def refine(self, statistics: Statistics, record: Record, effort: float, tol: float) -> None:
        """Raise the likelihood, in place: cycle 2 of AECM.

        The step is repeated until it gains less than `tol`, or has cost about as much as the
        densities of `effort` rows.
        """

    def jump(
        self,
        statistics: Statistics,
        record: Record,
        rounds: int,
        tol: float,
        rng: np.random.Generator,
    ) -> float:
        """Try `rounds` rounds of leaps to other local optima, or with none a fresh guess, in place.

        Keeps those that gain more than `tol`, and returns the log-likelihood gained.
        """
        return 0.0

    def follow_ridge(self, statistics: Statistics, record: Record, tol: float) -> Record:
        """Return parameters that are further along the way on which `refine` is crawling."""
        return record

    @abstractmethod
    def density(self, means: Floats, record: Record) -> "kernels.Density":
        """Return the compiled density of the predictors."""

    @abstractmethod
    def canonical(self, record: Record) -> Record:
        """Return the same covariances, with whatever the model leaves free set by convention."""

    def matched(self, record: Record) -> Record:
        """Return canonical covariances whose factors are alike in all the components."""
        return record

    @abstractmethod
    def find_collapse(self, statistics: Statistics, record: Record) -> Collapse | None:
        """Find a variance that is on its floor because a component's own rows agree."""

    @abstractmethod
    def n_parameters(self, statistics: Statistics, record: Record) -> float:
        """Return the number of identified continuous parameters in all the components."""

    def guarded(self, find_dependent: Callable[[], Indices]) -> Self:
        """Return the structure, made safe against predictors that others determine exactly."""
        return self

    def shrunk(
        self, statistics: Statistics | None, alpha: float | None, independence: float
    ) -> Self:
        """Return the structure under a penalty: `alpha`, or else one chosen from the moments."""
        return self

    def penalty_of(self, record: Record) -> float:
        """Return what that penalty subtracts from the log-likelihood."""
        return 0.0

    def restrictions(self) -> frozenset[str]:
        """Return the constraints that bind. A structure with more of them is nested in this one.

        Those that need two components to bind are named "shared" something.
        """
        return frozenset()

    def log_n_choices(self, n_components: int) -> float:
        """Return the log of the number of discrete structures that a fit chooses among."""
        return 0.0

    def layout(self) -> Hashable:
        """Return what the user chose besides the restrictions, such as a number of factors."""
        return ()

    def omitted_correlations(self, statistics: Statistics, record: Record) -> Floats | None:
        """Return the correlations, (G, Q, Q), that ``correlated=True`` would add to the model."""
        return None

    @abstractmethod
    def to_arrays(self, record: Record) -> dict[str, Any]:
        """Return the parameters and any fitted penalty, under their names in a model file."""

    @abstractmethod
    def from_arrays(self, archive: Archive, n_components: int) -> tuple[Self, Record]:
        """Return the structure under its fitted penalty, and its parameters, from a model file."""


class FactorStructure(Structure[Record]):
    """A structure of the form C = Λ Φ Λ' + Ψ."""

    n_factors: int
    floors: Floats  # (p,) of the uniquenesses
    correlated: bool = False  # whether Φ is estimated

    def layout(self) -> Hashable:
        return self.n_factors

    @abstractmethod
    def factors(self, record: Record) -> tuple[Floats, Floats]:
        """Return Λ, (G, p, Q), and the diagonal of Ψ, (G, p)."""

    @abstractmethod
    def deviance(self, statistics: Statistics, record: Record) -> float:
        """Return −2 log L of the predictors, up to a constant."""

    def follow_ridge(self, statistics: Statistics, record: Any, tol: float) -> Record:
        """Take ever longer strides along the last steps' direction, while they gain.

        Two predictors that are nearly copies pin each other's parameters, which can then move only
        together. Once all else has settled, the steps are tiny, but they point the right way.
        """
        earlier = record.copy()
        self.refine(statistics, earlier, _SETTLING_EFFORT, 0)
        best = earlier.copy()
        self.refine(statistics, best, _SETTLING_EFFORT, 0)
        least = self.deviance(statistics, best)
        loadings = best.loadings - earlier.loadings
        uniquenesses = best.uniquenesses - earlier.uniquenesses
        for length in _RIDGE_LENGTHS:
            trial = best.copy()
            trial.loadings += length * loadings
            trial.uniquenesses = np.maximum(trial.uniquenesses + length * uniquenesses, self.floors)
            self.refine(statistics, trial, _SETTLING_EFFORT, tol)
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
        loadings, uniquenesses = self.factors(record)
        variances = np.vecdot(loadings @ self.correlations(record), loadings) + uniquenesses
        return loadings / np.sqrt(variances)[:, :, None]

    def partition(self, record: Record) -> Indices | None:
        """Return each predictor's factor, (G, p), if it has only one."""
        return None

    def unidentified(self, record: Record) -> np.ndarray:
        """Return which predictors, (G, p), have loadings that say nothing of the data."""
        return np.zeros(self.uniquenesses(record).shape, bool)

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
        on_floor = self.uniquenesses(record) <= _ON_FLOOR
        if not on_floor.any():
            return None
        (loadings, _), correlations = self.factors(record), self.correlations(record)
        for g, pinned in enumerate(map(np.flatnonzero, on_floor)):
            variances = statistics.covariances[g, pinned, pinned]
            if len(pinned) and variances.min() <= _ON_FLOOR:
                return Collapse.in_column(statistics, g, pinned[variances.argmin()])
            if len(pinned) > 1:
                null = _null_space(loadings[g, pinned] @ correlations[g] @ loadings[g, pinned].T)
                if len(null):
                    shared = _null_space(statistics.pooled().covariances[0][pinned][:, pinned])
                    if len(null) > len(shared):
                        involved = (null**2).sum(axis=0) - (shared**2).sum(axis=0)
                        return Collapse.in_column(statistics, g, pinned[involved.argmax()])
        return None

    def uniquenesses(self, record: Any) -> Floats:
        """Return the diagonal of Ψ, (G, p)."""
        return record.uniquenesses


def _null_space(covariance: Floats) -> Floats:
    """Return the directions, (k, p), in which a covariance has nothing to speak of."""
    values, vectors = np.linalg.eigh(covariance)
    return vectors.T[values < _ON_FLOOR + 1e-8 * covariance.diagonal().min()]
