"""Fitting all the models of one size, each started from those that it is related to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from ..._data.columns import Columns
from ..._data.reading import open_source
from ..._data.rows import Data
from ..._data.source import ArraySource, Source
from ..._model.model import Model, Parameters
from ..._support.blas import single_threaded_blas
from ..._support.records import Floats
from ..._support.threads import Lifetime, Workers
from ..assessment import criteria
from ..fit import Fit
from ..run import Run
from ..settings import Settings
from ..stages import finish_until_sound, fit_model
from ..tuning import Tuner

_TRIAL_STEPS = 2  # by which a model's starts are ranked
_ROUNDING = 1e-6  # in log-likelihood

Restrictions = frozenset[str]


@dataclass(frozen=True)
class RatedFit:
    """A fit with its criteria, and without its bulky statistics."""

    model: Model
    parameters: Parameters
    log_likelihood: float
    objective: float  # less the penalties
    n_parameters: float
    criteria: dict[str, float]
    collapsed: bool
    converged: bool

    @classmethod
    def of(cls, fit: Fit, source: Source) -> "RatedFit":
        """Keep what a search needs of a fit."""
        return cls(
            fit.model,
            fit.parameters,
            fit.log_likelihood,
            fit.history[-1],
            fit.n_parameters,
            criteria(fit, source),
            fit.collapsed,
            fit.converged,
        )

    def memberships(self, source: Source) -> Any:
        """Return the rows' responsibilities."""
        return source.per_row(self._responsibilities)

    def _responsibilities(self, source: ArraySource) -> Floats:
        return source.responsibilities(self.model.mixture(self.parameters))


@dataclass(frozen=True)
class Problem:
    """What every task of a search needs. It can be sent to another process."""

    rows: Data
    columns: Columns
    settings: Settings
    n_threads: int
    lifetime: Lifetime

    @contextmanager
    def _reading(self) -> Iterator[Source]:
        with Workers(self.n_threads, self.lifetime) as workers, single_threaded_blas():
            yield open_source(self.rows, self.columns, workers)

    def scout(self, models: Sequence[Model], seed: int) -> list[RatedFit]:
        """Search briefly under the freest model, and then under the most constrained."""
        rng = np.random.default_rng(seed)
        freest, *others = sorted(models, key=lambda model: len(model.restrictions))
        with self._reading() as source:
            fits = (
                fit_model(model, source, self.settings, rng) for model in [freest, *others[-1:]]
            )
            return [RatedFit.of(fit, source) for fit in fits]

    def fit_family(
        self,
        models: Sequence[Model],
        known: Sequence[RatedFit],
        hints: Sequence[RatedFit],
        seed: int,
    ) -> dict[Restrictions, RatedFit]:
        """Fit models of one size, from fits `known` for some and `hints` with the same G."""
        with self._reading() as source:
            family = _Family(source, self.settings, models[0].n_components, seed)
            return family.fit(models, known, hints)


class _Family:
    def __init__(self, source: Source, settings: Settings, G: int, seed: int) -> None:
        self.source, self.settings, self.rng = source, settings, np.random.default_rng(seed)
        self.tuner = Tuner(source, settings.alpha, G)

    def fit(
        self, models: Sequence[Model], known: Sequence[RatedFit], hints: Sequence[RatedFit]
    ) -> dict[Restrictions, RatedFit]:
        """Go from the most constrained model to the freest: none then ends below a nested one."""
        by_restrictions = {model.restrictions: model for model in models}
        fits = {fit.model.restrictions: fit for fit in known}
        guide = known[0]
        if hints:  # a neighbour's clusters may be better than those that the scout found
            starts = [hint.memberships(self.source) for hint in hints]
            model = by_restrictions[guide.model.restrictions]
            # A collapsed likelihood would be a floor that no sound fit can reach.
            nested = None if guide.collapsed else guide
            guide = fits[model.restrictions] = self._fit_one(model, guide, nested, starts)
        starts = [guide.memberships(self.source)]

        for key in sorted(by_restrictions, key=len, reverse=True):
            sound = [fit for other, fit in fits.items() if other >= key and not fit.collapsed]
            nested = max(reversed(sound), key=lambda fit: fit.log_likelihood, default=None)
            fits[key] = self._fit_one(by_restrictions[key], guide, nested, starts)
        return fits

    def _fit_one(
        self, model: Model, guide: RatedFit, nested: RatedFit | None, memberships: list[Any]
    ) -> RatedFit:
        """Try a few steps from each start, under the guide's penalties, and finish the best."""
        guiding = {part.name: part for part in guide.model.parts}
        model = model.changed(lambda part: part.with_penalty_of(guiding[part.name]))
        runs, least = [], -inf
        if nested is not None:
            runs.append(Run(model, self.source))
            runs[-1].start_from_parameters(nested.parameters)
            # Without a penalty, an optimum below a nested model's is not this model's maximum.
            least = nested.log_likelihood - _ROUNDING if self.settings.alpha == 0 else -inf
        for start in memberships:
            runs.append(Run(model, self.source))
            runs[-1].start_from_memberships(start)
        for run in runs:
            run.climb(_TRIAL_STEPS, 0)
        runs.sort(key=lambda run: run.objective, reverse=True)
        fit = finish_until_sound(runs, self.tuner, self.settings, self.rng, least)
        return RatedFit.of(fit, self.source)
