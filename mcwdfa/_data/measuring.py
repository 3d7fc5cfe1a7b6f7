"""One look at the columns before a fit: bad values, units, constants, repeats and floors."""

from typing import NamedTuple

import numpy as np

from .._core import kernels
from .._support.records import Floats, Indices, Matrix
from .._support.threads import Workers
from .columns import VARIANCE_FLOOR, Columns
from .rows import Data, Rows
from .ties import variance_floors
from .validation import refuse_bad_values, refuse_extreme_values

_ROUNDINGS = 8  # that a sum of shares, say, may have gathered
_SINGLE_EPSILON = float(np.finfo(np.float32).eps)
# Variances of columns that spread over less, or over more than the inverse, are not doubles.
_LEAST_SPREAD = 1e-140


class _Summary(NamedTuple):
    """Each chunk's sums for each column z, less its origin, and then for a column of ones."""

    sums: Floats  # Σ w z
    squares: Floats  # Σ w z²
    hashed: Floats  # Σ h z, for a hash h of the row's number
    largest: Floats  # of |z|


def measure_columns(rows: Data, workers: Workers, floor_ties: bool = True) -> Columns:
    """Find the columns' means, scales and floors, and refuse bad values."""
    preview = rows.preview
    first = 0 if preview.weights is None else int(np.argmax(preview.weights > 0))
    origin = np.concatenate([array[first] for array in preview.matrices], dtype=float)

    def summarise(chunk: Rows, _: int) -> Floats:
        table = kernels.Table(chunk.matrices, origin, np.ones_like(origin), chunk.weights)
        summary = np.empty((len(_Summary._fields), table.width))
        kernels.summarise_columns(table, summary)
        return summary[:, : len(origin) + 1]

    summary = _Summary(*np.stack(rows.map(summarise, workers), axis=1))
    spread = summary.largest[:, :-1].max(axis=0)
    with np.errstate(all="ignore"):
        offset = summary.sums[:, :-1].sum(axis=0) / rows.total_weight
        square = summary.squares[:, :-1].sum(axis=0) / rows.total_weight
        constant = _is_constant(preview, origin, spread)
        in_range = constant | ((spread > _LEAST_SPREAD) & (spread < 1 / _LEAST_SPREAD))
    if not (in_range & np.isfinite(square)).all():
        refuse_bad_values(rows, int(np.argmin(in_range & np.isfinite(square))))

    p = rows.X.shape[1]
    if constant[:p].all():
        samples = "1 sample" if rows.n_rows == 1 else f"{rows.n_rows} samples"
        raise ValueError(f"Every column of X is constant over its {samples}: one must vary.")
    centre = np.where(constant, origin, origin + offset)
    # Under very uneven weights the difference could round to nothing.
    scale = np.sqrt(np.maximum(square - offset**2, 1e-16 * square))
    # In these units, a constant's rounding is negligible.
    scale[constant] = np.where(spread > 0, np.maximum(np.abs(origin), 1), 1)[constant]
    floors = np.full(len(scale), VARIANCE_FLOOR)
    if floor_ties:
        floors[~constant] = variance_floors(rows, centre, scale, workers)[~constant]
    hashed = summary.hashed.sum(axis=0)
    fingerprints = np.abs(hashed[:p] - hashed[-1] * offset[:p]) / scale[:p] / np.sqrt(rows.n_rows)
    originals, gains = _find_originals(
        rows, centre, scale, fingerprints, np.flatnonzero(~constant[:p])
    )
    kept = np.flatnonzero(originals == np.arange(p))
    used = np.concatenate([kept, np.arange(p, len(origin))])
    return Columns(
        kept=kept,
        origins=np.where(constant[:p], -1, kept.searchsorted(originals)),
        gains=gains,
        predictor_means=centre[:p],
        centre=centre[used],
        scale=scale[used],
        floors=floors[used],
        predictor_names=rows.predictor_names,
    )


def _find_originals(
    rows: Data, centre: Floats, scale: Floats, fingerprints: Floats, varying: Indices
) -> tuple[Indices, Floats]:
    """Return the first column that each predictor repeats in any units, and its signed scale.

    A repeat would earn ½ log(1 / floor) for every row, and wreck both clusterings.
    """
    p = len(fingerprints)
    originals, gains = np.full(p, -1), np.zeros(p)
    originals[varying], gains[varying] = varying, scale[varying]
    order = varying[fingerprints[varying].argsort()]
    close = np.diff(fingerprints[order]) < 3 * np.sqrt(VARIANCE_FLOOR)
    if not close.any():
        return originals, gains
    edges = np.flatnonzero(np.diff(close, prepend=False, append=False)).reshape(-1, 2)
    groups = [np.sort(order[first : last + 1]) for first, last in edges]

    def multiply(chunk: Rows, _: int) -> list[Floats]:
        weights = 1 if chunk.weights is None else chunk.weights
        blocks = ((chunk.X[:, group] - centre[group]) / scale[group] for group in groups)
        return [z.T * weights @ z for z in blocks]

    for suspects, *parts in zip(groups, *rows.map(multiply), strict=True):
        products = np.sum(parts, axis=0)
        norms = np.sqrt(products.diagonal())
        correlations = products / norms / norms[:, None]
        first_twins = (1 - correlations**2 < VARIANCE_FLOOR).argmax(axis=1)
        earliest = first_twins[first_twins]  # within rounding, a twin can have an earlier twin
        originals[suspects] = suspects[earliest]
        gains[suspects] *= np.sign(correlations[np.arange(len(suspects)), earliest])
    _refuse_false_repeats(rows, centre[:p], gains, originals)
    return originals, gains


def _refuse_false_repeats(rows: Data, centre: Floats, gains: Floats, originals: Indices) -> None:
    """Refuse columns that look alike only because shared extreme values dwarf all the others."""
    repeats = np.flatnonzero((originals >= 0) & (originals != np.arange(len(originals))))
    some = rows.preview.take(slice(None, None, 1 + rows.preview.n_rows // 256))
    X = some.X if some.weights is None else some.X[some.weights > 0]
    if len(X) < 2:
        return
    first, second = (
        np.diff((X[:, j] - centre[j]) / gains[j], axis=0) for j in (originals[repeats], repeats)
    )
    usual_step = np.median(np.abs(first), axis=0)
    unlike = np.median(np.abs(first - second), axis=0) > 0.1 * usual_step + 1e-14
    if unlike.any():
        j = repeats[unlike.argmax()]
        refuse_extreme_values(rows, originals[j], j)


def _is_constant(rows: Rows, origin: Floats, spread: Floats) -> np.ndarray:
    """Return which columns vary by no more than the rounding of the precision they were made in."""
    constant = spread <= _ROUNDINGS * np.finfo(float).eps * np.abs(origin)
    suspects = ~constant & (spread <= _ROUNDINGS * _SINGLE_EPSILON * np.maximum(np.abs(origin), 1))
    if suspects.any():
        columns = [column for matrix in rows.matrices for column in matrix.T]
        for j in np.flatnonzero(suspects):
            values = np.unique(columns[j][rows.frequencies > 0])
            if spread[j] <= _ROUNDINGS * _SINGLE_EPSILON * abs(origin[j]):
                constant[j] = _were_single(values)
            else:
                constant[j] = _are_rounding_errors(values, spread[j])
    return constant


def _were_single(values: Matrix) -> bool:
    """Return whether values are float32, perhaps widened in a mixed frame or by a text file."""
    single = values.astype(np.float32)
    is_widened = (values == single).all() or (values == single.astype(str).astype(float)).all()
    return bool(values.dtype == np.float32 or (is_widened and (values % 1).any()))


def _are_rounding_errors(values: Matrix, spread: float) -> bool:
    """Return whether values are all that is left when 1 is taken from sums that should be 1."""
    return any(
        max(spread, np.abs(values).max()) <= _ROUNDINGS * epsilon
        and not (values % (epsilon / 2)).any()
        for epsilon in (_SINGLE_EPSILON, float(np.finfo(float).eps))
    )
