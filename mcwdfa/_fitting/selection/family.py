"""Fitting all the models of one size, each started from those that it is related to."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._data.columns import Columns
from ..._data.reading import open_source
from ..._data.rows import Data
from ..._data.source import ArraySource, Source
from ..._model.model import Model
from ..._support.records import Floats, Parameters
from ..._support.threads import Lifetime, Workers, single_threaded_blas
from ..assessment import criteria
from ..fit import Fit
from ..limits import check_enough_rows
from ..run import Run
from ..stages import Settings, finish, fit_model
from ..tuning import Tuner

_TRIAL_STEPS = 2

Restrictions = frozenset[str]


@dataclass(frozen=True)
class Solution:
    """A fitted model without its bulky moments."""

    model: Model
    parameters: Parameters
    log_likelihood: float
    objective: float  # less the penalties
    n_parameters: float
    criteria: dict[str, float]
    collapsed: bool
    converged: bool

    @classmethod
    def of(cls, fit: Fit, source: Source) -> "Solution":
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

    def scout(self, models: Sequence[Model], seed: int) -> list[Solution] | str:
        """Search briefly under the freest and the most constrained model, or say why not."""
        rng = np.random.default_rng(seed)
        with self._reading() as source:
            try:
                check_enough_rows(models[0], source, self.settings.alpha)
            except ValueError as error:
                return str(error)
            ordered = sorted(models, key=lambda model: len(model.restrictions()))
            ends = [ordered[0], ordered[-1]][: len(models)]
            return [Solution.of(fit_model(m, source, self.settings, rng), source) for m in ends]

    def fit_family(
        self,
        models: Sequence[Model],
        known: Sequence[Solution],
        hints: Sequence[Solution],
        seed: int,
    ) -> dict[Restrictions, Solution]:
        """Fit models of one size, from solutions `known` for some and `hints` with the same G."""
        with self._reading() as source:
            family = _Family(source, self.settings, models[0].n_components, seed)
            return family.fit(models, known, hints)


class _Family:
    def __init__(self, source: Source, settings: Settings, G: int, seed: int) -> None:
        self.source, self.settings, self.rng = source, settings, np.random.default_rng(seed)
        self.tuner = Tuner(source, settings.alpha, G)

    def fit(
        self, models: Sequence[Model], known: Sequence[Solution], hints: Sequence[Solution]
    ) -> dict[Restrictions, Solution]:
        """Go from the most constrained model to the freest: none then ends below a nested one."""
        by_restrictions = {model.restrictions(): model for model in models}
        solutions = {solution.model.restrictions(): solution for solution in known}
        guide = known[0]
        if hints:  # a neighbour's clusters may be better than those that the scout found
            starts = [hint.memberships(self.source) for hint in hints]
            model = by_restrictions[guide.model.restrictions()]
            # A collapsed likelihood would be a floor that no sound fit can reach.
            nested = [] if guide.collapsed else [guide]
            guide = solutions[model.restrictions()] = self.fit_one(model, guide, nested, starts)
        memberships = [guide.memberships(self.source)]

        for key in sorted(by_restrictions, key=len, reverse=True):
            nested = [s for other, s in solutions.items() if other >= key and not s.collapsed]
            best = sorted(nested, key=lambda solution: solution.log_likelihood)[-1:]
            solutions[key] = self.fit_one(by_restrictions[key], guide, best, memberships)
        return solutions

    def fit_one(
        self, model: Model, guide: Solution, nested: list[Solution], memberships: list[Floats]
    ) -> Solution:
        """Try a few steps from each start, under the guide's penalties, and finish the best."""
        runs = []
        starts: list[Solution | Floats] = [*nested, *memberships]
        for start in starts:
            run = Run(replace(model, shrinkage=guide.model.shrinkage), self.source)
            if isinstance(start, Solution):
                run.start_from_parameters(start.parameters)
            else:
                run.start_from_memberships(start)
            run.climb(_TRIAL_STEPS, 0)
            runs.append(run)
        runs.sort(key=lambda run: run.objective, reverse=True)
        fits = []
        for run in runs:
            fits.append(finish(run, self.tuner, self.settings, self.rng))
            if not fits[-1].collapsed:
                break
        floor = max((solution.log_likelihood for solution in nested), default=-np.inf)
        # A sound optimum below a nested model's is not this model's maximum: the collapse stands.
        usable = not fits[-1].collapsed and (
            self.settings.alpha != 0 or fits[-1].log_likelihood > floor - 1e-6
        )
        return Solution.of(fits[-1] if usable else fits[0], self.source)
