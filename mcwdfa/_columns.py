"""Which columns enter the likelihood, and the units that the kernels see them in."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import kernels
from ._records import Floats, Indices, Rows
from ._threads import Workers, split_rows
from ._validation import refuse_bad_values

# The least variance that a fit may reach, as a share of the column's own. Clusters 10,000 standard
# deviations apart stay well above it.
VARIANCE_FLOOR = 1e-10
# A column is discrete if it has at most this many values, this many standard deviations apart.
_MAX_LEVELS = 32
_LEAST_STEP = 0.1
# Variances of columns that spread over less, or over more than the inverse, are not doubles.
_LEAST_SPREAD = 1e-140


@dataclass(frozen=True)
class Columns:
    """The map from a user's X and Y to the d standardised columns of the model."""

    kept: Indices  # (p,) the predictors that vary
    predictor_means: Floats  # of all the predictors, kept or not
    centre: Floats  # (d,)
    scale: Floats  # (d,)
    floors: Floats  # (d,) the least variances, in standardised units

    @property
    def n_predictors(self) -> int:
        """The number of predictors in the model."""
        return len(self.kept)

    @property
    def noise_floors(self) -> Floats:
        """The responses' least variances."""
        return self.floors[self.n_predictors :]

    def uniqueness_limits(self, isotropic: bool) -> tuple[Floats, Floats]:
        """Return the uniquenesses' floors, and the standardised form of an isotropic Ψ."""
        scale = self.scale[: self.n_predictors]
        shape = (scale.max() / scale) ** 2
        return VARIANCE_FLOOR * shape if isotropic else self.floors[: self.n_predictors], shape

    @cached_property
    def left_out(self) -> Indices:
        """The predictors that are not in the model."""
        return np.delete(np.arange(len(self.predictor_means)), self.kept)

    def expand(self, values: NDArray[Any], fill: Any = 0) -> NDArray[Any]:
        """Return a copy whose last axis has all the user's predictors, and not only the kept."""
        expanded = np.full((*values.shape[:-1], len(self.predictor_means)), fill, values.dtype)
        expanded[..., self.kept] = values
        return expanded

    @cached_property
    def _runs(self) -> list[slice]:
        if len(self.kept) == len(self.predictor_means):
            return [slice(None)]
        runs = np.split(self.kept, np.flatnonzero(np.diff(self.kept) > 1) + 1)
        return [slice(run[0], run[-1] + 1) for run in runs]

    def table(self, rows: Rows) -> "kernels.Table":
        """Return a standardised view of the rows, which copies nothing."""
        arrays = [rows.X[:, run] for run in self._runs]
        if rows.Y is not None:
            arrays.append(rows.Y)
        d = self.n_predictors if rows.Y is None else len(self.scale)
        return kernels.Table(arrays, self.centre[:d], self.scale[:d], rows.weights, rows.labels)

    def standardise(self, rows: Rows) -> Floats:
        """Return a standardised copy of a few rows."""
        parts = [rows.X[:, self.kept]] + ([] if rows.Y is None else [rows.Y])
        return (np.hstack(parts, dtype=float) - self.centre) / self.scale

    def log_jacobian(self, with_responses: bool) -> float:
        """Return what a row's log-density gains in going from standardised to the user's units."""
        return -float(np.log(self.scale[: None if with_responses else self.n_predictors]).sum())


def measure_columns(rows: Rows, workers: Workers) -> Columns:
    """Find the columns' means, scales and floors in one pass, which also finds bad values."""
    arrays = [rows.X] if rows.Y is None else [rows.X, rows.Y]
    first = 0 if rows.weights is None else int(np.argmax(rows.weights > 0))
    origin = np.concatenate([array[first] for array in arrays], dtype=float)
    table = kernels.Table(arrays, origin, np.ones_like(origin), rows.weights)

    def summarise(chunk: tuple[int, int]) -> Floats:
        summary = np.empty((3, table.width))
        kernels.summarise_columns(table, *chunk, summary)
        return summary[:, : len(origin)]

    summaries = np.array(workers.map(summarise, split_rows(table.n_rows, 20 * table.width)))
    spread = summaries[:, 2].max(axis=0)
    with np.errstate(all="ignore"):
        offset, square = summaries[:, :2].sum(axis=0) / rows.total_weight
        constant = spread <= 4 * np.finfo(float).eps * np.abs(origin)
        in_range = constant | ((spread > _LEAST_SPREAD) & (spread < 1 / _LEAST_SPREAD))
    if not (in_range & np.isfinite(square)).all():
        refuse_bad_values(rows, int(np.argmin(in_range & np.isfinite(square))))

    p = rows.X.shape[1]
    if constant[:p].all():
        samples = "1 sample" if table.n_rows == 1 else f"{table.n_rows} samples"
        raise ValueError(f"Every column of X is constant over its {samples}: one must vary.")
    centre = np.where(constant, origin, origin + offset)
    # Under very uneven weights the difference could round to nothing.
    scale = np.where(constant, 1.0, np.sqrt(np.maximum(square - offset**2, 1e-16 * square)))
    floors = _variance_floors(table, scale)
    used = np.flatnonzero(~constant | (np.arange(len(origin)) >= p))
    return Columns(used[used < p], centre[:p], centre[used], scale[used], floors[used])


def _variance_floors(table: "kernels.Table", scale: Floats) -> Floats:
    """Floor a discrete column at the variance of rounding to its step: step² / 12."""
    levels = np.empty((table.n_columns, _MAX_LEVELS))
    kernels.collect_levels(table, levels)
    levels.sort(axis=1)
    steps = np.fmin.reduce(levels[:, 1:] - levels[:, :-1], axis=1) / scale
    return np.where(steps >= _LEAST_STEP, steps**2 / 12, VARIANCE_FLOOR)
