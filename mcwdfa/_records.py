"""The small records that data, moments and parameters travel in.

Moments and parameters are in standardised units (see ``_columns``), with the p predictors first
and the M responses after them: d = p + M.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Matrix = NDArray[np.float32] | NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Rows:
    """A user's data, checked for shape and type but still in its own units and memory."""

    X: Matrix  # (n, p)
    Y: Matrix | None = None  # (n, M)
    weights: Floats | None = None  # (n,)
    labels: Indices | None = None  # (n,), −1 where unknown
    predictor_names: list[str] | None = None
    response_names: list[str] | None = None
    y_is_1d: bool = False

    def take(self, indices: Indices | slice) -> "Rows":
        """Return some of the rows."""
        return replace(
            self,
            X=self.X[indices],
            Y=None if self.Y is None else self.Y[indices],
            weights=None if self.weights is None else self.weights[indices],
            labels=None if self.labels is None else self.labels[indices],
        )

    @property
    def total_weight(self) -> float:
        """The number of rows, counting each as often as its weight says."""
        return float(len(self.X) if self.weights is None else self.weights.sum())


class PerComponent:
    """A record whose fields are all arrays with one entry for each component."""

    __slots__: tuple[str, ...] = ()

    def take(self, components: Indices) -> Self:
        """Return a copy that holds the given components, in that order."""
        return type(self)(*(getattr(self, name)[components] for name in self.__slots__))

    def put(self, components: Indices, other: Self) -> None:
        """Overwrite the given components with those of another record."""
        for name in self.__slots__:
            getattr(self, name)[components] = getattr(other, name)[components]

    def copy(self) -> Self:
        """Return a copy with arrays of its own."""
        return type(self)(*(getattr(self, name).copy() for name in self.__slots__))


@dataclass(slots=True)
class Moments(PerComponent):
    """All that the parameter updates need to know of the data."""

    weights: Floats  # (G,) summed responsibilities
    means: Floats  # (G, d)
    covariances: Floats  # (G, d, d)

    def extrapolated(self, earlier: "Moments", momentum: float) -> "Moments":
        """Return these moments, carried on by a share of their change since the earlier ones."""
        weights = self.weights + momentum * (self.weights - earlier.weights)
        return Moments(
            np.maximum(weights, self.weights / 2),
            self.means + momentum * (self.means - earlier.means),
            self.covariances + momentum * (self.covariances - earlier.covariances),
        )

    def pooled(self) -> "Moments":
        """Return the moments of all the components together, as one component."""
        total = self.weights.sum(keepdims=True)
        shares = self.weights / total
        mean = shares @ self.means
        offsets = self.means - mean
        within = (shares @ self.covariances.reshape(len(shares), -1)).reshape(len(mean), -1)
        return Moments(total, mean[None], (within + (offsets.T * shares) @ offsets)[None])


@dataclass(slots=True)
class Regression(PerComponent):
    """Each component's regression of the responses on the predictors, about its mean."""

    slopes: Floats  # (G, M, p)
    noise: Floats  # (G, M, M) Σ
    whiteners: Floats  # (G, M, M) H, with H'H = Σ⁻¹
    log_determinants: Floats  # (G,) log|Σ|
    ranks: Indices  # (G,) of the predictors' covariance
    n_floored: Indices  # (G,) eigenvalues of Σ that lie on the floor


@dataclass(slots=True)
class Parameters:
    """A whole mixture."""

    proportions: Floats  # (G,) π
    means: Floats  # (G, d)
    covariance: Any  # the predictors', as a record of the covariance structure's own
    regression: Regression | None  # None leaves the responses out of the likelihood

    def take(self, components: Indices) -> "Parameters":
        """Return a copy that holds the given components, in that order."""
        return Parameters(
            self.proportions[components],
            self.means[components],
            self.covariance.take(components),
            None if self.regression is None else self.regression.take(components),
        )
