"""From whatever a user passes to checked rows, and from those to a source.

Dask is optional, so this file alone chooses it, and imports its modules only when they are needed.
"""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from .._support.threads import Workers
from . import validation as check
from .columns import Columns
from .rows import Data, Rows
from .source import ArraySource, Source
from .validation.containers import unwrap


def open_source(rows: Data, columns: Columns, workers: Workers) -> Source:
    """Return the kind of source that reads these rows."""
    if isinstance(rows, Rows):
        return ArraySource(rows, columns, workers)
    from .dask.passes import DaskSource

    return DaskSource(rows, columns, workers)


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
    if check.is_dask(inputs["X"]):
        from .dask.collections import check_dask_rows

        return check_dask_rows(inputs, n_components, lazy)
    _check_paired(inputs)
    return _rows_in_memory(inputs, n_components)


def check_training_rows(
    X: Any, y: Any, sample_weight: Any, labels: Any, n_components: int, start: Any = None
) -> tuple[Data, Any]:
    """Return rows that keep their order from pass to pass, and any starting memberships."""
    inputs = _given(X, y=y, sample_weight=sample_weight, labels=labels, start=start)
    if check.is_dask(inputs["X"]):
        from .dask.collections import check_dask_training_rows

        return check_dask_training_rows(inputs, n_components)
    _check_paired(inputs)
    rows = _rows_in_memory(inputs, n_components)
    if start is None:
        return rows, None
    memberships = check.as_memberships(inputs["start"], rows.n_rows, n_components)
    check.refuse_empty_components(check.component_sizes(memberships, rows.weights, n_components))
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
    if any(map(check.is_dask, others)):
        from .dask.pairing import Pairing

        Pairing(inputs, per_row=False).verify()
    for name, other in inputs.items():
        if other is not X:
            _check_aligned(X, other, name)


def _rows_in_memory(inputs: dict[str, Any], n_components: int) -> Rows:
    X, y, sample_weight, labels = map(inputs.get, ("X", "y", "sample_weight", "labels"))
    predictors, predictor_names = check.as_matrix(X, "X")
    responses, response_names = (None, None) if y is None else check.as_matrix(y, "y")
    y_is_1d = responses is not None and responses.ndim == 1
    if responses is not None and y_is_1d:
        responses = responses[:, None]
    n = len(predictors)
    if responses is not None:
        check.check_same_length(n, len(responses), "y")
    weights = None
    if sample_weight is not None:
        weights = check.as_weights(sample_weight, n)
        check.check_total_weight(weights.sum(), int(np.count_nonzero(weights)))
    return Rows(
        predictors,
        responses,
        weights,
        None if labels is None else check.as_labels(labels, n, n_components),
        predictor_names,
        response_names,
        y_is_1d,
    )


def _check_aligned(X: Any, other: Any, name: str) -> None:
    """Refuse pandas inputs of one length whose indexes differ."""
    if not (check.is_pandas(X) and check.is_pandas(other)):
        return
    if len(X) == len(other) and not X.index.equals(other.index):
        raise ValueError(
            f"X and {name} have different indexes, so their rows may be misaligned. Align them, "
            f"as with {name}.loc[X.index], or pass {name}.to_numpy() to pair rows by position."
        )
