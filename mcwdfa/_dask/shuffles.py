"""Finding the shuffles in a task graph that leave the order of rows open.

Dask has no public way to ask, so this file alone knows its tasks' names.
"""

import re
from collections.abc import Mapping
from itertools import groupby
from typing import Any
from uuid import uuid4

from dask.core import get_dependencies

Graph = Mapping[Any, Any]

# These deliver rows as they arrive.
_RACING = "diskshuffle|p2pshuffle|hashjoinp2p"
# These deliver them in an order that follows from the number of partitions.
_ORDERLY = "taskshuffle|simpleshuffle|broadcastjoin"
_INNER_STEPS = ("split-", "group-", "stage-", "inter-")


def partitions_vary(graph: Graph) -> bool:
    """Return whether the optimiser may join partitions: the more, the fewer columns are read."""
    return any(re.search("read_?parquet", name) for name in set(map(_name_of, graph)))


def open_shuffles(graph: Graph) -> frozenset[Any]:
    """Return the keys of the shuffled partitions that another computation may order otherwise."""
    kinds = f"{_RACING}|{_ORDERLY}" if partitions_vary(graph) else _RACING
    names = {
        name
        for name in set(map(_name_of, graph))
        if re.search(kinds, name) and not name.startswith(_INNER_STEPS)
    }
    return frozenset(key for key in graph if _name_of(key) in names and _is_pending(graph, key))


def last_shuffles(graph: Graph, outputs: list[Any], shuffled: frozenset[Any]) -> list[list[Any]]:
    """Return the partitions, in order, of each shuffle that no other follows."""
    seen, waiting = set(outputs), list(outputs)
    while waiting:
        key = waiting.pop()
        if key not in shuffled:
            steps = get_dependencies(graph, key) - seen
            seen |= steps
            waiting += steps
    return [list(keys) for _, keys in groupby(sorted(seen & shuffled), _name_of)]


def with_rows_reversed(graph: Graph, keys: frozenset[Any]) -> Graph:
    """Return a graph in which these partitions come out backwards."""
    changed = dict(graph)
    name = f"unreversed-{uuid4().hex}"
    for number, key in enumerate(keys):
        changed[name, number], changed[key] = graph[key], (_reverse, (name, number))
    return changed


def _reverse(partition: Any) -> Any:
    return partition[::-1]


def _name_of(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)


def _is_pending(graph: Graph, key: Any) -> bool:
    # A persisted partition keeps the shuffle's name, but is data or an alias of data.
    return any(get_dependencies(graph, step) - {step} for step in get_dependencies(graph, key))
