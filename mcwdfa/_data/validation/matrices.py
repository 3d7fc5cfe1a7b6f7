"""Turning arrays, lists and frames into float matrices, without a copy where possible."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_array

from ..._support.records import Matrix, aligned
from .containers import is_dask, is_pandas, without_sparse_columns
from .values import column_label


def check_frame(frame: Any, name: str) -> list[str] | None:
    """Refuse a frame or series with a column that is not numeric, and return their names."""
    return _frame_values(_as_frame(frame, name), name)[1]


def as_matrix(data: Any, name: str) -> tuple[Matrix, list[str] | None]:
    """Return the values, which only y may have in one dimension, and the columns' names."""
    names = None
    if _is_plain_pandas(data):
        data, names = data.to_numpy(), _names_of(data.columns.tolist(), name)
    elif not isinstance(data, np.ndarray):
        data = data.compute() if is_dask(data) else data  # only beside an X that is in memory
        data = _as_frame(data, name)
        if isinstance(data, nw.Series | nw.DataFrame):
            data, names = _frame_values(data, name)
    # Arrays that are ready skip scikit-learn's checks, which take longer than a small prediction.
    if not (
        type(data) in (np.ndarray, np.memmap) and data.dtype in (float, np.float32) and data.size
    ):
        data = _convert(data, name, names)
    if data.ndim != 2 and not (name == "y" and data.ndim == 1):
        data = check_array(data, input_name=name)
    return aligned(np.asarray(data)), names


def _as_frame(data: Any, name: str) -> Any:
    """Return any library's frame or series in Narwhals' wrapper, and anything else as it is."""
    if is_pandas(data):
        if data.ndim == 2 and not data.columns.is_unique:
            repeated = data.columns[data.columns.duplicated()].unique().tolist()
            raise ValueError(
                f"{name} has more than one column with each of the names {repeated}. Rename them, "
                f"or drop the repeats with {name}.loc[:, ~{name}.columns.duplicated()]."
            )
        data = without_sparse_columns(data, name)
    return nw.from_native(data, pass_through=True, eager_only=True, allow_series=True)


def _is_plain_pandas(data: Any) -> bool:
    """Such a frame needs no schema, which takes longer to make than a prediction."""
    return (
        nw.dependencies.is_pandas_dataframe(data)
        and data.columns.is_unique
        and all(isinstance(t, np.dtype) and t.kind in "fiu" for t in set(data.dtypes.tolist()))
    )


def _names_of(columns: list[Any], name: str) -> list[str]:
    if name == "X" and len({isinstance(column, str) for column in columns}) > 1:
        raise ValueError(
            "Only some of the column names of X are strings. Make them all strings, as with "
            "X.columns = X.columns.astype(str)."
        )
    return list(map(str, columns))


def _frame_values(
    data: "nw.Series[Any] | nw.DataFrame[Any]", name: str
) -> tuple[Any, list[str] | None]:
    unnamed = isinstance(data, nw.Series) and data.name in (None, "")
    schema = (
        {name if unnamed else data.name: data.dtype} if isinstance(data, nw.Series) else data.schema
    )
    for column, dtype in schema.items():
        if not (dtype.is_numeric() or isinstance(dtype, nw.Boolean | nw.Object)):
            raise ValueError(
                f"Column {column!r} of {name} has type {dtype}, but must be numeric. "
                "Encode it as numbers, or leave it out."
            )
    names = None if unnamed else _names_of(list(schema), name)
    if nw.Boolean in set(map(type, schema.values())):
        data = (
            data.cast(nw.Float64)
            if isinstance(data, nw.Series)
            else data.with_columns(nw.selectors.boolean().cast(nw.Float64))
        )
    values = data.to_numpy()
    if values.dtype == object:  # pandas' NA does not convert to a float
        missing = data.is_null() if isinstance(data, nw.Series) else data.select(nw.all().is_null())
        values = np.where(missing.to_numpy(), np.nan, values)
    return values, names


def _convert(data: Any, name: str, names: list[str] | None) -> Matrix:
    if np.ma.is_masked(data):
        data = data.astype(float).filled(np.nan)
    try:
        return check_array(
            data,
            dtype=(np.float64, np.float32),
            ensure_2d=name == "X",
            ensure_all_finite=False,
            input_name=name,
        )
    except ValueError as error:
        if "could not convert string" not in str(error):
            raise
        cells = np.asarray(data, dtype=object).reshape(len(data), -1)
        column = next(j for j, values in enumerate(cells.T) if not _converts(values))
        raise ValueError(
            f"Column {column_label(column, names)} of {name} holds text ({error}). "
            "Encode it as numbers, or leave it out."
        ) from None


def _converts(values: Any) -> bool:
    try:
        values.astype(float)
    except ValueError:
        return False
    return True
