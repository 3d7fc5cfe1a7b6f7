"""Making sure that the same position holds the same row in X, y and the other inputs.

Inputs that come out of the same shuffles are paired whatever order those give, as long as they are
computed together. In any other case the order must not depend on the shuffles, which is put to the
test: the inputs are computed again with every shuffled partition reversed.
"""

from functools import partial
from typing import Any, NoReturn

import numpy as np

from .. import _validation as check
from .chunks import Chunks, gather, on_each
from .shuffles import Graph, last_shuffles, partitions_vary, with_rows_reversed
from .survey import ChunkSurvey, IndexDigest, are_ranges, extents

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
        indexed = [name for name, data in self._inputs.items() if _has_index(data)]
        indexed = indexed if len(indexed) > 1 else []
        tested = [name for name, chunks in self.chunks.items() if self._must_test(chunks)]
        for name in tested:
            if _spread_may_vary(self.chunks[name]):
                self._refuse_open_order(name)
        surveyed = [
            name
            for name, chunks in self.chunks.items()
            if name in tested or (count_rows and np.isnan(chunks.lengths).any())
        ]
        surveys = self._survey(self._graph(surveyed), surveyed, indexed, tested)
        reversed_graph = with_rows_reversed(self._graph(tested), self._shuffles_of(tested))
        for name, again in self._survey(reversed_graph, tested, [], tested).items():
            if [chunk.token for chunk in again] != [chunk.token for chunk in surveys[name]]:
                self._refuse_open_order(name)
        _refuse_other_indexes({name: self._index(name, surveys) for name in indexed})
        return {name: chunks.lengths for name, chunks in self.chunks.items()} | {
            name: tuple(chunk.length for chunk in survey) for name, survey in surveys.items()
        }

    def _must_test(self, chunks: Chunks) -> bool:
        if chunks.shuffles:
            return self._order_matters
        # A frame's source or the user's own steps may not repeat their order either.
        return chunks.is_frame and self._some_in_memory

    def _graph(self, names: list[str]) -> Graph:
        return {key: task for name in names for key, task in self.chunks[name].graph.items()}

    def _shuffles_of(self, names: list[str]) -> frozenset[Any]:
        return frozenset(key for name in names for key in self.chunks[name].shuffles)

    def _survey(
        self, graph: Graph, names: list[str], indexed: list[str], tested: list[str]
    ) -> dict[str, list[ChunkSurvey]]:
        tasks = [
            on_each(
                partial(ChunkSurvey.of, with_index=name in indexed, with_token=name in tested),
                self.chunks[name].keys,
            )
            for name in names
        ]
        return dict(zip(names, gather(graph, tasks), strict=True))

    def _index(self, name: str, surveys: dict[str, list[ChunkSurvey]]) -> IndexDigest:
        if name not in self.chunks:
            return IndexDigest.of(self._inputs[name].index)
        return sum((chunk.index for chunk in surveys[name] if chunk.index), IndexDigest())

    def _refuse_open_order(self, name: str) -> NoReturn:
        others = [other for other in self._inputs if other != name]
        partners = " or ".join([*others, "the results for each row"] if self._per_row else others)
        raise ValueError(
            f"Dask may order the rows of {name} differently each time it computes them, as after "
            f"merge, shuffle or a sort with ties, so they cannot be paired with {partners}. "
            + PERSIST
        )


def _has_index(data: Any) -> bool:
    return check.is_dask_frame(data) or check.is_pandas(data)


def _spread_may_vary(chunks: Chunks) -> bool:
    """Return whether another selection from the same frame may put rows in other partitions.

    It may have another number of them, which changes the order of all shuffles but a sort.
    """
    if not (chunks.shuffles and partitions_vary(chunks.graph)):
        return False
    shuffles = last_shuffles(chunks.graph, chunks.keys, chunks.shuffles)
    found = gather(chunks.graph, [on_each(extents, keys) for keys in shuffles])
    return not all(map(are_ranges, found))


def _refuse_other_indexes(indexes: dict[str, IndexDigest]) -> None:
    ours = indexes.get("X")
    for name, theirs in indexes.items():
        if ours and ours.length == theirs.length and ours.contradicts(theirs):
            raise ValueError(
                f"X and {name} have different indexes, so their rows may be misaligned. Select "
                f"both from one frame, or pass {name}.values to pair rows by position."
            )
