"""The penalty on the slopes, and how many of them it leaves free.

With Δ_g the slopes less their target, and Σ_g = L L' the Cholesky factorisation of the noise, the
objective loses ½ Σ_g Σ_m λ_gm |row m of L⁻¹ Δ_g|². Responses with the same penalties form a tier,
and the factorisation takes the tiers in order. So each tier is a ridge regression on the
predictors, given the tiers before it. With one tier, the loss is ½ Σ_g λ_g tr(Σ_g⁻¹ Δ_g Δ_g').
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._core import kernels
from ..._data.statistics import Statistics
from ..._support.archive import POSITIVE, Archive, Contents, entry
from ..._support.records import Floats, Indices, Portable
from ..._support.threads import Workers

THREADED_PREDICTORS = 60  # with more, a decomposition is worth handing to another thread
# As a share of a scatter's trace. Below this, a penalty is lost in the scatter's rounding.
_LEAST_RIDGE = 1e-13


@dataclass(frozen=True)
class Target(Portable):
    """The slopes that the components are shrunk toward: a ridge regression of all their rows."""

    slopes: Floats  # (M, p)
    penalties: Floats  # (M,) τ, in rows
    has_one_intercept: bool = False  # and not one for each component; only in files of format 1

    def scatter(self, statistics: Statistics) -> Statistics:
        """Return the moments that such a regression is estimated from."""
        return statistics.pooled() if self.has_one_intercept else statistics.within()


@dataclass(frozen=True)
class Shrinkage(Portable):
    """The penalties on the components' slopes, and what they pull toward."""

    penalties: Floats  # (tiers, G) λ, in rows
    tiers: Indices  # (M,) each response's
    target: Target | None = None  # None is zero
    independence: float = 1.0  # the share of the rows' weight that is not repetition

    @classmethod
    def ridge(cls, penalty: float, n_components: int, n_responses: int) -> "Shrinkage | None":
        """Return one penalty toward zero for all the components and responses."""
        if not penalty:
            return None
        return cls(np.full((1, n_components), float(penalty)), np.zeros(n_responses, np.intp))

    @cached_property
    def order(self) -> Indices:
        """The responses, tier by tier."""
        return self.tiers.argsort(kind="stable")

    @property
    def by_response(self) -> Floats:
        """The penalty of each component and response, (G, M)."""
        return self.penalties[self.tiers].T

    @property
    def target_slopes(self) -> Floats | None:
        """The target's slopes, (M, p), or None for zero."""
        return None if self.target is None else self.target.slopes

    def take(self, components: Indices) -> "Shrinkage":
        """Return the penalty for the components in another order."""
        return replace(self, penalties=self.penalties.take(components, axis=1))

    def penalty_of(self, regression: "kernels.Regression") -> float:
        """Return what the objective loses."""
        return kernels.slope_penalty(
            regression, self.penalties, self.tiers, self.order, self.target_slopes
        )

    @staticmethod
    def write(shrinkage: "Shrinkage | None") -> Contents:
        """Return a shrinkage, or the lack of one, as a model file holds it."""
        if shrinkage is None:
            return Contents({"shrinkage": "none"})
        toward = "zero"
        arrays = {
            "shrinkage/penalties": shrinkage.penalties,
            "shrinkage/tiers": shrinkage.tiers,
            "shrinkage/independence": float(shrinkage.independence),
        }
        if (target := shrinkage.target) is not None:
            toward = "pooled" if target.has_one_intercept else "shared"
            arrays["shrinkage/target"] = target.slopes
            arrays["shrinkage/target_penalties"] = target.penalties
        return Contents({"shrinkage": toward}, arrays)

    @staticmethod
    def read(archive: Archive, G: int, M: int, p: int) -> "Shrinkage | None":
        """Return the one in a model file, if there is one."""
        toward = entry(archive.header["fit"], "shrinkage", str)
        if toward == "none":
            return None
        if toward not in ("zero", "shared", "pooled"):
            raise ValueError(f"it has an unknown kind of shrinkage, {toward!r}.")
        if archive.version == 1:  # all the responses had one penalty
            penalties = archive.floats("shrinkage/penalties", G, least=0)[None]
            tiers = np.zeros(M, np.intp)
        else:
            penalties = archive.floats("shrinkage/penalties", None, G, least=0)
            tiers = archive.indices("shrinkage/tiers", M, within=range(len(penalties)))
        target = None
        if toward != "zero":
            target = Target(
                slopes=archive.floats("shrinkage/target", M, p),
                penalties=archive.floats("shrinkage/target_penalties", M, least=POSITIVE),
                has_one_intercept=toward == "pooled",
            )
        independence = float(archive.floats("shrinkage/independence", least=POSITIVE))
        return Shrinkage(penalties, tiers, target, independence)

    def degrees_of_freedom(self, statistics: Statistics, p: int, workers: Workers) -> Floats:
        """Return the effective number of slopes of each component and response, (G, M).

        It is the trace of the map from the component's responses to their fitted values:
        tr K + λ tr K P, for its scatter S, K = (S + λ I)⁻¹ S and P = (Σ_g S_g + τ I)⁻¹.
        """
        freedoms = np.empty((len(statistics.counts), len(self.tiers)))
        inverses = {}
        if self.target is not None:
            shared = _scatter(self.target.scatter(statistics), 0, p)
            for penalty in set(self.target.penalties.tolist()):
                inverses[penalty] = np.linalg.inv(_with_ridge(shared, penalty)[0])

        def count(g: int) -> None:
            scatter = _scatter(statistics, g, p)
            for tier, penalty in enumerate(self.penalties[:, g].tolist()):
                ridged, penalty = _with_ridge(scatter, penalty)
                learned, in_tier = np.linalg.solve(ridged, scatter), self.tiers == tier
                freedoms[g, in_tier] = learned.trace()
                if self.target is not None:
                    borrowed = {key: penalty * np.vdot(learned, P) for key, P in inverses.items()}
                    freedoms[g, in_tier] += [
                        borrowed[key] for key in self.target.penalties[in_tier]
                    ]

        workers.map(count, range(len(freedoms)), p > THREADED_PREDICTORS)
        return freedoms.clip(0, p)


def _scatter(statistics: Statistics, g: int, p: int) -> Floats:
    return statistics.covariances[g, :p, :p] * statistics.counts[g]


def _with_ridge(scatter: Floats, penalty: float) -> tuple[Floats, float]:
    """Return S + λ I, and the λ that keeps it invertible."""
    ridged, penalty = scatter.copy(), max(penalty, _LEAST_RIDGE * scatter.trace())
    ridged.flat[:: len(scatter) + 1] += penalty
    return ridged, penalty
