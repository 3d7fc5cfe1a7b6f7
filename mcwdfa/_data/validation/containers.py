"""Telling containers apart, and taking values out of those that the other checks cannot read."""

import sys
from math import prod
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import issparse

from ..._support.memory import memory_limit

_DENSE_SHARE = 0.5  # of memory that a dense copy may take: the fit and the original need the rest


def is_dask(data: Any) -> bool:
    """Return whether the data are a Dask collection, without importing Dask."""
    return hasattr(type(_inside_xarray(data)), "__dask_graph__")


def is_dask_frame(data: Any) -> bool:
    """Return whether the data are a Dask DataFrame or Series."""
    return hasattr(type(data), "to_dask_array")


def is_pandas(data: Any) -> bool:
    """Return whether the data are a pandas DataFrame or Series."""
    return nw.dependencies.is_pandas_dataframe(data) or nw.dependencies.is_pandas_series(data)


def refuse_dask(data: Any, caller: str) -> None:
    """Refuse a Dask collection where the rows must be at hand."""
    if is_dask(data):
        raise ValueError(f"{caller} needs X in memory or a memory map, and not in Dask.")


def template_of(data: Any) -> Any:
    """Return a Dask collection's columns without its rows, and anything else as it is."""
    if not is_dask(data):
        return data
    return data._meta if is_dask_frame(data) else np.empty((0, data.shape[1]))


def unwrap(data: Any, name: str) -> Any:
    """Return an xarray's own array, sparse values made dense, and anything else as it is."""
    if data is None or isinstance(data, np.ndarray):
        return data
    if nw.dependencies.is_polars_lazyframe(data):
        raise ValueError(f"{name} is a Polars LazyFrame. Pass {name}.collect().")
    if _is_xarray(data, "Dataset"):
        raise ValueError(
            f"{name} is an xarray Dataset. Pass a DataArray with the rows first, such as "
            f"{name}.to_dataarray().T."
        )
    data = _inside_xarray(data)
    if issparse(data):
        _refuse_too_large(data.shape, name)
        return (data if data.dtype == np.float32 else data.astype(float)).toarray()
    if is_dask(data) and issparse(data._meta):
        return data.map_blocks(lambda block: block.toarray(), meta=data._meta.toarray())
    return data


def without_sparse_columns(data: Any, name: str) -> Any:
    """Return a pandas frame or series with the same values in dense columns."""
    sparse = sys.modules["pandas"].SparseDtype
    if not any(isinstance(t, sparse) for t in (data.dtypes if data.ndim == 2 else [data.dtype])):
        return data
    _refuse_too_large(data.shape, name)
    if data.ndim == 1:
        return data.sparse.to_dense()
    return data.astype(
        {column: float for column, t in data.dtypes.items() if isinstance(t, sparse)}
    )


def _is_xarray(data: Any, kind: str) -> bool:
    return "xarray" in sys.modules and isinstance(data, getattr(sys.modules["xarray"], kind))


def _inside_xarray(data: Any) -> Any:
    return data.data if _is_xarray(data, "DataArray") else data


def _refuse_too_large(shape: tuple[int, ...], name: str) -> None:
    needed = prod(map(int, shape)) * np.dtype(float).itemsize
    available = memory_limit()
    if needed > _DENSE_SHARE * available:
        raise ValueError(
            f"{name} is sparse, and the model needs it dense: shape {shape} would take "
            f"{needed / 1e9:,.1f} GB of the {available / 1e9:,.1f} GB of memory. Use fewer "
            "columns, or pass a Dask array, which is made dense one chunk at a time."
        )
