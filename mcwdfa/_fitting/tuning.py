"""When the parts choose their penalties during a fit, and on which statistics."""

import numpy as np

from .._data.columns import VARIANCE_FLOOR
from .._data.source import Source
from .._data.statistics import Statistics
from .._model.facts import DataFacts
from .._model.model import Model
from .._support.records import Floats
from .run import Run

_MAX_ROUNDS = 5  # of choosing penalties and climbing under them
_ITERATIONS_FOR_A_SETTLING_STEP = 10  # settling may take this share of `max_iter`
_SETTLING_TOL = 0.05
_SETTLED = 0.3  # the largest move of a mean or a deviation in one round, in standard errors


class Tuner:
    """Gives models their penalties for one data source. An `alpha` of None lets the data choose."""

    def __init__(self, source: Source, alpha: float | None, n_components: int) -> None:
        self.alpha, self.facts = alpha, DataFacts(source, n_components)

    def guarded(self, model: Model) -> Model:
        """Return the model, made safe against the data's own degeneracies."""
        return model.changed(lambda part: part.guarded(self.facts))

    def for_search(self, model: Model, sample: Source) -> Model:
        """Return the model under penalties by which starts can be compared."""
        G, model = model.n_components, self.guarded(model)
        if self.alpha is None:
            model = model.changed(lambda part: part.tuned_for_search(sample, self.facts))
        else:
            model = _with_penalty(model, self.alpha)
        if sample.is_thin(G) and not sample.stands_for(self.facts.source):
            return model.changed(lambda part: part.damped(sample.total_weight, G))
        return model

    def settle(self, run: Run, max_iter: int) -> None:
        """Give the run its final objective, iterating until the penalties suit the components."""
        model = self.guarded(run.model)
        if self.alpha is not None:
            run.change_model(_with_penalty(model, self.alpha))
            return
        run.change_model(self._tuned(model, run.statistics))
        if model.n_components == 1:
            return
        n_steps = max_iter // _ITERATIONS_FOR_A_SETTLING_STEP
        for _ in range(_MAX_ROUNDS):
            means, sds = _locations(run.statistics)
            run.climb(n_steps, _SETTLING_TOL)
            n_steps -= len(run.history)
            new_means, new_sds = _locations(run.statistics)
            moved = (np.abs(new_means - means) + np.abs(new_sds - sds)) / new_sds
            if (moved.max(axis=1) * np.sqrt(run.statistics.counts)).max() < _SETTLED:
                run.clear_history()
                return
            run.change_model(self._tuned(run.model, run.statistics))

    def _tuned(self, model: Model, statistics: Statistics) -> Model:
        return model.changed(lambda part: part.tuned(statistics, self.facts))


def _with_penalty(model: Model, alpha: float) -> Model:
    return model.changed(lambda part: part.with_penalty(alpha, model.n_components))


def _locations(statistics: Statistics) -> tuple[Floats, Floats]:
    variances = statistics.covariances.diagonal(axis1=1, axis2=2)
    return statistics.means.copy(), np.sqrt(variances + VARIANCE_FLOOR)
