"""Checking Dask collections, and cutting them all into the same chunks of rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any
from uuid import uuid4

import cloudpickle
import dask
import dask.array as da
import numpy as np

from .. import _validation as check
from .._data.rows import Data, Result, Rows
from .._records import aligned
from .._threads import Workers

_PREVIEW_CELLS, _LEAST_PREVIEW_ROWS = 2**20, 2000


@dataclass(frozen=True, eq=False)
class DaskRows(Data):
    """Dask arrays with the same chunks of rows. X alone may have chunks of unknown length."""

    X: Any
    Y: Any
    weights: Any
    labels: Any
    predictor_names: list[str] | None
    response_names: list[str] | None
    y_is_1d: bool

    def tasks(self, task: Callable[..., Any], *per_chunk: Any) -> list[Any]:
        """Return a delayed ``task(rows, *items)`` for each chunk, with an item from each list."""
        # One node holds the task, so that each worker is sent what it refers to only once. Dask's
        # own pickles would leave its arrays unaligned.
        shared = dask.delayed(cloudpickle.dumps(task, protocol=4))
        names = self.predictor_names, self.response_names
        return [
            dask.delayed(_run_on_chunk)(shared, names, *items)
            for items in zip(*self._blocks, *per_chunk, strict=True)
        ]

    def map(
        self, task: Callable[[Rows, int], Result], workers: Workers | None = None
    ) -> list[Result]:
        """Return a task's result for each chunk, given its rows and the number of its first."""
        firsts = np.cumsum([0, *self.X.chunks[0][:-1]]).tolist()
        return list(dask.compute(*self.tasks(task, firsts)))

    @cached_property
    def preview(self) -> Rows:
        """Evenly spaced rows of positive weight, from every chunk."""
        step = 1 + self.n_rows // max(_PREVIEW_CELLS // self.n_columns, _LEAST_PREVIEW_ROWS)
        return Rows.join(
            self.map(lambda rows, _: rows.take(np.flatnonzero(rows.kinds().any(axis=0))[::step]))
        )

    def blocks_of(self, values: Any) -> list[Any]:
        """Return the delayed chunks of an array with these chunks of rows; None has None's."""
        if values is None:
            return [None] * self.X.numblocks[0]
        # An optimised graph would let go of persisted chunks, which lazy results still need.
        return values.to_delayed(optimize_graph=False).ravel().tolist()

    def check_start(self, start: Any, n_components: int) -> Any:
        """Return starting memberships in the rows' chunks."""
        values = _aligned(start, "start", self.X)
        memberships = _kept(
            values,
            lambda block: check.as_memberships(block, len(block), n_components),
            np.intp if values.ndim == 1 else float,
        )
        sizes = self.tasks(
            lambda rows, block: check.component_sizes(block, rows.weights, n_components),
            self.blocks_of(memberships),
        )
        check.refuse_empty_components(np.sum(dask.compute(*sizes), axis=0))
        return memberships

    @cached_property
    def _blocks(self) -> list[list[Any]]:
        return [self.blocks_of(values) for values in (self.X, self.Y, self.weights, self.labels)]


def _run_on_chunk(shared: bytes, names: Any, X: Any, Y: Any, *rest: Any) -> Any:
    weights, labels, *items = (
        np.require(item, None, ["C", "A"]) if isinstance(item, np.ndarray) else item
        for item in rest
    )
    return cloudpickle.loads(shared)(Rows(aligned(X), aligned(Y), weights, labels, *names), *items)


def check_dask_rows(
    X: Any, y: Any, sample_weight: Any, labels: Any, n_components: int, lazy: bool
) -> DaskRows:
    """Check shapes and types. With `lazy`, nothing is computed if there is only X."""
    predictors, predictor_names = _as_floats(X, "X")
    if predictors.ndim != 2 or not predictors.shape[1]:
        raise ValueError(f"X must have rows and columns, but has shape {predictors.shape}.")
    predictors = predictors.rechunk({1: -1})
    if lazy and y is None and sample_weight is None and labels is None:
        return DaskRows(predictors, None, None, None, predictor_names, None, False)

    predictors = _with_known_chunks(predictors, "X")
    responses, response_names, y_is_1d = None, None, False
    if y is not None:
        responses, response_names = _as_floats(y, "y")
        if responses.ndim not in (1, 2):
            raise ValueError(f"y must have one or two dimensions, but has shape {responses.shape}.")
        y_is_1d = responses.ndim == 1
        responses = _aligned(responses[:, None] if y_is_1d else responses, "y", predictors)
    weights = known = None
    if sample_weight is not None:
        if np.ndim(sample_weight) == 0:
            sample_weight = da.full(predictors.shape[0], sample_weight)
        weights = _checked(sample_weight, "sample_weight", predictors, check.as_weights, float)
        check.check_total_weight(*dask.compute(weights.sum(), da.count_nonzero(weights)))
    if labels is not None:
        as_labels = partial(check.as_labels, n_components=n_components)
        known = _checked(labels, "labels", predictors, as_labels, np.intp)
    return DaskRows(predictors, responses, weights, known, predictor_names, response_names, y_is_1d)


def _as_floats(data: Any, name: str) -> tuple[Any, list[str] | None]:
    names = None
    if not dask.is_dask_collection(data):
        data, names = check.as_matrix(data, name)
        return da.from_array(data, name=False), names
    if not isinstance(data, da.Array):
        names = check.check_frame(check.template_of(data), name)
        single = all(
            dtype == np.float32
            for dtype in np.atleast_1d(data.dtypes if data.ndim == 2 else data.dtype)
        )
        data = (data if single else data.astype(float)).to_dask_array()
    elif data.dtype.kind not in "biuf":
        raise ValueError(f"{name} has type {data.dtype}, but must be numeric.")
    return (data if data.dtype == np.float32 else data.astype(float)), names


def _with_known_chunks(values: Any, name: str) -> Any:
    """Find the chunks' lengths, if need be, and drop the empty ones."""
    if np.isnan(values.shape[0]):
        values = values.copy().compute_chunk_sizes()
    present = np.flatnonzero(values.chunks[0])
    if not len(present):
        raise ValueError(f"{name} has no rows.")
    return values if len(present) == values.numblocks[0] else values.blocks[present]


def _aligned(data: Any, name: str, X: Any) -> Any:
    """Return an array in X's chunks of rows. One that must be cut anew is cut once, and kept."""
    if not dask.is_dask_collection(data):
        data = da.from_array(np.asarray(data), name=False)
    values = _with_known_chunks(data if isinstance(data, da.Array) else data.to_dask_array(), name)
    check.check_same_length(X.shape[0], values.shape[0], name)
    chunks = (X.chunks[0], *((size,) for size in values.shape[1:]))
    return (
        values
        if values.chunks == chunks
        else _kept(values.rechunk(chunks), lambda block: block, values.dtype)
    )


def _checked(data: Any, name: str, X: Any, convert: Callable[[Any, int], Any], dtype: type) -> Any:
    values = _aligned(data, name, X)
    if values.ndim != 1:
        raise ValueError(f"{name} has shape {values.shape}, but must have one value for each row.")
    return _kept(values, lambda block: convert(block, len(block)), dtype)


def _kept(values: Any, convert: Callable[[Any], Any], dtype: Any) -> Any:
    """Convert each chunk, and persist the results.

    Their keys are new, or the release of an earlier fit's equal keys could take them away.
    """
    meta: np.ndarray = np.empty((0,) * values.ndim, dtype)
    return values.map_blocks(convert, meta=meta, name=f"mcwdfa-{uuid4().hex}").persist()
