"""Putting to the test whether an input's rows come in the same order however it is computed."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
from dask.base import tokenize

from . import shuffles
from .chunks import Chunks, gather, on_each

_DESTINATION = "_partitions"  # the column in which Dask numbers a row's new partition

Extents = dict[Any, tuple[Any, Any]]


def is_repeatable(chunks: Chunks) -> bool:
    """Return whether the order holds in every computation, and for every selection of columns."""
    graph, shuffled = chunks.graph, chunks.shuffles
    if shuffled and shuffles.partitions_vary(graph):
        # With another number of partitions, only a sort puts the rows in the same places.
        if not all(_are_sorts(chunks, shuffles.last_shuffles(graph, chunks.keys, shuffled))):
            return False
    elif shuffled and shuffles.are_orderly(shuffled) and not any(_are_sorts(chunks, shuffled)):
        return True  # a sort would not do: its ties fall by where it happens to cut
    disturbed, copies = shuffles.with_rows_reversed(graph, shuffled)
    again = [copies.get(key, key) for key in chunks.keys]
    # Two computations, as a source or the user's own steps may not repeat themselves either.
    first = gather(graph, [on_each(_token, chunks.keys)])
    return first == gather(disturbed, [on_each(_token, again)])


def _token(chunk: Any) -> str:
    return tokenize(np.ascontiguousarray(chunk))


def _are_sorts(chunks: Chunks, shuffled: Iterable[Any]) -> list[bool]:
    tasks = [on_each(_extents, keys) for keys in shuffles.by_shuffle(shuffled)]
    return list(map(_are_ranges, gather(chunks.graph, tasks)))


def _extents(partition: Any) -> Extents:
    """Return the least and the greatest value of each column that a frame could be sorted by."""
    import pandas as pd  # Dask arrays do without it

    frame = pd.DataFrame(partition).drop(columns=_DESTINATION, errors="ignore")
    extents = {}
    for name, values in [(None, frame.index.to_series()), *frame.items()]:
        values = values.dropna()
        if isinstance(values.dtype, pd.CategoricalDtype):
            values = values.cat.codes
        if len(values) and (values.dtype.kind in "biufmM" or pd.api.types.is_string_dtype(values)):
            extents[name] = values.min(), values.max()
    return extents


def _are_ranges(partitions: list[Extents]) -> bool:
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
