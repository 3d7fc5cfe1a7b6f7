"""One set of rows' ridge regressions at every penalty, and the marginal likelihood of each.

With slopes drawn from N(target, σ² / λ), e_j the eigenvalues of the predictors' scatter and ν the
rows less their intercepts, −2 log of a response's marginal likelihood is, up to a constant,

    ν log(penalised residual sum of squares) + Σ_j log(1 + e_j / λ).
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..._core import kernels
from ..._data.columns import VARIANCE_FLOOR
from ..._data.statistics import Statistics
from ..._support.records import Floats, Indices
from ..._support.spectrum import principal_axes

# A coarse grid, so that runs which reach one optimum by different paths end with one penalty.
GRID = np.logspace(-12, 8, 121)
# With too few rows to tell noise from signal, the slopes may use up no more of them than this.
_MOST_FREEDOM = 0.7
# Well below the floor, so that an exact fit ends on the floor and is seen to be one.
_LEAST_NOISE = VARIANCE_FLOOR / 100


@dataclass(frozen=True)
class Path:
    """Ridge regressions at each of the grid's k penalties."""

    variances: Floats  # (k, M) penalised residual ones
    prices: Floats  # (k,) what the slopes' freedom adds to a deviance
    freedoms: Floats  # (k,) the effective number of slopes


class Ridge:
    """The ridge regressions of what a target leaves of the responses.

    `n_rows` is how many rows the `weight` counts for as evidence: fewer, if they repeat.
    """

    def __init__(
        self,
        weight: float,
        covariance: Floats,
        p: int,
        n_rows: float,
        *,
        target: Floats | None = None,
        n_intercepts: int = 1,
    ) -> None:
        xx, yx, yy = covariance[:p, :p], covariance[p:, :p], covariance[p:, p:]
        if target is not None:
            left = yx - target @ xx
            yx, yy = left, yy - target @ yx.T - left @ target.T
        self.eigenvalues, self.directions = principal_axes(xx, weight)
        self.projections, self.responses = yx @ self.directions, np.ascontiguousarray(yy)
        self.weight, self.n_rows = max(weight, 1e-8), max(n_rows, 1e-8)
        self.n_intercepts = n_intercepts

    @classmethod
    def shared(cls, statistics: Statistics, p: int, independence: float) -> Self:
        """Return the regressions with one set of slopes, and an intercept for each component."""
        within, G = statistics.within(), len(statistics.counts)
        weight = within.counts[0]
        return cls(weight, within.covariances[0], p, weight * independence, n_intercepts=G)

    @classmethod
    def own(cls, statistics: Statistics, g: int, independence: float, target: Floats) -> Self:
        """Return the regressions of one component's departure from the target's slopes, (M, p)."""
        weight, p = statistics.counts[g], target.shape[1]
        return cls(weight, statistics.covariances[g], p, weight * independence, target=target)

    @property
    def penalties(self) -> Floats:
        """The grid's penalties, in units of the weight."""
        return GRID * (self.weight / self.n_rows)

    def slopes(self, penalties: Floats) -> Floats:
        """Return the slopes under a penalty for each response, (M, p)."""
        rotated = self.projections / (self.eigenvalues + penalties[:, None] / self.weight)
        if np.ptp(penalties):
            # Responses that add up exactly must still do so; the noisiest of them give way.
            values, vectors = np.linalg.eigh(self.responses)
            sums = vectors[:, values < VARIANCE_FLOOR]
            explained = np.vecdot(rotated, self.projections)
            give = sums * (np.abs(self.responses.diagonal() - explained) + VARIANCE_FLOOR)[:, None]
            rotated -= give @ np.linalg.solve(sums.T @ give, sums.T @ rotated)
        return rotated @ self.directions.T

    def unlearned(self, slopes: Floats, penalties: Floats) -> Floats:
        """Return the part of true slopes, (M, p), that each response's penalty holds back."""
        shares = self.eigenvalues / (self.eigenvalues + penalties[:, None] / self.weight)
        return slopes - (slopes @ self.directions * shares) @ self.directions.T

    @cached_property
    def path(self) -> Path:
        """The regressions along the grid."""
        k, M = len(GRID), len(self.responses)
        path = Path(np.empty((k, M)), np.empty(k), np.empty(k))
        kernels.trace_ridges(
            self.eigenvalues,
            self.projections,
            self.responses,
            GRID / self.n_rows,
            path.variances,
            path.prices,
            path.freedoms,
        )
        np.maximum(path.variances, _LEAST_NOISE, out=path.variances)
        if self._residual_freedom < len(self.eigenvalues) + M:
            path.prices[path.freedoms > _MOST_FREEDOM * self._residual_freedom] = np.inf
        return path

    def deviances(self) -> Floats:
        """Return −2 log of each response's marginal likelihood at each penalty, (k, M)."""
        return self._residual_freedom * np.log(self.path.variances) + self.path.prices[:, None]

    def chained_deviances(self, order: Indices) -> Floats:
        """Return the same for the responses in an order, each given those before it too."""
        variances = np.empty_like(self.path.variances)
        kernels.chain_ridges(
            self.eigenvalues,
            self.projections[order],
            self.responses.take(order, 0).take(order, 1),
            GRID / self.n_rows,
            _LEAST_NOISE,
            variances,
        )
        # The regression on each earlier response costs a row, and that response's log-variance.
        powers = np.triu(np.ones((len(order), len(order))))
        np.fill_diagonal(powers, np.maximum(self._residual_freedom - np.arange(len(order)), 1))
        return np.log(variances) @ powers + self.path.prices[:, None]

    def likely_slope_sds(self) -> Floats:
        """Return the posterior median of σ / √λ for each response, under a flat prior on it."""
        sds, deviances = np.sqrt(self.path.variances / GRID[:, None]), self.deviances()
        masses = (sds * np.exp((deviances.min(axis=0) - deviances) / 2)).cumsum(axis=0)
        return sds[(masses >= masses[-1] / 2).argmax(axis=0)].diagonal()

    def least_squares_noise(self) -> Floats:
        """Return the residuals' covariance under no penalty."""
        return self.responses - (self.projections / self.eigenvalues) @ self.projections.T

    @property
    def _residual_freedom(self) -> float:
        return max(self.n_rows - self.n_intercepts, 1.0)
