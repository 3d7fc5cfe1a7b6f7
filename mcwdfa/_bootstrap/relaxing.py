"""Lifting the automatic penalties, since intervals around shrunk slopes miss by their bias.

Where a component has too few rows for that, some penalty stays. Each resample's slopes then get a
draw of the bias that it leaves, from the distribution of slopes that the data make likely.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from .._data.statistics import Statistics
from .._fitting.fit import Fit
from .._model.model import Parameters
from .._model.responses.responses import Responses
from .._model.responses.ridge import Ridge
from .._model.responses.shrinkage import Shrinkage, Target
from .._support.records import Floats

_MOST_FREEDOM = 0.65  # the share of a component's rows that slopes and noise may use up
# A plain resample has only 63% of the rows, which overstates the variance of many slopes, or
# leaves them undetermined. So each row keeps a little of its weight: this much for each share of
# its component's rows that they use up, and no more than the second figure. Both
# were set by simulation, for 95% coverage from 0.1 to 0.6 predictors a row.
_KEPT_PER_FREEDOM, _MOST_KEPT = 0.13, 0.045
_NEGLIGIBLE = 1e-8  # a penalty, as a share of the scatter along a typical direction


@dataclass(frozen=True)
class Relaxation:
    """The least penalties that resamples can bear, and the bias that is left under them."""

    part: Responses
    shrinkage: Shrinkage
    target: Target
    shared: Ridge
    own: list[Ridge]
    shared_sds: Floats  # (M,) of the true slopes that the components share
    own_sds: Floats  # (G, M) of each component's departure from them
    kept_shares: Floats  # (G,) of each row's weight, that no resample takes away

    @classmethod
    def of(cls, fit: Fit) -> Self | None:
        """Return the relaxation of a fit's penalties, unless the user chose them."""
        part, statistics, p = fit.model.responses, fit.statistics, fit.columns.n_predictors
        if part is None or (shrinkage := part.shrinkage) is None or shrinkage.target is None:
            return None
        target, independence = shrinkage.target, shrinkage.independence
        shared = Ridge.shared(statistics, p, independence)
        G = len(statistics.counts)
        own = [Ridge.own(statistics, g, independence, target.slopes) for g in range(G)]
        own_sds = np.zeros(part.freedoms.shape)
        if G > 1:  # a lone component is its target
            own_sds[:] = [ridge.likely_slope_sds() for ridge in own]
            penalties = np.minimum(shrinkage.penalties, [_least_bearable(ridge) for ridge in own])
            shrinkage = replace(shrinkage, penalties=penalties)
            if (penalties == penalties[0]).all():
                shrinkage = replace(
                    shrinkage, penalties=penalties[:1], tiers=np.zeros_like(shrinkage.tiers)
                )
        used = [len(ridge.eigenvalues) / ridge.n_rows for ridge in own]
        return cls(
            part,
            shrinkage,
            Target(target.slopes, np.minimum(target.penalties, _least_bearable(shared))),
            shared,
            own,
            shared_sds=shared.likely_slope_sds(),
            own_sds=own_sds,
            kept_shares=np.minimum(_KEPT_PER_FREEDOM * np.array(used), _MOST_KEPT),
        )

    def part_for(self, statistics: Statistics) -> Responses:
        """Return the responses' part, with the shared slopes estimated from a resample."""
        ridge = Ridge.shared(statistics, self.target.slopes.shape[1], self.shrinkage.independence)
        target = replace(self.target, slopes=ridge.slopes(self.target.penalties))
        return replace(self.part, shrinkage=replace(self.shrinkage, target=target))

    def with_bias(self, parameters: Parameters, rng: np.random.Generator) -> Parameters:
        """Return a resample's parameters, with a draw of the bias added to the slopes."""
        record = parameters.of(self.part)
        slopes = record.slopes + self._draw_bias(rng)
        return parameters.replacing(self.part, replace(record, slopes=slopes))

    def _draw_bias(self, rng: np.random.Generator) -> Floats:
        """Return a draw of what the penalties hold back of the true slopes, (G, M, p)."""
        shape = self.target.slopes.shape
        shared = self.shared_sds[:, None] * rng.standard_normal(shape)
        missed = self.shared.unlearned(shared, self.target.penalties)
        return np.array(
            [
                ridge.unlearned(missed + sds[:, None] * rng.standard_normal(shape), penalties)
                for ridge, sds, penalties in zip(
                    self.own, self.own_sds, self.shrinkage.by_response, strict=True
                )
            ]
        )


def _least_bearable(ridge: Ridge) -> float:
    spare_rows = max(_MOST_FREEDOM * ridge.n_rows - len(ridge.responses), 1)
    typical = np.median(ridge.eigenvalues) * ridge.weight if len(ridge.eigenvalues) else 1
    bearable = ridge.penalties[ridge.path.freedoms <= spare_rows].min(initial=ridge.penalties[-1])
    return float(max(bearable, _NEGLIGIBLE * typical))
