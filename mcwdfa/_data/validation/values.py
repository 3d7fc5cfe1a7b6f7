"""Errors that name the bad values which a kernel met."""

from typing import NoReturn

import numpy as np

from ..rows import Data, Rows


def refuse_bad_values(rows: Data, suspect: int | None = None) -> NoReturn:
    """Say why a kernel met values that are not finite. `suspect` is a column of X and Y joined."""
    counts = np.sum(rows.map(_count_non_finite), axis=0)
    _refuse_non_finite(counts[: rows.X.shape[1]], "X", rows.predictor_names)
    _refuse_non_finite(counts[rows.X.shape[1] :], "y", rows.response_names)
    if suspect is None:
        raise ValueError(
            "Some rows lie so far from every component that their densities overflow. "
            "Check their units, and look for codes that stand for missing values."
        )
    p = rows.X.shape[1]
    column = (
        f"{column_label(suspect, rows.predictor_names)} of X"
        if suspect < p
        else f"{column_label(suspect - p, rows.response_names)} of y"
    )
    raise ValueError(
        f"Column {column} spreads over less than 1e-140 or more than 1e140, so its variance "
        "cannot be computed. Rescale it."
    )


def refuse_extreme_values(rows: Data, first: int, second: int) -> NoReturn:
    """Name two columns of X whose ordinary values are lost beside extreme ones."""
    names, usual = rows.predictor_names, np.median(rows.preview.X[:, first])

    def furthest(chunk: Rows, start: int) -> tuple[float, float, int]:
        distances = np.abs(chunk.X[:, first] - usual)
        return distances.max(), chunk.X[distances.argmax(), first], start + int(distances.argmax())

    _, value, row = max(rows.map(furthest))
    raise ValueError(
        f"Columns {column_label(first, names)} and {column_label(second, names)} of X hold values "
        f"over 100,000 times as far out as the rest, such as {value:g} in row {row}, beside "
        "which the rest cannot be told apart. If they stand for missing values, drop or fill them."
    )


def _count_non_finite(rows: Rows, _: int) -> np.ndarray:
    return np.concatenate(
        [np.count_nonzero(~np.isfinite(array), axis=0) for array in rows.matrices]
    )


def _refuse_non_finite(counts: np.ndarray, name: str, names: list[str] | None) -> None:
    bad = np.flatnonzero(counts)
    if len(bad):
        places = [
            f"column {column_label(j, names)} ({count} {'row' if count == 1 else 'rows'})"
            for j, count in zip(bad[:5], counts[bad[:5]], strict=True)
        ]
        more = f" and {len(bad) - 5} more columns" if len(bad) > 5 else ""
        raise ValueError(
            f"{name} contains NaN or infinity in {', '.join(places)}{more}. "
            "Drop those rows or fill them in."
        )


def column_label(column: int, names: list[str] | None) -> str:
    """Return a column's name, or else its position."""
    return str(column) if names is None else repr(names[column])
