"""Checks of the inputs that have one value for each row: weights, labels and starts."""

from typing import Any

import numpy as np

from ..._support.records import Floats, Indices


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
