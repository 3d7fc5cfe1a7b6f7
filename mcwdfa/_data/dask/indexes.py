"""Comparing pandas indexes that are cut into partitions, by a few numbers for each."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

_MODULUS = 2**64


@dataclass(frozen=True)
class IndexDigest:
    """Equal indexes have equal digests, however they are cut into partitions."""

    length: int = 0
    hash_sum: int = 0
    hash_sum_by_position: int = 0
    # The range of an unnamed index of integers, which may only be counting rows.
    lowest: float = np.inf
    highest: float = -np.inf

    @classmethod
    def of(cls, index: Any) -> Self:
        """Digest a pandas index."""
        from pandas import DatetimeIndex  # Dask arrays do without pandas
        from pandas.util import hash_pandas_object

        if not len(index):
            return cls()
        kind = index.dtype.kind
        counts = kind in "iu" and index.name is None
        extent = (index.min(), index.max()) if counts else (-np.inf, np.inf)
        if kind in "iuf":  # as in pandas, labels of different types may be equal
            index = index.astype(float)
        elif isinstance(index, DatetimeIndex):
            index = index.as_unit("ns")
        hashes = hash_pandas_object(index).to_numpy()
        positions = np.arange(len(index), dtype=np.uint64)
        return cls(len(index), int(hashes.sum()), int(hashes @ positions), *map(float, extent))

    def __add__(self, later: Self) -> Self:
        shifted = later.hash_sum_by_position + self.length * later.hash_sum
        return type(self)(
            self.length + later.length,
            (self.hash_sum + later.hash_sum) % _MODULUS,
            (self.hash_sum_by_position + shifted) % _MODULUS,
            min(self.lowest, later.lowest),
            max(self.highest, later.highest),
        )

    @property
    def restarts(self) -> bool:
        """Whether the index counts rows anew in each partition, as after ``read_csv``."""
        return self.highest - self.lowest + 1 < self.length

    def contradicts(self, other: Self) -> bool:
        """Return whether both indexes label their rows, and do so differently."""
        same = self.hash_sum_by_position == other.hash_sum_by_position
        same = same and self.hash_sum == other.hash_sum
        return not (same or self.restarts or other.restarts)
