"""One input's chunks of rows as a task graph that the optimiser can no longer change."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self
from uuid import uuid4

import dask.array as da
import numpy as np
from dask.core import flatten
from dask.delayed import Delayed

from .shuffles import Graph, find_shuffles


@dataclass(frozen=True)
class Chunks:
    """The partitions of a Dask frame or series, or the blocks of whole rows of a Dask array."""

    collection: Any
    graph: Graph
    keys: list[Any]

    @classmethod
    def of(cls, collection: Any, beside_frames: bool) -> Self:
        """Plan how to compute a collection, so that other frames can share its steps."""
        if isinstance(collection, da.Array):
            return cls._as_written(collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1)))
        # Simplifying reads only the selected columns, but gives each selection its own shuffle.
        # Optimising also joins partitions and fuses steps, differently for each selection.
        written = cls._as_written(collection)
        if written.shuffles and beside_frames:
            return written
        gently = written.shuffles or beside_frames
        plan = cls._as_written(collection.simplify() if gently else collection.optimize())
        return replace(plan, collection=collection)

    @classmethod
    def _as_written(cls, collection: Any) -> Self:
        keys = list(flatten(collection.__dask_keys__()))
        return cls(collection, collection.__dask_graph__(), keys)

    @property
    def is_frame(self) -> bool:
        """Whether the chunks are pandas objects."""
        return not isinstance(self.collection, da.Array)

    @property
    def lengths(self) -> tuple[float, ...]:
        """The number of rows in each chunk, or NaN where only computing can tell."""
        return (np.nan,) * len(self.keys) if self.is_frame else self.collection.chunks[0]

    @cached_property
    def shuffles(self) -> frozenset[Any]:
        """The keys of the partitions that come out of shuffles on the way."""
        return find_shuffles(self.graph)

    def to_array(self, lengths: tuple[float, ...], dtype: Any) -> Any:
        """Return a Dask array of the same chunks. A frame is cast to `dtype`, if one is given."""
        if not self.is_frame:
            array = self.collection
            return da.Array(array.dask, array.name, (lengths, *array.chunks[1:]), meta=array)
        widths = [len(self.collection.columns)] if self.collection.ndim == 2 else []
        name, first_column = new_name(), (0,) * len(widths)
        tasks = {
            (name, number, *first_column): (_values, key, dtype)
            for number, key in enumerate(self.keys)
        }
        chunks = (lengths, *((width,) for width in widths))
        return da.Array({**self.graph, **tasks}, name, chunks, dtype=dtype or float)


def new_name() -> str:
    """Return a new name for keys, or the release of earlier equal keys could take them away."""
    return f"mcwdfa-{uuid4().hex}"


def on_each(function: Callable[[Any], Any], keys: list[Any]) -> dict[Any, Any]:
    """Return the tasks that call a function on each key's value, in order."""
    name = new_name()
    return {(name, number): (function, key) for number, key in enumerate(keys)}


def gather(graph: Graph, groups: list[dict[Any, Any]]) -> list[list[Any]]:
    """Run groups of further tasks on a graph in one computation, and return their results."""
    if not groups:
        return []
    name = new_name()
    tasks = {key: task for group in groups for key, task in group.items()}
    tasks[name] = [list(group) for group in groups]
    return Delayed(name, {**graph, **tasks}).compute()


def _values(partition: Any, dtype: Any) -> np.ndarray:
    return np.asarray(partition if dtype is None else partition.astype(dtype))
