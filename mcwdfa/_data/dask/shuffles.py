"""Finding the shuffles in a task graph, and disturbing the order in which they deliver rows.

Dask has no public way to ask for them, so this file alone knows its tasks' names.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import groupby
from typing import Any
from uuid import uuid4

from dask.core import get, get_dependencies, get_deps

Graph = Mapping[Any, Any]

# These deliver rows as they arrive.
_RACING = "diskshuffle|p2pshuffle|hashjoinp2p"
# These deliver them in an order that follows from how they are partitioned.
_ORDERLY = "taskshuffle|simpleshuffle|broadcastjoin"
_INNER_STEPS = ("split-", "group-", "stage-", "inter-")
_P2P_BARRIER = "shuffle-barrier-"


def find_shuffles(graph: Graph) -> frozenset[Any]:
    """Return the keys of the partitions that come out of shuffles, unless they are persisted."""
    names = {
        name
        for name in set(map(_name_of, graph))
        if re.search(f"{_RACING}|{_ORDERLY}", name) and not name.startswith(_INNER_STEPS)
    }
    return frozenset(key for key in graph if _name_of(key) in names and _is_pending(graph, key))


def are_orderly(shuffled: Iterable[Any]) -> bool:
    """Return whether the same partitions always leave these shuffles in the same order."""
    return not any(re.search(_RACING, _name_of(key)) for key in shuffled)


def partitions_vary(graph: Graph) -> bool:
    """Return whether the optimiser may join partitions: the more, the fewer columns are read."""
    return any(re.search("read_?parquet", name) for name in set(map(_name_of, graph)))


def by_shuffle(shuffled: Iterable[Any]) -> list[list[Any]]:
    """Return each shuffle's partitions, in order."""
    return [list(keys) for _, keys in groupby(sorted(shuffled), _name_of)]


def last_shuffles(graph: Graph, outputs: list[Any], shuffled: frozenset[Any]) -> set[Any]:
    """Return the shuffled partitions that reach the outputs without another shuffle."""
    earlier = _reached(outputs, lambda key: () if key in shuffled else get_dependencies(graph, key))
    return earlier & shuffled


def with_rows_reversed(graph: Graph, shuffled: frozenset[Any]) -> tuple[Graph, dict[Any, Any]]:
    """Add copies of the steps that follow the shuffles, in which each partition is backwards.

    The copies' keys are returned too. They must be new, as a cluster may remember the old ones.
    """
    needs, users = get_deps(dict(graph))
    # The cluster knows a peer-to-peer shuffle by its keys, so one cannot be copied.
    later = _reached(
        shuffled, lambda key: [u for u in users[key] if not _name_of(u).startswith(_P2P_BARRIER)]
    )
    name = f"reversed-{uuid4().hex}"
    copies = {key: (name, number) for number, key in enumerate(later)}
    tasks = {}
    for key, copy in copies.items():
        source = key
        if needs[key] & later:
            steps = list(needs[key])
            source = (partial(_run, key, graph[key], steps), *(copies.get(k, k) for k in steps))
        tasks[copy] = (_reverse, source) if key in shuffled else source
    return {**graph, **tasks}, copies


def _run(key: Any, task: Any, steps: list[Any], *results: Any) -> Any:
    (result,) = get({key: task}, [key], cache=dict(zip(steps, results, strict=True)))
    return result


def _reverse(partition: Any) -> Any:
    return partition[::-1]


def _reached(keys: Iterable[Any], neighbours: Callable[[Any], Iterable[Any]]) -> set[Any]:
    seen = set(keys)
    waiting = list(seen)
    while waiting:
        found = set(neighbours(waiting.pop())) - seen
        seen |= found
        waiting += found
    return seen


def _name_of(key: Any) -> str:
    return str(key[0] if isinstance(key, tuple) else key)


def _is_pending(graph: Graph, key: Any) -> bool:
    # A persisted partition keeps the shuffle's name, but is data or an alias of data.
    return any(get_dependencies(graph, step) - {step} for step in get_dependencies(graph, key))
