"""Checks that X, y, weights, labels and starts describe the same rows and the fitted columns."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from .._records import Floats, Indices, Rows
from .matrices import as_matrix


def check_rows(
    X: Any, y: Any = None, sample_weight: Any = None, labels: Any = None, n_components: int = 1
) -> Rows:
    """Check shapes and types. Values are checked by the kernels, as they read them."""
    predictors, predictor_names = as_matrix(X, "X")
    responses, response_names = (None, None) if y is None else as_matrix(y, "y")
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
