"""What the AECM loop and the estimators ask of a covariance structure."""

from abc import ABC, abstractmethod
from typing import Generic, Self, TypeVar

import numpy as np

from .._columns import VARIANCE_FLOOR
from .._core import kernels
from .._records import Floats, Indices, Moments, PerComponent

Record = TypeVar("Record", bound=PerComponent)


class Structure(ABC, Generic[Record]):
    """A family of covariances C_g. It holds constraints; its parameters travel in a Record."""

    @property
    def shares_parameters(self) -> bool:
        """Whether the components have any parameter in common."""
        return False

    @abstractmethod
    def seed(self, moments: Moments) -> Record:
        """Return a first guess at the parameters."""

    def adopt(self, record: Record) -> Record:
        """Return a copy of the parameters of this structure, or of one nested in it, as its own."""
        return record.copy()

    @abstractmethod
    def refine(self, moments: Moments, record: Record, effort: float, tol: float) -> None:
        """Raise the likelihood, in place: cycle 2 of AECM.

        The step is repeated until it gains less than `tol`, or has cost about as much as the
        densities of `effort` rows.
        """

    def jump(
        self, moments: Moments, record: Record, rounds: int, tol: float, rng: np.random.Generator
    ) -> float:
        """Try `rounds` rounds of leaps to other local optima, or with none a fresh guess, in place.

        Keeps those that gain more than `tol`, and returns the log-likelihood gained.
        """
        return 0.0

    @abstractmethod
    def density(self, means: Floats, record: Record) -> "kernels.Density":
        """Return the compiled density of the predictors."""

    @abstractmethod
    def canonical(self, record: Record) -> Record:
        """Return the same covariances, with whatever the model leaves free set by convention."""

    @abstractmethod
    def is_collapsed(self, moments: Moments, record: Record) -> bool:
        """Return whether a variance is on its floor because a component's own rows agree."""

    @abstractmethod
    def n_parameters(self, moments: Moments, record: Record) -> float:
        """Return the number of identified continuous parameters in all the components."""

    def shrunk(self, moments: Moments | None, alpha: float | None, independence: float) -> Self:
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


class FactorStructure(Structure[Record]):
    """A structure of the form C = Λ Φ Λ' + Ψ."""

    @abstractmethod
    def factors(self, record: Record) -> tuple[Floats, Floats]:
        """Return Λ, (G, p, Q), and the diagonal of Ψ, (G, p)."""

    def correlations(self, record: Record) -> Floats:
        """Return the factors' correlations Φ, (G, Q, Q)."""
        G, _, Q = self.factors(record)[0].shape
        return np.tile(np.eye(Q), (G, 1, 1))

    def score_coefficients(self, record: Record) -> Floats:
        """Return (Φ⁻¹ + Λ' Ψ⁻¹ Λ)⁻¹ Λ' Ψ⁻¹, (G, Q, p), which maps x − μ to the factors' mean."""
        loadings, uniquenesses = self.factors(record)
        weighted, correlations = (loadings / uniquenesses[:, :, None]).mT, self.correlations(record)
        # As Φ (I + Λ' Ψ⁻¹ Λ Φ)⁻¹ Λ' Ψ⁻¹, since Φ may be singular.
        system = np.eye(loadings.shape[2]) + weighted @ loadings @ correlations
        return np.ascontiguousarray(correlations @ np.linalg.solve(system, weighted), float)

    def score_correlations(self, moments: Moments, record: Record) -> Floats:
        """Return the correlations of the factors' scores over each component's rows, (G, Q, Q)."""
        coefficients = self.score_coefficients(record)
        p = coefficients.shape[2]
        covariances = coefficients @ moments.covariances[:, :p, :p] @ coefficients.mT
        sds = np.sqrt(np.abs(covariances.diagonal(axis1=1, axis2=2))) + 1e-100
        return covariances / sds[:, :, None] / sds[:, None]


def has_collapsed_factors(
    moments: Moments, uniquenesses: Floats, blocks: Indices | None, factors_per_block: int
) -> bool:
    """One healthy predictor on the floor for each factor is a Heywood case; any other is not.

    A dependency among predictors that every component has is the data's own.
    """
    if uniquenesses.min() > 2 * VARIANCE_FLOOR:
        return False
    g, j = np.nonzero(uniquenesses <= 2 * VARIANCE_FLOOR)
    counts = np.zeros(uniquenesses.shape, np.intp)
    np.add.at(counts, (g, 0 if blocks is None else blocks[g, j]), 1)
    singular = counts.max(axis=1) > factors_per_block
    shared_value = moments.covariances[g, j, j].min() <= 2 * VARIANCE_FLOOR
    return bool(shared_value or (singular.any() and not singular.all()))
