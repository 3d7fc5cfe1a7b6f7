"""The summary of a search."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .report import Summary, Table

_N_RUNNERS_UP = 10


def summarise_search(
    winner: Summary,
    results: dict[str, NDArray[Any]],
    criterion: str,
    axes: list[str],
    best_index: int,
    on_edge: list[str],
) -> Summary:
    """Return the winner's summary, after the cells that came closest."""
    names = [name for name in results if results[name][0] is not None]
    every = Table("Cells", names, list(zip(*(results[n].tolist() for n in names), strict=True)), 0)

    order = np.lexsort((results[criterion], results["status"] == "collapsed"))
    order = order[np.isfinite(results[criterion][order])]
    # Equivalent cells have one value, and are listed once.
    order = order[np.diff(results[criterion][order], prepend=np.nan) != 0][:_N_RUNNERS_UP]
    listed = [*axes, "n_parameters", criterion]
    rows = [
        [results[name][index].item() for name in listed]
        + [results[criterion][index] - results[criterion][best_index]]
        for index in order
    ]
    closest = Table(f"Best cells by {criterion.upper()}", [*listed, "behind"], rows, n_keys=0)

    notes = [
        f"The winner has the largest {axis} that was tried, so a larger one might be better."
        for axis in on_edge
    ]
    statuses, counts = np.unique(results["status"], return_counts=True)
    notes += [
        f"{count} of {len(results['status'])} cells: {status.rstrip('.')}."
        for status, count in zip(statuses.tolist(), counts, strict=True)
        if status != "ok"
    ]
    return replace(
        winner,
        title=f"ModelSearch chose {winner.title}",
        notes=notes + winner.notes,
        _shown=[closest, *winner._shown],
        _tables={"search": every} | winner._tables,
    )
