"""Which columns enter the likelihood, and the units that the kernels see them in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core import kernels
from .._support.records import Floats, Indices, Matrix, Portable
from .rows import Rows
from .validation import check_integer

# The least variance that a fit may reach, as a share of the column's own. Clusters 10,000 standard
# deviations apart stay well above it.
VARIANCE_FLOOR = 1e-10
_MOST_RATIO = 1e140  # of two predictors' units, if its square is to be a double


@dataclass(frozen=True)
class Columns(Portable):
    """The map from a user's X and Y to the d standardised columns of the model."""

    kept: Indices  # (p,) the predictors that vary and repeat no earlier one
    # Each of the user's predictors is its mean plus its gain times its origin, a standardised one.
    origins: Indices  # −1 for a constant
    gains: Floats
    predictor_means: Floats
    centre: Floats  # (d,)
    scale: Floats  # (d,)
    floors: Floats  # (d,) the least variances, in standardised units
    predictor_names: list[str] | None = None  # as text; scikit-learn keeps only true strings

    @property
    def n_predictors(self) -> int:
        """The number of predictors in the model."""
        return len(self.kept)

    @property
    def noise_floors(self) -> Floats:
        """The responses' least variances."""
        return self.floors[self.n_predictors :]

    @property
    def response_scales(self) -> Floats:
        """The responses' standard deviations over all the training rows."""
        return self.scale[self.n_predictors :]

    def check_n_factors(self, n_factors: int) -> None:
        """Refuse more factors than predictors."""
        check_integer(n_factors, "n_factors", 1, len(self.predictor_means))
        if n_factors > self.n_predictors:
            raise ValueError(
                f"n_factors is {n_factors}, but must be from 1 to {self.n_predictors}: the other "
                "predictors are constant or repeat earlier ones."
            )

    def uniqueness_limits(self, isotropic: bool) -> tuple[Floats, Floats]:
        """Return the uniquenesses' floors, and the standardised form of an isotropic Ψ."""
        scale = self.scale[: self.n_predictors]
        ratios = scale.max() / scale
        if isotropic and ratios.max() > _MOST_RATIO:
            raise ValueError(
                f"The predictors' units differ by a factor of {ratios.max():.0e}, too much for "
                "one isotropic variance. Rescale them, or use a model that is not isotropic."
            )
        shape = np.minimum(ratios, _MOST_RATIO) ** 2
        floors = self.floors[: self.n_predictors]
        return (floors / shape).max() * shape if isotropic else floors, shape

    @cached_property
    def left_out(self) -> Indices:
        """The predictors that are not in the model."""
        return np.delete(np.arange(len(self.predictor_means)), self.kept)

    def unstandardise(self, values: Floats) -> Floats:
        """Turn a last axis of standardised deviations into all the user's predictors'."""
        return values.take(self.origins, axis=-1) * self.gains

    def expand_partition(self, partition: Indices) -> Indices:
        """Put repeated columns in their originals' blocks, and constant ones in none."""
        return np.where(self.origins < 0, -1, partition.take(self.origins, axis=-1))

    @cached_property
    def _runs(self) -> list[slice]:
        if len(self.kept) == len(self.predictor_means):
            return [slice(None)]
        runs = np.split(self.kept, np.flatnonzero(np.diff(self.kept) > 1) + 1)
        return [slice(run[0], run[-1] + 1) for run in runs]

    def _arrays(self, rows: Rows) -> list[Matrix]:
        return [rows.X[:, run] for run in self._runs] + ([] if rows.Y is None else [rows.Y])

    def table(self, rows: Rows) -> "kernels.Table":
        """Return a standardised view of the rows, which copies nothing."""
        arrays = self._arrays(rows)
        d = self.n_predictors if rows.Y is None else len(self.scale)
        return kernels.Table(arrays, self.centre[:d], self.scale[:d], rows.weights, rows.labels)

    def standardise(self, rows: Rows) -> Floats:
        """Return a standardised copy of a few rows."""
        points = np.hstack(self._arrays(rows), dtype=float)
        points -= self.centre[: points.shape[1]]
        points /= self.scale[: points.shape[1]]
        return points

    def log_jacobian(self, with_responses: bool) -> float:
        """Return what a row's log-density gains in going from standardised to the user's units."""
        return -float(np.log(self.scale[: None if with_responses else self.n_predictors]).sum())
