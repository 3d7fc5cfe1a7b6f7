"""The small records that moments and parameters travel in.

Moments and parameters are in standardised units (see ``_data/columns``), with the p predictors
first and the M responses after them: d = p + M.
"""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Matrix = NDArray[np.float32] | NDArray[np.float64]


def aligned(value: Any) -> Any:
    """Return an array in aligned memory, as the kernels need it, and anything else as it is."""
    return value.copy("K") if isinstance(value, np.ndarray) and not value.flags.aligned else value


class Portable:
    """A dataclass that pickles its fields alone, and not what it has cached.

    Arrays are aligned again on unpickling, since Dask's arrive at any address.
    """

    __slots__: tuple[str, ...] = ()

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return _rebuild, (type(self), *(getattr(self, field.name) for field in fields(self)))


def _rebuild(record_type: type, *values: Any) -> Any:
    return record_type(*map(aligned, values))


class PerComponent(Portable):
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
        return type(self)(*[getattr(self, name).copy() for name in self.__slots__])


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
class Parameters(Portable):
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
