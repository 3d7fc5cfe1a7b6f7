"""How far to shrink the slopes: by the amount that makes the responses most probable.

With slopes drawn from N(target, σ² / λ) and e_j the eigenvalues of the predictors' scatter, −2 log
of a response's marginal likelihood is, up to a constant,

    (n − 1) log(penalised residual sum of squares) + Σ_j log(1 + e_j / λ).
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._data.columns import VARIANCE_FLOOR
from .._records import Floats, Indices, Moments, Portable
from .._spectrum import principal_axes, principal_variances
from .._threads import Workers

# A coarse grid, so that runs which reach one optimum by different paths end with one penalty.
_PENALTIES = np.logspace(-12, 8, 121)
# With too few rows to tell noise from signal, the slopes may use up no more of them than this.
_MOST_FREEDOM = 0.7
_CLEARLY_WORSE = 10  # in −2 log L
_THREADED_PREDICTORS = 60


@dataclass(frozen=True)
class Shrinkage(Portable):
    """The penalty ½ Σ_g λ_g tr(Σ_g⁻¹ Δ_g' Δ_g), where Δ_g is B_g less the target."""

    penalties: Floats  # (G,) λ, in rows
    target: Floats | None = None  # (M, p); None is zero
    target_penalties: Floats | None = None  # (M,) the ridge that the target was estimated with
    independence: float = 1.0  # the share of the rows' weight that is not repetition

    @classmethod
    def ridge(cls, penalty: float, n_components: int) -> "Shrinkage | None":
        """Return one penalty toward zero for all the components."""
        return cls(np.full(n_components, float(penalty))) if penalty else None

    def take(self, components: Indices) -> "Shrinkage":
        """Return the penalty for the components in another order."""
        return replace(self, penalties=self.penalties[components])

    def retargeted(self, moments: Moments) -> "Shrinkage":
        """Return the same penalties, with the target estimated from other moments."""
        if self.target is None or self.target_penalties is None:
            return self
        pooled = moments.pooled()
        ridge = _Ridge(pooled.weights[0], pooled.covariances[0], self.target.shape[1])
        return replace(self, target=ridge.slopes(self.target_penalties))

    def degrees_of_freedom(self, moments: Moments, p: int) -> Floats:
        """Return the effective number of slopes of each component and response, (G, M)."""
        eigenvalues = principal_variances(moments.covariances[:, :p, :p], moments.weights)[:, None]
        scatters = eigenvalues * moments.weights[:, None, None]
        own = scatters / (scatters + self.penalties[:, None, None])
        # The target supplies the rest of each direction, as if the components' scatters were alike.
        ridges = self.target_penalties
        ridges = np.full(moments.means.shape[1] - p, np.inf) if ridges is None else ridges
        pooled = eigenvalues * moments.weights.sum() + ridges[:, None]
        return (own + (1 - own) * scatters / pooled).sum(axis=2)


def shrink_pooled(pooled: Moments, p: int, independence: float) -> Shrinkage:
    """Return the best ridge regression of all the rows, as the target of one component."""
    ridge = _Ridge(pooled.weights[0], pooled.covariances[0], p)
    deviances = ridge.deviances(independence)
    # Responses share a penalty, which predicts better, unless it clearly does not suit one.
    common = _best(deviances.sum(axis=1))
    suited = deviances[common] < deviances.min(axis=0) + _CLEARLY_WORSE
    penalties = _PENALTIES[np.where(suited, common, _best(deviances))] / independence
    return Shrinkage(
        _PENALTIES[-1:] / independence, ridge.slopes(penalties), penalties, independence
    )


def shrink_components(pooled: Shrinkage, moments: Moments, workers: Workers) -> Shrinkage:
    """Return the best penalty for each component's departure from the pooled slopes."""
    assert pooled.target is not None
    G, p = len(moments.weights), pooled.target.shape[1]
    if G == 1:
        return pooled

    def choose(g: int) -> float:
        ridge = _Ridge(moments.weights[g], moments.covariances[g], p, pooled.target)
        deviances = ridge.deviances(pooled.independence)
        # A response that the target already predicts exactly has no say.
        return _PENALTIES[_best(deviances[:, ridge.variances > VARIANCE_FLOOR].sum(axis=1))]

    penalties = workers.map(choose, range(G), p > _THREADED_PREDICTORS)
    return replace(pooled, penalties=np.array(penalties) / pooled.independence)


class _Ridge:
    """The ridge regressions, at any penalty, of what a target leaves of the responses."""

    def __init__(
        self, weight: float, covariance: Floats, p: int, target: Floats | None = None
    ) -> None:
        xx, yx, yy = covariance[:p, :p], covariance[p:, :p], covariance.diagonal()[p:]
        if target is not None:
            left = yx - target @ xx
            yx, yy = left, yy - np.vecdot(yx + left, target)
        self.eigenvalues, self.directions = principal_axes(xx, weight)
        self.projections = yx @ self.directions
        self.weight, self.variances, self.responses = max(weight, 1e-8), yy, covariance[p:, p:]

    def slopes(self, penalties: Floats) -> Floats:
        """Return the slopes under a penalty for each response, (M, p)."""
        rotated = self.projections / (self.eigenvalues + penalties[:, None] / self.weight)
        if np.ptp(penalties):
            # Responses that add up exactly must still do so; the noisiest of them give way.
            values, vectors = np.linalg.eigh(self.responses)
            sums = vectors[:, values < VARIANCE_FLOOR]
            noise = np.abs(self.variances - np.vecdot(rotated, self.projections)) + VARIANCE_FLOOR
            give = sums * noise[:, None]
            rotated -= give @ np.linalg.solve(sums.T @ give, sums.T @ rotated)
        return rotated @ self.directions.T

    def deviances(self, independence: float) -> Floats:
        """Return −2 log of each response's marginal likelihood at each penalty, (k, M)."""
        n = self.weight * independence
        freedom, ridges = max(n - 1, 1.0), _PENALTIES[:, None] / n
        inverses = 1 / (self.eigenvalues + ridges)
        residuals = np.maximum(self.variances - inverses @ (self.projections**2).T, 0)
        deviances = freedom * np.log(residuals + VARIANCE_FLOOR)
        deviances -= np.log(ridges * inverses).sum(axis=1, keepdims=True)
        if freedom < len(self.eigenvalues) + len(self.variances):
            deviances[inverses @ self.eigenvalues > _MOST_FREEDOM * freedom] = np.inf
        return deviances


def _best(deviances: Floats) -> Any:
    """Return, along the first axis, the index of the largest penalty that is as good as any."""
    return len(deviances) - 1 - (deviances <= deviances.min(axis=0) + 1e-3)[::-1].argmax(axis=0)
