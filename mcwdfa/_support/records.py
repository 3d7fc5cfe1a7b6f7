"""Types of arrays, and the bases of the small records that they travel in."""

from dataclasses import fields
from typing import Any, ClassVar, Self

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
    """A dataclass whose fields are all arrays with one entry for each component."""

    __slots__: tuple[str, ...] = ()
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def take(self, components: Indices) -> Self:
        """Return a copy that holds the given components, in that order."""
        return type(self)(*(getattr(self, name)[components] for name in self.__dataclass_fields__))

    def put(self, components: Indices, other: Self) -> None:
        """Overwrite the given components with those of another record."""
        for name in self.__dataclass_fields__:
            getattr(self, name)[components] = getattr(other, name)[components]

    def copy(self) -> Self:
        """Return a copy with arrays of its own."""
        return type(self)(*[getattr(self, name).copy() for name in self.__dataclass_fields__])
