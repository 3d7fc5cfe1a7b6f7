"""A search over a grid of models: in what order they are fitted, and which one wins."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from ..._data.source import ArraySource, Source
from ..._model.model import Model
from ..._support.jobs import Jobs
from ..fit import Fit
from ..run import Run
from ..settings import Settings
from ..stages import finish, fit_model
from ..tuning import Tuner
from .family import Problem, RatedFit, Restrictions

_ROUGH_TOL = 0.01  # criteria need only be compared, so models stop well before the winner does
_MAX_POLISHED = 8  # rounds that may search and pass gains on; later ones only run a fit to its end
_NOTABLE_GAIN = 1  # in log-likelihood; its clusters may then improve every model of that size
_NEIGHBOURS = 4  # other numbers of factors whose clusters a size tries


class Size(NamedTuple):
    """What the models of a family have in common."""

    n_components: int
    n_factors: int  # 0 for a covariance without any

    @classmethod
    def of(cls, model: Model) -> "Size":
        """Return a model's."""
        return cls(model.n_components, 0 if model.factors is None else model.factors.n_factors)


class _Polished(NamedTuple):
    """A fit that was run to the user's tolerance, and so can be the winner."""

    rated: RatedFit
    fit: Fit


@dataclass
class _Entry:
    """One distinct model's progress. Its best fit can win only while it is the polished one."""

    model: Model
    best: RatedFit
    polished: _Polished | None = None


class Grid:
    """Fits each distinct model once, and then polishes the best until one stays ahead."""

    def __init__(
        self,
        models: Sequence[Model],
        source: Source,
        settings: Settings,
        criterion: str,
        rng: np.random.Generator,
    ) -> None:
        self.models, self.source, self.settings = models, source, settings
        self.criterion, self.rng = criterion, rng
        self.families: dict[Size, dict[Restrictions, Model]] = {}
        for model in models:
            self.families.setdefault(Size.of(model), {}).setdefault(model.restrictions, model)
        self._entries: dict[Size, dict[Restrictions, _Entry]] = {}
        brief = replace(settings, tol=max(settings.tol, _ROUGH_TOL), brief=True)
        self._problem = Problem(
            source.rows, source.columns, brief, source.workers.n_threads, source.workers.lifetime
        )

    def fit(self, n_jobs: int | None, on_task: Callable[[], Any]) -> None:
        """Scout every size, and then fit its family of models. That is two tasks for each."""
        sizes = sorted(self.families, reverse=True)  # the slowest first
        jobs = Jobs.sharing(self._problem.n_threads, n_jobs, len(sizes))
        problem = replace(self._problem, n_threads=jobs.n_threads)
        # Tasks on Dask data only steer the cluster, which they must do from this process.
        in_process = not isinstance(self.source, ArraySource)

        def run(task: Callable[..., Any], arguments: list[tuple[Any, ...]]) -> Iterator[Any]:
            for result in jobs.map(task, [(*each, self._seed()) for each in arguments], in_process):
                on_task()
                yield result

        models = {size: list(self.families[size].values()) for size in sizes}
        scouted = dict(
            zip(sizes, run(problem.scout, [(models[size],) for size in sizes]), strict=True)
        )
        arguments = [(models[size], scouted[size], _hints(size, scouted)) for size in sizes]
        for size, fits in zip(sizes, run(problem.fit_family, arguments), strict=True):
            self._entries[size] = {
                m.restrictions: _Entry(m, fits[m.restrictions]) for m in models[size]
            }

    def best_fit(self, model: Model) -> RatedFit:
        """Return the best that is known of one of the models."""
        return self._entry(model).best

    def winner(self) -> tuple[Model, Fit]:
        """Return the first of the best models, and its polished fit."""
        rounds = count()
        while True:  # polishing one model can put another ahead
            model = min(self.models, key=lambda model: self._by_criterion(self.best_fit(model)))
            entry = self._entry(model)
            if entry.polished is not None and entry.polished.rated is entry.best:
                return model, entry.polished.fit
            self._polish(entry, model, thorough=next(rounds) < _MAX_POLISHED)

    def _polish(self, entry: _Entry, model: Model, thorough: bool) -> None:
        """Keep the best of a model's fit run to the end, its one whole search, and any earlier."""
        source, rough = self.source, entry.best
        run = Run(model, source)
        run.start_from_parameters(rough.parameters)
        tuner = Tuner(source, self.settings.alpha, model.n_components)
        fits = [finish(run, tuner, self.settings, self.rng)]
        if thorough and entry.polished is None:
            fits.append(fit_model(model, source, self.settings, self.rng))
        candidates = [_Polished(RatedFit.of(fit, source), fit) for fit in fits]
        if entry.polished is not None:
            candidates.append(entry.polished)
        entry.polished = min(candidates, key=lambda each: self._within_one_model(each.rated))
        entry.best = entry.polished.rated
        if thorough and not entry.best.collapsed:
            self._pass_on(entry, entry.best.log_likelihood - rough.log_likelihood)

    def _pass_on(self, improved: _Entry, gain: float) -> None:
        """Refit the models that an improved one could improve, or has overtaken."""
        best = improved.best
        others = [
            each for each in self._entries[Size.of(best.model)].values() if each is not improved
        ]

        def is_overtaken(other: _Entry) -> bool:
            is_freer = other.model.restrictions < best.model.restrictions
            return is_freer and other.best.log_likelihood < best.log_likelihood

        stale = [other for other in others if gain > _NOTABLE_GAIN or is_overtaken(other)]
        if not stale:
            return
        known = [best, *(other.best for other in others)]
        refits = self._problem.fit_family([each.model for each in stale], known, [], self._seed())
        for other in stale:
            refit = refits[other.model.restrictions]
            # Without a penalty, a fit that a nested model overtakes is not its model's maximum.
            is_refuted = self.settings.alpha == 0 and is_overtaken(other)
            is_better = self._within_one_model(refit) < self._within_one_model(other.best)
            if other.polished is None or is_refuted or is_better:
                other.best = refit

    def _by_criterion(self, fit: RatedFit) -> tuple[bool, float]:
        return fit.collapsed, fit.criteria[self.criterion]

    def _within_one_model(self, fit: RatedFit) -> tuple[bool, float]:
        """Order one model's fits, best first."""
        if self.settings.alpha is None:  # each has its own penalties, and so its own objective
            return self._by_criterion(fit)
        return fit.collapsed, -fit.objective

    def _entry(self, model: Model) -> _Entry:
        return self._entries[Size.of(model)][model.restrictions]

    def _seed(self) -> int:
        return int(self.rng.integers(2**63))


def _hints(size: Size, scouted: dict[Size, list[RatedFit]]) -> list[RatedFit]:
    """Return the clusterings found for the same G: constrained, and at the nearest other Q."""
    if size.n_components == 1:
        return []
    others = [
        other for other in scouted if other.n_components == size.n_components and other != size
    ]
    others.sort(key=lambda other: abs(other.n_factors - size.n_factors))
    _, *constrained = scouted[size]
    hints = constrained + [scouted[other][0] for other in others[:_NEIGHBOURS]]
    return [hint for hint in hints if not hint.collapsed]
