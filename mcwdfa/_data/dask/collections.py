"""Checking Dask collections, and cutting them all into the same chunks of rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from .. import validation as check
from .chunked_rows import DaskRows
from .chunks import new_name
from .pairing import Pairing

Names = dict[str, list[str] | None]  # of the columns of X and y


def check_dask_rows(inputs: dict[str, Any], n_components: int, lazy: bool) -> DaskRows:
    """Check shapes and types. With `lazy`, the rows are not counted if there is only X."""
    names = _check_types(inputs)
    pairing = Pairing(_with_rows(inputs), per_row=lazy)
    if lazy and len(inputs) == 1:
        lengths = pairing.verify(count_rows=False)["X"]
        X = _as_floats(pairing.chunks["X"].to_array(lengths, _frame_type(inputs["X"], "X")))
        return DaskRows(X, None, None, None, names["X"], None, False)
    return _checked_rows(_in_common_chunks(inputs, pairing), names, n_components)


def check_dask_training_rows(inputs: dict[str, Any], n_components: int) -> tuple[DaskRows, Any]:
    """Return rows that keep their order, and any starting memberships in the same chunks."""
    names = _check_types(inputs)
    pairing = Pairing(_with_rows(inputs), per_row=False)
    arrays = _in_common_chunks(inputs, pairing)
    if pairing.order_may_change:
        arrays = _kept_together(arrays)
    rows = _checked_rows(arrays, names, n_components)
    return rows, _memberships(arrays["start"], rows, n_components) if "start" in arrays else None


def _check_types(inputs: dict[str, Any]) -> Names:
    """Refuse an X or y that is not a table of numbers, and return their columns' names."""
    names: Names = {"X": None, "y": None}
    for name in names:
        data = inputs.get(name)
        if check.is_dask_frame(data):
            names[name] = check.check_frame(check.template_of(data), name)
        elif isinstance(data, da.Array):
            if data.dtype.kind not in "biuf":
                raise ValueError(f"{name} has type {data.dtype}, but must be numeric.")
        elif data is not None:
            names[name] = check.as_matrix(data, name)[1]
    X = inputs["X"]
    shape = check.template_of(X).shape if check.is_dask_frame(X) else X.shape
    if len(shape) != 2 or not shape[1]:
        raise ValueError(f"X must have rows and columns, but has shape {shape}.")
    return names


def _with_rows(inputs: dict[str, Any]) -> dict[str, Any]:
    """Leave out a weight that is one number for all the rows."""
    return {name: data for name, data in inputs.items() if name != "sample_weight" or np.ndim(data)}


def _frame_type(data: Any, name: str) -> type | None:
    """Return the type in which to read X or y: single precision only if all of it is."""
    if name not in ("X", "y"):
        return None
    types = data.dtypes if check.is_dask_frame(data) and data.ndim == 2 else [data.dtype]
    return np.float32 if all(dtype == np.float32 for dtype in types) else float


def _as_floats(values: Any) -> Any:
    return values if values.dtype == np.float32 else values.astype(float)


def _in_common_chunks(inputs: dict[str, Any], pairing: Pairing) -> dict[str, Any]:
    """Return each input as an array in X's chunks of rows, none of which is empty.

    Those from Dask stay lazy, so that each pass draws them all from one computation.
    """
    arrays = {
        name: _without_empty_chunks(
            pairing.chunks[name].to_array(lengths, _frame_type(inputs[name], name)), name
        )
        for name, lengths in pairing.verify().items()
    }
    X = arrays["X"]
    for name, data in inputs.items():
        if name == "sample_weight" and np.ndim(data) == 0:
            arrays[name] = da.full(len(X), data, chunks=X.chunks[:1])
        elif name in arrays:
            arrays[name] = _cut_like(X, arrays[name], name)
        else:
            values = check.as_matrix(data, name)[0] if name == "y" else np.atleast_1d(data)
            cut = _cut_like(X, da.from_array(values, chunks=-1, name=False), name)
            # Persisted, or it would be sent to the workers again in each pass.
            arrays[name] = cut.map_blocks(np.asarray, meta=cut, name=new_name()).persist()
    return arrays


def _without_empty_chunks(values: Any, name: str) -> Any:
    present = np.flatnonzero(values.chunks[0])
    if not len(present):
        raise ValueError(f"{name} has no rows.")
    return values if len(present) == values.numblocks[0] else values.blocks[present]


def _cut_like(X: Any, values: Any, name: str) -> Any:
    check.check_same_length(len(X), len(values), name)
    return values.rechunk((X.chunks[0], *((size,) for size in values.shape[1:])))


def _kept_together(arrays: dict[str, Any]) -> dict[str, Any]:
    """Persist each chunk of all the arrays as one object, so that it is lost and remade as one."""
    blocks = [values.to_delayed(optimize_graph=False).ravel() for values in arrays.values()]
    chunks = [dict(zip(arrays, chunk, strict=True)) for chunk in zip(*blocks, strict=True)]
    bundles = dask.persist(*map(dask.delayed, chunks))
    return {
        name: da.concatenate(
            [
                da.from_delayed(bundle[name], (length, *values.shape[1:]), meta=values)
                for bundle, length in zip(bundles, values.chunks[0], strict=True)
            ]
        )
        for name, values in arrays.items()
    }


def _checked_rows(arrays: dict[str, Any], names: Names, n_components: int) -> DaskRows:
    responses = weights = labels = None
    y_is_1d = "y" in arrays and arrays["y"].ndim == 1
    if "y" in arrays:
        responses = _as_floats(arrays["y"][:, None] if y_is_1d else arrays["y"])
        if responses.ndim != 2:
            raise ValueError(f"y must have one or two dimensions, but has shape {responses.shape}.")
    if "sample_weight" in arrays:
        weights = _converted(arrays["sample_weight"], "sample_weight", check.as_weights, float)
        check.check_total_weight(*dask.compute(weights.sum(), da.count_nonzero(weights)))
    if "labels" in arrays:
        as_labels = partial(check.as_labels, n_components=n_components)
        labels = _converted(arrays["labels"], "labels", as_labels, np.intp)
    X = _as_floats(arrays["X"])
    return DaskRows(X, responses, weights, labels, names["X"], names["y"], y_is_1d)


def _converted(values: Any, name: str, convert: Callable[[Any, int], Any], dtype: type) -> Any:
    if values.ndim != 1:
        raise ValueError(f"{name} has shape {values.shape}, but must have one value for each row.")
    return values.map_blocks(
        lambda block: convert(block, len(block)), meta=np.empty(0, dtype), name=new_name()
    )


def _memberships(start: Any, rows: DaskRows, n_components: int) -> Any:
    memberships = start.map_blocks(
        lambda block: check.as_memberships(block, len(block), n_components),
        meta=np.empty((0,) * start.ndim, np.intp if start.ndim == 1 else float),
        name=new_name(),
    )
    sizes = rows.tasks(
        lambda chunk, block: check.component_sizes(block, chunk.weights, n_components),
        rows.blocks_of(memberships),
    )
    check.refuse_empty_components(np.sum(dask.compute(*sizes), axis=0))
    return memberships
