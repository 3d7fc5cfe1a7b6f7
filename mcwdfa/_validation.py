"""Turn what users pass into records, or into errors that name the cause."""

from numbers import Integral, Real
from typing import Any, NoReturn

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from ._records import Floats, Indices, Matrix, Rows


def check_rows(
    X: Any, y: Any = None, sample_weight: Any = None, labels: Any = None, n_components: int = 1
) -> Rows:
    """Check shapes and types. Values are checked by the kernels, as they read them."""
    predictors, predictor_names = _as_matrix(X, "X")
    responses, response_names = (None, None) if y is None else _as_matrix(y, "y")
    y_is_1d = responses is not None and responses.ndim == 1
    if responses is not None and y_is_1d:
        responses = responses[:, None]
    n = len(predictors)
    if responses is not None and len(responses) != n:
        raise ValueError(f"X has {n} rows but y has {len(responses)}: they must be the same rows.")
    for name, other in (("y", y), ("sample_weight", sample_weight), ("labels", labels)):
        check_aligned(X, other, name)
    return Rows(
        predictors,
        responses,
        None if sample_weight is None else _check_weights(sample_weight, n),
        None if labels is None else check_codes(labels, "labels", n, "row", -1, n_components),
        predictor_names,
        response_names,
        y_is_1d,
    )


def require_y(estimator: Any, y: Any) -> Any:
    """Return y, which must be given."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    return y


def check_same_predictors(estimator: Any, X: Any, rows: Rows) -> None:
    """Refuse predictors other than those that the estimator was fitted to."""
    fitted, given = estimator._fit.columns.labels, rows.predictor_names
    if fitted and given and fitted != given and sorted(fitted) == sorted(given):
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            f"Feature names must be in the same order as they were in fit.\nThat order is {fitted}."
        )
    if fitted != given or rows.X.shape[1] != estimator.n_features_in_:
        validate_data(estimator, X, skip_check_array=True, reset=False)


def check_same_responses(rows: Rows, n_responses: int, names: list[str] | None) -> None:
    """Refuse responses other than those that a model was fitted to."""
    if rows.Y is not None and rows.Y.shape[1] != n_responses:
        raise ValueError(f"y has {rows.Y.shape[1]} columns, but the model has {n_responses}.")
    if n_responses > 1 and names and rows.response_names and names != rows.response_names:
        raise ValueError(f"y has the columns {rows.response_names}, but the model has {names}.")


def check_aligned(X: Any, other: Any, name: str) -> None:
    """Refuse pandas inputs of one length whose indexes differ."""
    if other is None or isinstance(X, np.ndarray):
        return
    ours, theirs = (getattr(data, "index", None) for data in (X, other))
    if not (hasattr(ours, "equals") and hasattr(theirs, "equals")):
        return
    if len(X) == len(other) and not X.index.equals(other.index):
        raise ValueError(
            f"X and {name} have different indexes, so their rows may be misaligned. Align them, "
            f"as with {name}.loc[X.index], or pass {name}.to_numpy() to pair rows by position."
        )


def _as_matrix(data: Any, name: str) -> tuple[Matrix, list[str] | None]:
    names = None
    if not isinstance(data, np.ndarray):
        data = nw.from_native(data, pass_through=True, eager_only=True, allow_series=True)
        if isinstance(data, nw.Series | nw.DataFrame):
            data, names = _frame_values(data, name)
    # Arrays that are ready skip scikit-learn's checks, which take longer than a small prediction.
    if not (type(data) is np.ndarray and data.dtype in (float, np.float32) and data.size):
        data = _convert(data, name, names)
    if data.ndim != 2 and not (name == "y" and data.ndim == 1):
        data = check_array(data, input_name=name)
    return (data if data.flags.aligned else data.copy()), names


def _frame_values(data: "nw.Series[Any] | nw.DataFrame[Any]", name: str) -> tuple[Any, list[str]]:
    schema = {data.name or name: data.dtype} if isinstance(data, nw.Series) else data.schema
    for column, dtype in schema.items():
        if not (dtype.is_numeric() or isinstance(dtype, nw.Boolean | nw.Object)):
            raise ValueError(
                f"Column {column!r} of {name} has type {dtype}, but must be numeric. "
                "Encode it as numbers, or leave it out."
            )
    if name == "X" and len({isinstance(column, str) for column in schema}) > 1:
        raise ValueError(
            "Only some of the column names of X are strings. Make them all strings, as with "
            "X.columns = X.columns.astype(str)."
        )
    if any(isinstance(dtype, nw.Boolean) for dtype in schema.values()):
        data = (
            data.cast(nw.Float64)
            if isinstance(data, nw.Series)
            else data.with_columns(nw.selectors.boolean().cast(nw.Float64))
        )
    values = data.to_numpy()
    if values.dtype == object:  # pandas' NA does not convert to a float
        missing = data.is_null() if isinstance(data, nw.Series) else data.select(nw.all().is_null())
        values = np.where(missing.to_numpy(), np.nan, values)
    return values, [str(column) for column in schema]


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
            f"Column {_label(column, names)} of {name} holds text ({error}). "
            "Encode it as numbers, or leave it out."
        ) from None


def _converts(values: Any) -> bool:
    try:
        values.astype(float)
    except ValueError:
        return False
    return True


def _label(column: int, names: list[str] | None) -> str:
    return str(column) if names is None else repr(names[column])


def refuse_bad_values(rows: Rows, suspect: int | None = None) -> NoReturn:
    """Say why a kernel met values that are not finite. `suspect` is a column of X and Y joined."""
    refuse_non_finite(rows.X, "X", rows.predictor_names)
    if rows.Y is not None:
        refuse_non_finite(rows.Y, "y", rows.response_names)
    if suspect is None:
        raise ValueError(
            "Some rows lie so far from every component that their densities overflow. "
            "Check their units, and look for codes that stand for missing values."
        )
    p = rows.X.shape[1]
    column = (
        f"{_label(suspect, rows.predictor_names)} of X"
        if suspect < p
        else f"{_label(suspect - p, rows.response_names)} of y"
    )
    raise ValueError(
        f"Column {column} spreads over less than 1e-140 or more than 1e140, so its variance "
        "cannot be computed. Rescale it."
    )


def refuse_extreme_values(rows: Rows, first: int, second: int) -> NoReturn:
    """Name two columns of X whose ordinary values are lost beside extreme ones."""
    names, values = rows.predictor_names, rows.X[:, first]
    row = np.abs(values - np.median(values)).argmax()
    raise ValueError(
        f"Columns {_label(first, names)} and {_label(second, names)} of X hold values over 100,000 "
        f"times as far out as the rest, such as {values[row]:g} in row {row}, beside which the "
        "rest cannot be told apart. If they stand for missing values, drop or fill those rows."
    )


def refuse_non_finite(values: Matrix, name: str, names: list[str] | None) -> None:
    """Raise an error that names the columns with NaN or infinity, if there are any."""
    counts = sum(
        np.count_nonzero(~np.isfinite(block), axis=0)
        for block in np.array_split(values, 1 + values.size // 2**22)
    )
    bad = np.flatnonzero(counts)
    if len(bad):
        places = [
            f"column {_label(j, names)} ({count} {'row' if count == 1 else 'rows'})"
            for j, count in zip(bad[:5], np.asarray(counts)[bad[:5]], strict=True)
        ]
        more = f" and {len(bad) - 5} more columns" if len(bad) > 5 else ""
        raise ValueError(
            f"{name} contains NaN or infinity in {', '.join(places)}{more}. "
            "Drop those rows or fill them in."
        )


def _check_weights(sample_weight: Any, n: int) -> Floats:
    weights = np.asarray(sample_weight, dtype=float)
    weights = np.require(np.full(n, weights) if weights.ndim == 0 else weights, None, ["C", "A"])
    if weights.shape != (n,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n} rows.")
    if not (weights.min() >= 0 and weights.max() < 1e100):
        raise ValueError("sample_weight must be finite and not negative.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row: at least one must be positive.")
    if weights.sum() < 1.0001 and np.count_nonzero(weights) > 1:
        raise ValueError(
            f"sample_weight sums to {weights.sum():.4g}, but weights are frequencies: how many "
            "times each row was observed. Rescale them to sum to the number of rows, as with "
            "sample_weight / sample_weight.mean()."
        )
    return weights


def check_codes(codes: Any, name: str, size: int, unit: str, lowest: int, count: int) -> Indices:
    """Return whole numbers from `lowest` to `count` − 1, one for each row or predictor."""
    values = np.asarray(codes)
    if values.shape != (size,):
        raise ValueError(
            f"{name} must have one value for each {unit} ({size}), but has shape {values.shape}."
        )
    if not (
        values.dtype.kind in "biuf"
        and lowest <= values.min()
        and values.max() < count
        and (values.dtype.kind != "f" or (values == np.floor(values)).all())
    ):
        raise ValueError(f"{name} must hold whole numbers from {lowest} to {count - 1}.")
    return np.require(values, np.intp, ["C", "A"])


def check_start(start: Any, rows: Rows, n_components: int) -> Floats | Indices:
    """Return starting memberships: components, (n,), or probabilities, (n, G)."""
    n = len(rows.X)
    memberships: Floats | Indices
    if np.ndim(start) != 2:
        memberships = check_codes(start, "start", n, "row", 0, n_components)
        sizes = np.bincount(memberships, rows.weights, n_components)
    else:
        memberships = np.array(start, dtype=float, order="C")
        if memberships.shape != (n, n_components):
            raise ValueError(
                f"start must have shape ({n},) or ({n}, {n_components}), not {memberships.shape}."
            )
        totals = memberships.sum(axis=1, keepdims=True)
        if not (memberships.min() >= 0 and totals.min() > 0 and totals.max() < np.inf):
            raise ValueError("Each row of start must be finite, not negative and not all zero.")
        memberships /= totals
        sizes = np.average(memberships, axis=0, weights=rows.weights)
    if not sizes.all():
        raise ValueError(f"start gives no rows to component {np.argmin(sizes)}.")
    return memberships


def check_integer(
    value: Any, name: str, lowest: int = 1, highest: float = np.inf, other: Any = ...
) -> None:
    """Refuse anything but an integer in the range, or the one other value allowed."""
    if isinstance(value, type(other)) and value == other:
        return
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not lowest <= int(value) <= highest
    ):
        choices = "" if other is ... else f"{other!r} or "
        span = f"of {lowest} or more" if highest == np.inf else f"from {lowest} to {highest}"
        raise ValueError(f"{name} must be {choices}an integer {span}, not {value!r}.")


def check_non_negative(value: Any, name: str, other: str | None = None) -> None:
    """Refuse anything but a finite number of 0 or more, or the one word allowed."""
    if isinstance(value, str) and value == other:
        return
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        choices = f"{other!r} or " if other else ""
        raise ValueError(f"{name} must be {choices}a finite number of 0 or more, not {value!r}.")


def check_flag(value: Any, name: str) -> None:
    """Refuse anything but True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")


def check_level(level: Any) -> None:
    """Refuse anything but a probability strictly between 0 and 1."""
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")


def check_model_code(code: Any, meanings: tuple[str, ...]) -> tuple[bool, ...]:
    """Return which of a model code's choices are constrained."""
    if not (isinstance(code, str) and len(code) == len(meanings) and set(code) <= {"C", "U"}):
        raise ValueError(
            f"model must be {len(meanings)} letters, each C (constrained) or U (unconstrained), "
            f"for: {', '.join(meanings)}. It is {code!r}."
        )
    return tuple(letter == "C" for letter in code)


def check_random_state(random_state: Any) -> np.random.Generator:
    """Return a generator for a seed, a generator, a ``RandomState`` or None."""
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            "random_state must be None, an integer of 0 or more, or a NumPy generator, "
            f"not {random_state!r}."
        ) from None
