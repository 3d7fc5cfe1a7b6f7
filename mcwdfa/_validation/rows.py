"""Checks that X, y, weights, labels and starts describe the same rows and the fitted columns."""

from typing import Any

import numpy as np
from sklearn.utils.validation import validate_data

from .._data.rows import Data, Rows
from .._records import Floats, Indices
from .matrices import as_matrix, is_dask, template_of


def check_rows(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    labels: Any = None,
    n_components: int = 1,
    lazy: bool = False,
) -> Data:
    """Check shapes and types. Values are checked by the kernels, as they read them.

    `lazy` says that only per-row results are wanted, so Dask need not even count the rows.
    """
    if is_dask(X):
        from .._dask.rows import check_dask_rows  # Dask is optional

        return check_dask_rows(X, y, sample_weight, labels, n_components, lazy)
    predictors, predictor_names = as_matrix(X, "X")
    responses, response_names = (None, None) if y is None else as_matrix(y, "y")
    y_is_1d = responses is not None and responses.ndim == 1
    if responses is not None and y_is_1d:
        responses = responses[:, None]
    n = len(predictors)
    if responses is not None:
        check_same_length(n, len(responses), "y")
    for name, other in (("y", y), ("sample_weight", sample_weight), ("labels", labels)):
        check_aligned(X, other, name)
    weights = None
    if sample_weight is not None:
        weights = as_weights(sample_weight, n)
        check_total_weight(weights.sum(), int(np.count_nonzero(weights)))
    return Rows(
        predictors,
        responses,
        weights,
        None if labels is None else as_labels(labels, n, n_components),
        predictor_names,
        response_names,
        y_is_1d,
    )


def check_same_length(n_rows: int, length: int, name: str) -> None:
    """Refuse an input that has another number of rows than X."""
    if length != n_rows:
        raise ValueError(
            f"X has {n_rows} rows but {name} has {length}: they must be the same rows."
        )


def require_y(estimator: Any, y: Any) -> Any:
    """Return y, which must be given."""
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None.")
    return y


def check_same_predictors(estimator: Any, X: Any, rows: Data) -> None:
    """Refuse predictors other than those that the estimator was fitted to."""
    fitted, given = estimator._fit.columns.predictor_names, rows.predictor_names
    if fitted and given and fitted != given and sorted(fitted) == sorted(given):
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            f"Feature names must be in the same order as they were in fit.\nThat order is {fitted}."
        )
    if fitted != given or rows.X.shape[1] != estimator.n_features_in_:
        validate_data(estimator, template_of(X), skip_check_array=True, reset=False)


def check_same_responses(rows: Data, n_responses: int, names: list[str] | None) -> None:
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


def as_weights(sample_weight: Any, n: int) -> Floats:
    """Return a finite frequency of 0 or more for each row."""
    weights = np.asarray(sample_weight, dtype=float)
    weights = np.require(np.full(n, weights) if weights.ndim == 0 else weights, None, ["C", "A"])
    if weights.shape != (n,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n} rows.")
    if not (weights.min() >= 0 and weights.max() < 1e100):
        raise ValueError("sample_weight must be finite and not negative.")
    return weights


def check_total_weight(total: float, n_positive: int) -> None:
    """Refuse weights that cannot be frequencies."""
    if not n_positive:
        raise ValueError("sample_weight is zero for every row: at least one must be positive.")
    if total < 1.0001 and n_positive > 1:
        raise ValueError(
            f"sample_weight sums to {total:.4g}, but weights are frequencies: how many "
            "times each row was observed. Rescale them to sum to the number of rows, as with "
            "sample_weight / sample_weight.mean()."
        )


def as_labels(labels: Any, n: int, n_components: int) -> Indices:
    """Return each row's known component, or −1."""
    return check_codes(labels, "labels", n, "row", -1, n_components)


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


def check_start(start: Any, rows: Any, n_components: int) -> Any:
    """Return starting memberships, in the same storage as the rows."""
    if not isinstance(rows, Rows):
        return rows.check_start(start, n_components)
    memberships = as_memberships(start, rows.n_rows, n_components)
    refuse_empty_components(component_sizes(memberships, rows.weights, n_components))
    return memberships


def as_memberships(start: Any, n: int, n_components: int) -> Floats | Indices:
    """Return components, (n,), or probabilities, (n, G)."""
    if np.ndim(start) != 2:
        return check_codes(start, "start", n, "row", 0, n_components)
    shares = np.array(start, dtype=float, order="C")
    if shares.shape != (n, n_components):
        raise ValueError(
            f"start must have shape ({n},) or ({n}, {n_components}), not {shares.shape}."
        )
    totals = shares.sum(axis=1, keepdims=True)
    if not (shares.min() >= 0 and totals.min() > 0 and totals.max() < np.inf):
        raise ValueError("Each row of start must be finite, not negative and not all zero.")
    shares /= totals
    return shares


def component_sizes(memberships: Any, weights: Floats | None, n_components: int) -> np.ndarray:
    """Return the weight that memberships give each component."""
    if memberships.ndim == 1:
        return np.bincount(memberships, weights, n_components)
    return memberships.sum(axis=0) if weights is None else weights @ memberships


def refuse_empty_components(sizes: np.ndarray) -> None:
    """Refuse a start that leaves a component without rows."""
    if not sizes.all():
        raise ValueError(f"start gives no rows to component {np.argmin(sizes)}.")
