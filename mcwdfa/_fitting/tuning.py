"""When and on what the penalties are chosen during a fit."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dpstrf

from .._data.columns import VARIANCE_FLOOR
from .._data.source import Source
from .._data.statistics import Statistics
from .._model.model import Model
from .._model.responses.evidence import choose_shrinkage, choose_target
from .._model.responses.ridge import Ridge
from .._support.records import Floats, Indices
from .run import Run

_MAX_ROUNDS = 5
_SETTLING_TOL = 0.05
_SETTLED = 0.3  # the largest move of a mean or a deviation in one round, in standard errors


class Tuner:
    """Gives models their penalties for one data source. An `alpha` of None lets the data choose."""

    def __init__(self, source: Source, alpha: float | None, n_components: int) -> None:
        self.source, self.alpha, self.n_components = source, alpha, n_components

    @cached_property
    def independence(self) -> float:
        """The share of the rows' weight that is not repetition, where that could mislead.

        Slopes that can pass through every distinct row would take the repeats for proof that
        there is no noise. With many distinct rows they cannot, and repeats are real evidence.
        """
        enough = 4 * self.n_components * self.source.n_columns
        weights = self.source.distinct_row_weights(enough)
        return 1.0 if len(weights) >= enough else min(1.0, weights.sum() / (weights @ weights))

    @cached_property
    def _dependent(self) -> Indices:
        """One predictor for each exact linear dependency that there are enough rows to prove."""
        p, pooled = self.source.columns.n_predictors, self.source.pooled_statistics
        _, pivots, rank, _ = dpstrf(pooled.covariances[0, :p, :p], tol=VARIANCE_FLOOR)
        proven = rank + 2 < self.source.total_weight * self.independence
        return pivots[rank if proven else p :] - 1

    def guarded(self, model: Model) -> Model:
        """Return the model, made safe against predictors that others determine exactly."""
        return replace(model, structure=model.structure.guarded(lambda: self._dependent))

    def for_search(self, model: Model, sample: Source) -> Model:
        """Return the model under one penalty toward zero, by which starts can be compared."""
        G, p, model = model.n_components, sample.columns.n_predictors, self.guarded(model)
        if self.alpha is not None:
            model = self._fixed(model, self.alpha)
        else:
            pooled = sample.pooled_statistics
            each = replace(pooled, counts=pooled.counts / G)
            model = replace(model, structure=model.structure.shrunk(each, None, self.independence))
            penalty = 1.0
            if sample.stands_for(self.source):
                # Opposite slopes cancel when pooled, so the pooled penalty can be far too large.
                penalties = choose_target(Ridge.shared(pooled, p, self.independence)).penalties
                penalty = min(penalties.min(), p / self.independence)
            model = model.with_ridge(penalty)
        if not sample.stands_for(self.source) and sample.n_rows < 4 * G * sample.n_columns:
            return model.with_slopes_halved(sample.total_weight)
        return model

    def settle(self, run: Run, max_steps: int) -> None:
        """Give the run its final objective, iterating until the penalties suit the components."""
        run.change_model(self.guarded(run.model))
        if self.alpha is not None:
            run.change_model(self._fixed(run.model, self.alpha))
            return
        run.change_model(self._tuned(run.model, run.statistics))
        for _ in range(_MAX_ROUNDS if self.n_components > 1 else 0):
            means, sds = _locations(run.statistics)
            run.climb(max_steps, _SETTLING_TOL)
            max_steps -= len(run.history)
            new_means, new_sds = _locations(run.statistics)
            moved = (np.abs(new_means - means) + np.abs(new_sds - sds)) / new_sds
            if (moved.max(axis=1) * np.sqrt(run.statistics.counts)).max() < _SETTLED:
                run.change_model(run.model)
                break
            run.change_model(self._tuned(run.model, run.statistics))

    def _fixed(self, model: Model, alpha: float) -> Model:
        return replace(model, structure=model.structure.shrunk(None, alpha, 1.0)).with_ridge(alpha)

    def _tuned(self, model: Model, statistics: Statistics) -> Model:
        return replace(
            model,
            structure=model.structure.shrunk(statistics, None, self.independence),
            shrinkage=choose_shrinkage(statistics, self.source, self.independence),
        )


def _locations(statistics: Statistics) -> tuple[Floats, Floats]:
    variances = statistics.covariances.diagonal(axis1=1, axis2=2)
    return statistics.means.copy(), np.sqrt(variances + VARIANCE_FLOOR)
