"""Checks that X, y, weights, labels and starts describe the same rows."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from ..._support.records import Floats, Indices
from ..rows import Data, Rows
from .containers import is_dask, is_pandas, unwrap
from .matrices import as_matrix


def check_rows(
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    labels: Any = None,
    n_components: int = 1,
    lazy: bool = False,
) -> Data:
    """Check shapes and types. Values are checked by the kernels, as they read them.

    `lazy` says that per-row results are wanted: Dask need not count the rows, but their order must
    be one that the user can compute again.
    """
    inputs = _given(X, y=y, sample_weight=sample_weight, labels=labels)
    if is_dask(inputs["X"]):
        from ..dask.collections import check_dask_rows  # Dask is optional

        return check_dask_rows(inputs, n_components, lazy)
    _check_paired(inputs)
    return _rows_in_memory(inputs, n_components)


def check_training_rows(
    X: Any, y: Any, sample_weight: Any, labels: Any, n_components: int, start: Any = None
) -> tuple[Data, Any]:
    """Return rows that keep their order from pass to pass, and any starting memberships."""
    inputs = _given(X, y=y, sample_weight=sample_weight, labels=labels, start=start)
    if is_dask(inputs["X"]):
        from ..dask.collections import check_dask_training_rows  # Dask is optional

        return check_dask_training_rows(inputs, n_components)
    _check_paired(inputs)
    rows = _rows_in_memory(inputs, n_components)
    if start is None:
        return rows, None
    memberships = as_memberships(inputs["start"], rows.n_rows, n_components)
    refuse_empty_components(component_sizes(memberships, rows.weights, n_components))
    return rows, memberships


def _given(X: Any, **others: Any) -> dict[str, Any]:
    """Return the inputs that were given, by name, in containers that the checks can read."""
    inputs = {"X": unwrap(X, "X")}
    for name, data in others.items():
        if data is not None:
            inputs[name] = unwrap(data, name)
            if name in ("sample_weight", "labels") and issparse(data):  # its matrices are all 2-D
                inputs[name] = inputs[name].squeeze()
    return inputs


def _check_paired(inputs: dict[str, Any]) -> None:
    """Refuse inputs that may not have the rows of an X in memory."""
    X, *others = inputs.values()
    if any(map(is_dask, others)):
        from ..dask.pairing import Pairing  # Dask is optional

        Pairing(inputs, per_row=False).verify()
    for name, other in inputs.items():
        if other is not X:
            _check_aligned(X, other, name)


def _rows_in_memory(inputs: dict[str, Any], n_components: int) -> Rows:
    X, y, sample_weight, labels = map(inputs.get, ("X", "y", "sample_weight", "labels"))
    predictors, predictor_names = as_matrix(X, "X")
    responses, response_names = (None, None) if y is None else as_matrix(y, "y")
    y_is_1d = responses is not None and responses.ndim == 1
    if responses is not None and y_is_1d:
        responses = responses[:, None]
    n = len(predictors)
    if responses is not None:
        check_same_length(n, len(responses), "y")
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


def _check_aligned(X: Any, other: Any, name: str) -> None:
    """Refuse pandas inputs of one length whose indexes differ."""
    if not (is_pandas(X) and is_pandas(other)):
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
