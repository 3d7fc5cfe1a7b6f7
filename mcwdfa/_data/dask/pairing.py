"""Making sure that the same position holds the same row in X, y and the other inputs.

Inputs that come out of the same shuffles are paired whatever order those give, as long as they are
computed together. In any other case each input's order must be repeatable.
"""

from typing import Any, NoReturn

import numpy as np

from .. import validation as check
from .chunks import Chunks, gather, on_each
from .indexes import IndexDigest
from .order import is_repeatable

PERSIST = (
    "Put all the columns in one frame, call frame = frame.persist() or write it to Parquet and "
    "read it back, and only then select from it."
)


class Pairing:
    """Inputs by name, in Dask or in memory, that are meant to describe the same rows.

    `per_row` says that the user will want to line results up with them too.
    """

    def __init__(self, inputs: dict[str, Any], per_row: bool) -> None:
        lazy = {name: data for name, data in inputs.items() if check.is_dask(data)}
        several_frames = sum(map(check.is_dask_frame, lazy.values())) > 1
        self.chunks = {name: Chunks.of(data, several_frames) for name, data in lazy.items()}
        self._inputs, self._per_row = inputs, per_row
        shuffles = {chunks.shuffles for chunks in self.chunks.values()}
        self._shuffled = any(shuffles)
        self._some_in_memory = len(lazy) < len(inputs)
        self._order_matters = per_row or self._some_in_memory or len(shuffles) > 1

    @property
    def order_may_change(self) -> bool:
        """Whether the rows stay paired, but each computation may order them anew."""
        return self._shuffled and not self._order_matters

    def verify(self, count_rows: bool = True) -> dict[str, tuple[float, ...]]:
        """Refuse inputs whose rows may be mispaired, and return their chunks' lengths."""
        for name, chunks in self.chunks.items():
            if self._must_repeat(chunks) and not is_repeatable(chunks):
                self._refuse_open_order(name)
        lengths = {name: chunks.lengths for name, chunks in self.chunks.items()}
        if not count_rows:
            return lengths
        indexes = {
            name: IndexDigest.of(data.index)
            for name, data in self._inputs.items()
            if check.is_pandas(data)
        }
        unknown = {name: self.chunks[name] for name in lengths if np.isnan(lengths[name]).any()}
        graph = {key: task for chunks in unknown.values() for key, task in chunks.graph.items()}
        surveys = gather(graph, [on_each(_survey, chunks.keys) for chunks in unknown.values()])
        for (name, chunks), digests in zip(unknown.items(), surveys, strict=True):
            lengths[name] = tuple(digest.length for digest in digests)
            if chunks.is_frame:
                indexes[name] = sum(digests, IndexDigest())
        _refuse_other_indexes(indexes)
        return lengths

    def _must_repeat(self, chunks: Chunks) -> bool:
        return self._order_matters if chunks.shuffles else chunks.is_frame and self._some_in_memory

    def _refuse_open_order(self, name: str) -> NoReturn:
        others = [other for other in self._inputs if other != name]
        partners = " or ".join([*others, "the results for each row"] if self._per_row else others)
        raise ValueError(
            f"Dask may order the rows of {name} differently each time it computes them, as after "
            f"merge, shuffle or a sort with ties, so they cannot be paired with {partners}. "
            + PERSIST
        )


def _survey(chunk: Any) -> IndexDigest:
    return IndexDigest.of(chunk.index) if check.is_pandas(chunk) else IndexDigest(len(chunk))


def _refuse_other_indexes(indexes: dict[str, IndexDigest]) -> None:
    ours = indexes.get("X")
    for name, theirs in indexes.items():
        if ours and ours.length == theirs.length and ours.contradicts(theirs):
            raise ValueError(
                f"X and {name} have different indexes, so their rows may be misaligned. Select "
                f"both from one frame, or pass {name}.values to pair rows by position."
            )
