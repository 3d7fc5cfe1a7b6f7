"""Telling a component that describes some rows from one that has collapsed onto them."""

from dataclasses import dataclass
from enum import Enum

from .._core import kernels
from .._data.columns import ON_FLOOR, VARIANCE_FLOOR
from .._data.statistics import Statistics
from .._support.records import Floats, Indices


class Cause(Enum):
    """What a component's rows have in common."""

    FEW_ROWS = "too few distinct rows"
    SHARED_VALUE = "one value of a column"
    DEPENDENCY = "a column that others determine exactly"


@dataclass(frozen=True)
class Collapse:
    """A component that owes its likelihood to a variance that went to zero."""

    component: int
    cause: Cause
    column: int | None = None  # of the model's d

    @classmethod
    def in_column(cls, statistics: Statistics, component: int, column: int) -> "Collapse":
        """Return the collapse of a component whose rows leave a column no variance of its own."""
        is_constant = statistics.covariances[component, column, column] <= ON_FLOOR
        cause = Cause.SHARED_VALUE if is_constant else Cause.DEPENDENCY
        return cls(int(component), cause, int(column))


def find_too_small(statistics: Statistics, n_needed: int) -> Collapse | None:
    """Find a component whose count of rows, rounded, is less than is needed."""
    counts = statistics.counts.tolist()
    if min(counts) < n_needed - 0.5:
        return Collapse(counts.index(min(counts)), Cause.FEW_ROWS)
    return None


def find_too_few_rows(statistics: Statistics, n_needed: int) -> Collapse | None:
    """Find a component with fewer distinct rows than are needed, and than the others show.

    Weights and repeats cannot hide this, since it is read from the rank of the moments.
    """
    if collapse := find_too_small(statistics, n_needed):
        return collapse
    counts = kernels.count_spanning_rows(statistics.covariances, VARIANCE_FLOOR, n_needed)
    if min(counts) < max(counts):
        return Collapse(counts.index(min(counts)), Cause.FEW_ROWS)
    return None


def find_floored(
    statistics: Statistics, whiteners: Floats, n_floored: Indices, first_column: int
) -> Collapse | None:
    """Find a covariance with more directions on the floor than another: all have the data's own."""
    counts = n_floored.tolist()
    if max(counts) == min(counts):
        return None
    worst, best = counts.index(max(counts)), counts.index(min(counts))
    precisions = (whiteners**2).sum(axis=1)
    column = (precisions[worst] - precisions[best]).argmax()
    return Collapse.in_column(statistics, worst, first_column + int(column))
