"""A user's rows, checked for shape and type but still in their own units and storage."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from .._support.records import Floats, Indices, Matrix, Portable
from .._support.threads import Workers, split_rows

Returned = TypeVar("Returned")


class Data(ABC):
    """Rows that can be visited chunk by chunk, wherever they are."""

    X: Any  # (n, p)
    Y: Any  # (n, M), or None
    weights: Any  # (n,), or None
    labels: Any  # (n,) with −1 where unknown, or None
    predictor_names: list[str] | None
    response_names: list[str] | None
    y_is_1d: bool

    @abstractmethod
    def map(
        self, task: Callable[["Rows", int], Returned], workers: Workers | None = None
    ) -> list[Returned]:
        """Return a task's result for each chunk, given its rows and the number of its first."""

    @property
    @abstractmethod
    def preview(self) -> "Rows":
        """The rows in memory: all of them, or some from every chunk."""

    @property
    def n_rows(self) -> int:
        """The number of rows."""
        return self.X.shape[0]

    @property
    def n_columns(self) -> int:
        """The number of predictors and responses."""
        return self.X.shape[1] + (0 if self.Y is None else self.Y.shape[1])

    @cached_property
    def total_weight(self) -> float:
        """The number of rows, counting each as often as its weight says."""
        return float(self.n_rows if self.weights is None else self.weights.sum())

    @cached_property
    def label_values(self) -> Indices:
        """The distinct labels, in order, with −1 if any row's component is unknown."""
        return np.array([-1]) if self.labels is None else np.asarray(np.unique(self.labels))

    @property
    def are_all_labelled(self) -> bool:
        """Whether every row's component is known."""
        return bool(self.label_values[0] >= 0)

    def sample(self, size: int, rng: np.random.Generator, workers: Workers) -> "Rows":
        """Return about `size` random rows of positive weight, or all if there are not many more.

        Known rows are drawn apart from the rest, since a few of them can name the components.
        """
        counts = np.sum(self.map(lambda rows, _: rows.kinds().sum(axis=1), workers), axis=0)
        shares = np.where(counts < 2 * size, 1, size / np.maximum(counts, 1))
        seed = int(rng.integers(2**63))

        def draw(rows: Rows, first: int) -> Rows:
            uniforms = np.random.default_rng([seed, first]).random(rows.n_rows)
            return rows.take(np.flatnonzero(uniforms < shares @ rows.kinds()))

        return Rows.join(self.map(draw, workers))


@dataclass(frozen=True)
class Rows(Data, Portable):
    """Rows in arrays, which may be memory maps."""

    X: Matrix
    Y: Matrix | None = None
    weights: Floats | None = None
    labels: Indices | None = None
    predictor_names: list[str] | None = None
    response_names: list[str] | None = None
    y_is_1d: bool = False

    @classmethod
    def join(cls, parts: Sequence["Rows"]) -> "Rows":
        """Return the parts' rows, one after another."""
        return parts[0]._with(lambda name: np.concatenate([getattr(part, name) for part in parts]))

    def take(self, indices: Indices | slice) -> "Rows":
        """Return some of the rows."""
        return self._with(lambda name: getattr(self, name)[indices])

    @property
    def matrices(self) -> list[Matrix]:
        """X, and Y if there is one."""
        return [self.X] if self.Y is None else [self.X, self.Y]

    @property
    def frequencies(self) -> Floats:
        """The weights, or ones."""
        return np.ones(self.n_rows) if self.weights is None else self.weights

    def kinds(self) -> np.ndarray:
        """Return which rows of positive weight are unlabelled, and which labelled, (2, n)."""
        known = np.zeros(self.n_rows, bool) if self.labels is None else self.labels >= 0
        return np.array([~known, known]) & (True if self.weights is None else self.weights > 0)

    def map(
        self, task: Callable[["Rows", int], Returned], workers: Workers | None = None
    ) -> list[Returned]:
        """Return a task's result for each chunk, given its rows and the number of its first."""
        chunks = split_rows(self.n_rows, 20 * self.n_columns)
        if len(chunks) == 1:
            return [task(self, 0)]
        return (workers or Workers(1)).map(lambda c: task(self.take(slice(*c)), c[0]), chunks)

    @property
    def preview(self) -> "Rows":
        """All the rows."""
        return self

    def _with(self, change: Callable[[str], Any]) -> "Rows":
        names = [
            name for name in ("X", "Y", "weights", "labels") if getattr(self, name) is not None
        ]
        return replace(self, **{name: change(name) for name in names})
