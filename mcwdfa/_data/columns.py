"""Which columns enter the likelihood, and all conversion between their units and the user's.

The model sees d standardised columns: the p predictors that vary and repeat no earlier one, and
then the M responses. Centres and scales are measured and stored elsewhere, but applied only here.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._core import kernels
from .._support.records import Floats, Indices, Matrix, Portable
from .rows import Data, Rows
from .validation import check_integer

# The least variance that a fit may reach, as a share of the column's own. Clusters 10,000 standard
# deviations apart stay well above it.
VARIANCE_FLOOR = 1e-10
ON_FLOOR = 2 * VARIANCE_FLOOR  # a variance no larger is on it, to within rounding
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
    def n_features(self) -> int:
        """The number of the user's predictors."""
        return len(self.origins)

    @property
    def n_columns(self) -> int:
        """The number of predictors and responses in the model."""
        return len(self.scale)

    @property
    def n_responses(self) -> int:
        """The number of responses."""
        return self.n_columns - self.n_predictors

    @property
    def predictor_floors(self) -> Floats:
        """The predictors' least variances."""
        return self.floors[: self.n_predictors]

    @property
    def noise_floors(self) -> Floats:
        """The responses' least variances."""
        return self.floors[self.n_predictors :]

    def check_n_factors(self, n_factors: int) -> None:
        """Refuse more factors than predictors."""
        check_integer(n_factors, "n_factors", 1, self.n_features)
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
        floors = self.predictor_floors
        return (floors / shape).max() * shape if isotropic else floors, shape

    @cached_property
    def left_out(self) -> Indices:
        """The predictors that are not in the model."""
        return np.delete(np.arange(self.n_features), self.kept)

    def expand_partition(self, partition: Indices) -> Indices:
        """Put repeated columns in their originals' blocks, and constant ones in none."""
        return np.where(self.origins < 0, -1, partition.take(self.origins, axis=-1))

    # From the user's units

    @cached_property
    def _runs(self) -> list[slice]:
        if self.n_predictors == self.n_features:
            return [slice(None)]
        runs = np.split(self.kept, np.flatnonzero(np.diff(self.kept) > 1) + 1)
        return [slice(run[0], run[-1] + 1) for run in runs]

    def _arrays(self, rows: Rows) -> list[Matrix]:
        return [rows.X[:, run] for run in self._runs] + ([] if rows.Y is None else [rows.Y])

    def table(self, rows: Rows) -> "kernels.Table":
        """Return a standardised view of the rows, which copies nothing."""
        arrays = self._arrays(rows)
        d = self.n_predictors if rows.Y is None else self.n_columns
        return kernels.Table(arrays, self.centre[:d], self.scale[:d], rows.weights, rows.labels)

    def standardise(self, rows: Rows) -> Floats:
        """Return a standardised copy of a few rows."""
        points = np.hstack(self._arrays(rows), dtype=float)
        points -= self.centre[: points.shape[1]]
        points /= self.scale[: points.shape[1]]
        return points

    def typical_row(self, like: Data) -> Rows:
        """Return one row at the means, with the columns that the given rows have."""
        Y = None if like.Y is None else self.centre[None, self.n_predictors :]
        return Rows(self.predictor_means[None], Y)

    # To the user's units. Predictors that were left out come back: P of them, in place of p.

    def log_jacobian(self, n_columns: int) -> float:
        """Return what a row's log-density of the first few columns gains."""
        return -float(np.log(self.scale[:n_columns]).sum())

    def means(self, means: Floats) -> Floats:
        """Convert means of all the columns, (..., d), to (..., P + M)."""
        predictors, responses = means[..., : self.n_predictors], means[..., self.n_predictors :]
        return np.concatenate(
            [self.predictor_means + self.deviations(predictors), self.responses(responses)], axis=-1
        )

    def deviations(self, values: Floats) -> Floats:
        """Convert differences of the predictors, (..., p)."""
        return values.take(self.origins, axis=-1) * self.gains

    def variances(self, values: Floats) -> Floats:
        """Convert variances of the predictors, (..., p)."""
        return self.deviations(values) * self.gains

    def covariances(self, matrices: Floats) -> Floats:
        """Convert covariances of the predictors, (..., p, p)."""
        return self.deviations(self.deviations(matrices).mT)

    def loadings(self, loadings: Floats) -> Floats:
        """Convert loadings, (..., p, Q)."""
        return np.ascontiguousarray(self.deviations(loadings.mT).mT) + 0.0  # no negative zeros

    def unit_free(self, values: Floats) -> Floats:
        """Convert values, (..., p), that keep only the sign of the units. A constant has 0."""
        return values.take(self.origins, axis=-1) * np.sign(self.gains) + 0.0

    def slopes(self, slopes: Floats) -> Floats:
        """Convert slopes, (G, M, p). A predictor that was left out has 0."""
        converted = np.zeros((*slopes.shape[:2], self.n_features))
        converted[:, :, self.kept] = (
            self.response_deviations(slopes.mT).mT / self.scale[: self.n_predictors]
        )
        return converted

    def responses(self, values: Floats) -> Floats:
        """Convert values of the responses, (..., M)."""
        converted = self.response_deviations(values)
        converted += self.centre[self.n_predictors :]
        return converted

    def response_deviations(self, values: Floats) -> Floats:
        """Convert differences of the responses, (..., M)."""
        return values * self.scale[self.n_predictors :]

    def response_covariances(self, matrices: Floats) -> Floats:
        """Convert covariances of the responses, (..., M, M)."""
        scales = self.scale[self.n_predictors :]
        return matrices * (scales[:, None] * scales)
