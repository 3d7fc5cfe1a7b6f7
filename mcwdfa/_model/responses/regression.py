"""Each component's regression, and how it follows from the statistics."""

from dataclasses import dataclass

import numpy as np

from ..._core import kernels
from ..._data.columns import VARIANCE_FLOOR
from ..._data.statistics import Statistics
from ..._support.archive import Archive
from ..._support.records import Floats, Indices, PerComponent
from ..._support.threads import Workers
from .shrinkage import Shrinkage

# With this many columns, a regression takes longer than handing it to another thread.
_THREADED_COLUMNS = 160


@dataclass(slots=True)
class Regression(PerComponent):
    """Each component's regression of the responses on the predictors, about its mean."""

    slopes: Floats  # (G, M, p)
    noise: Floats  # (G, M, M) Σ
    whiteners: Floats  # (G, M, M) H, with H'H = Σ⁻¹
    log_determinants: Floats  # (G,) log|Σ|
    ranks: Indices  # (G,) of the predictors' covariance
    n_floored: Indices  # (G,) eigenvalues of Σ that lie on the floor

    def to_arrays(self) -> dict[str, Floats | Indices]:
        """Return the arrays under their names in a model file."""
        return {
            "regression/slopes": self.slopes,
            "regression/noise": self.noise,
            "regression/whiteners": self.whiteners,
            "regression/log_determinants": self.log_determinants,
            "regression/ranks": self.ranks,
            "regression/n_floored": self.n_floored,
        }

    @classmethod
    def read(cls, archive: Archive, G: int, M: int, p: int) -> "Regression":
        """Return those in a model file."""
        return cls(
            slopes=archive.floats("regression/slopes", G, M, p),
            noise=archive.floats("regression/noise", G, M, M),
            whiteners=archive.floats("regression/whiteners", G, M, M),
            log_determinants=archive.floats("regression/log_determinants", G),
            ranks=archive.indices("regression/ranks", G, within=range(p + 1)),
            n_floored=archive.indices("regression/n_floored", G, within=range(M + 1)),
        )


def intercepts_of(slopes: Floats, means: Floats) -> Floats:
    """Return the intercepts, (G, M), that take slopes through the means of (x, y), in any units."""
    p = slopes.shape[2]
    return means[:, p:] - np.matvec(slopes, means[:, :p])


@dataclass(slots=True)
class Regressor:
    """Finds the slopes and noise covariances that suit some statistics best."""

    statistics: Statistics
    floors: Floats  # (M,)
    shared_noise: bool = False
    workers: Workers | None = None

    def under(self, shrinkage: Shrinkage | None) -> Regression:
        """Return the regressions under a penalty, tier by tier."""
        if shrinkage is None:
            return self._alike(None, None)
        penalties, target = shrinkage.penalties, shrinkage.target_slopes
        regression = self._alike(penalties[0], target)
        for tier in range(1, len(penalties)):
            own, n_earlier = self._alike(penalties[tier], target), (shrinkage.tiers < tier).sum()
            kernels.overlay_tier(regression, own, shrinkage.order, int(n_earlier))
            self._whiten(regression)
            # What a tier's own fit has floored lies on the floor, but no longer below it.
            regression.n_floored[:] = np.maximum(regression.n_floored, own.n_floored)
        return regression

    def _alike(self, ridges: Floats | None, target: Floats | None) -> Regression:
        """Return the regressions with one penalty for all of a component's responses."""
        statistics = self.statistics
        (G, d), M = statistics.means.shape, len(self.floors)
        regression = Regression(
            slopes=np.empty((G, M, d - M)),
            noise=np.empty((G, M, M)),
            whiteners=np.empty((G, M, M)),
            log_determinants=np.empty(G),
            ranks=np.empty(G, np.intp),
            n_floored=np.empty(G, np.intp),
        )
        if self.workers is None or d < _THREADED_COLUMNS:
            kernels.regress(statistics, ridges, target, 0, G, regression)
        else:
            self.workers.map(
                lambda g: kernels.regress(statistics, ridges, target, g, g + 1, regression),
                range(G),
            )
        if self.shared_noise:
            shared = statistics.proportions @ regression.noise.reshape(G, -1)
            regression.noise[:] = shared.reshape(M, M)
        self._whiten(regression)
        return regression

    def _whiten(self, regression: Regression) -> None:
        kernels.whiten(
            regression.noise,
            self.floors,
            VARIANCE_FLOOR,
            regression.whiteners,
            regression.log_determinants,
            regression.n_floored,
        )
