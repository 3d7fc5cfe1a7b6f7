"""What one pass can learn of an input's rows, in a few numbers for each chunk."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from dask.base import tokenize

_MODULUS = 2**64
_DESTINATION = "_partitions"  # the column in which Dask numbers a row's new partition

Extents = dict[Any, tuple[Any, Any]]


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


@dataclass(frozen=True)
class ChunkSurvey:
    """A chunk's number of rows, and its index and a token of its values if they are wanted."""

    length: int
    index: IndexDigest | None
    token: str | None

    @classmethod
    def of(cls, chunk: Any, with_index: bool, with_token: bool) -> Self:
        """Survey an array, a frame or a series."""
        return cls(
            chunk.shape[0],
            IndexDigest.of(chunk.index) if with_index else None,
            tokenize(np.ascontiguousarray(chunk)) if with_token else None,
        )


def extents(partition: Any) -> Extents:
    """Return the least and the greatest value of each column that a frame could be sorted by."""
    from pandas import DataFrame, StringDtype  # Dask arrays do without pandas

    frame = DataFrame(partition).drop(columns=_DESTINATION, errors="ignore")
    return {
        name: (values.min(), values.max())
        for name, values in [(None, frame.index.to_series()), *frame.items()]
        if (values.dtype.kind in "iufmM" or isinstance(values.dtype, StringDtype))
        and values.notna().any()
    }


def are_ranges(partitions: list[Extents]) -> bool:
    """Return whether some column rises, or falls, from each partition to the next."""
    filled = [partition for partition in partitions if partition]
    if len(filled) < 2:
        return False
    return any(
        all(
            highest < lowest
            for (_, highest), (lowest, _) in pairwise(partition[name] for partition in ordered)
        )
        for name in set.intersection(*map(set, filled))
        for ordered in (filled, filled[::-1])
    )
