"""How far to shrink the slopes: by the amount that makes the responses most probable.

With slopes drawn from N(target, σ² / λ) and e_j the eigenvalues of the predictors' scatter, −2 log
of a response's marginal likelihood is, up to a constant,

    (n − 1) log(penalised residual sum of squares) + Σ_j log(1 + e_j / λ).
"""

from dataclasses import dataclass, replace

import numpy as np

from ._columns import VARIANCE_FLOOR
from ._records import Floats, Indices, Moments
from ._threads import Workers

# A coarse grid, so that runs which reach one optimum by different paths end with one penalty.
PENALTIES = np.logspace(-12, 8, 121)
# With too few rows to tell noise from signal, the slopes may use up no more of them than this.
_MOST_FREEDOM = 0.7
_THREADED_PREDICTORS = 60


@dataclass(frozen=True)
class Shrinkage:
    """The penalty ½ Σ_g λ_g tr(Σ_g⁻¹ Δ_g' Δ_g), where Δ_g is B_g less the target."""

    penalties: Floats  # (G,) λ, in rows
    target: Floats | None = None  # (M, p); None is zero
    target_penalty: float = np.inf  # the λ that the target was itself estimated with
    independence: float = 1.0  # the share of the rows' weight that is not repetition

    @classmethod
    def ridge(cls, penalty: float, n_components: int) -> "Shrinkage | None":
        """Return one penalty toward zero for all the components."""
        return cls(np.full(n_components, float(penalty))) if penalty else None

    def take(self, components: Indices) -> "Shrinkage":
        """Return the penalty for the components in another order."""
        return replace(self, penalties=self.penalties[components])

    def degrees_of_freedom(self, moments: Moments, p: int) -> Floats:
        """Return the effective number of slopes for one response in each component."""
        eigenvalues = np.linalg.eigvalsh(moments.covariances[:, :p, :p])
        eigenvalues[eigenvalues < 1e-14 * eigenvalues[:, -1:]] = 0
        scatters = eigenvalues * moments.weights[:, None]
        own = scatters / (scatters + self.penalties[:, None])
        # The target supplies the rest of each direction, as if the components' scatters were alike.
        pooled = eigenvalues * moments.weights.sum() + self.target_penalty
        return (own + (1 - own) * scatters / pooled).sum(axis=1)


def shrink_toward_zero(pooled: Moments, p: int, independence: float) -> Shrinkage:
    """Return the best ridge regression of all the rows, as a target for the components."""
    penalty, slopes = _choose(pooled.weights[0], pooled.covariances[0], p, None, independence)
    return Shrinkage(np.array([penalty]), slopes, penalty, independence)


def shrink_toward_pooled(pooled: Shrinkage, moments: Moments, workers: Workers) -> Shrinkage:
    """Return the best penalty for each component's departure from the pooled slopes."""
    assert pooled.target is not None
    G, p = len(moments.weights), pooled.target.shape[1]
    if G == 1:
        return Shrinkage(pooled.penalties, independence=pooled.independence)

    def choose(g: int) -> float:
        weight, covariance = moments.weights[g], moments.covariances[g]
        return _choose(weight, covariance, p, pooled.target, pooled.independence)[0]

    return replace(
        pooled, penalties=np.array(workers.map(choose, range(G), p > _THREADED_PREDICTORS))
    )


def _choose(
    weight: float, covariance: Floats, p: int, target: Floats | None, independence: float
) -> tuple[float, Floats]:
    """Return the best penalty, and the slopes' departure from the target under it."""
    xx, yx, yy = covariance[:p, :p], covariance[p:, :p], covariance.diagonal()[p:]
    if target is not None:
        left = yx - target @ xx
        yx, yy = left, yy - ((yx + left) * target).sum(axis=1)
    n = max(weight * independence, 2.0)
    eigenvalues, directions = np.linalg.eigh(xx)
    eigenvalues[eigenvalues < 1e-14 * eigenvalues[-1]] = 0
    projections = yx @ directions * (eigenvalues > 0)
    ridges = PENALTIES[:, None] / n
    inverses = 1 / (eigenvalues + ridges)
    residuals = np.maximum(yy - inverses @ (projections**2).T, 0) + VARIANCE_FLOOR
    # A response that is constant or already exact has no say.
    informative = np.count_nonzero(yy > VARIANCE_FLOOR) or 1
    deviances = (n - 1) * np.log(residuals).sum(axis=1) / informative
    deviances -= np.log(ridges * inverses).sum(axis=1)
    if n < np.count_nonzero(eigenvalues) + len(yy) + 1:
        deviances[inverses @ eigenvalues > _MOST_FREEDOM * (n - 1)] = np.inf
    # Of penalties that are as good as each other, the largest.
    best = np.flatnonzero(deviances <= deviances.min() + 1e-3)[-1]
    return PENALTIES[best] / independence, projections * inverses[best] @ directions.T
