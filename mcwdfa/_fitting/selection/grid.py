"""A search over a grid of models: which cells to fit, in what order, and which one wins."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._data.source import ArraySource, Source
from ..._model.model import Model
from ..._support.jobs import Jobs
from ..fit import Fit
from ..run import Run
from ..stages import Settings, finish, fit_model
from ..tuning import Tuner
from .family import Problem, Restrictions, Solution

# Criteria need only be compared, so cells stop well before the winner does.
_CELL_TOL = 0.01
_MAX_POLISHED = 8  # rounds that may search and pass gains on; later ones only run a cell to its end

Size = tuple[int, int]  # G and Q


@dataclass(frozen=True)
class Cell:
    """One combination of an estimator's parameters, and its model or why it has none."""

    parameters: dict[str, Any]
    model: Model | str

    @property
    def size(self) -> Size:
        """G and Q."""
        return self.parameters["n_components"], self.parameters.get("n_factors", 0)


class Grid:
    """Fits each distinct model of the cells once."""

    def __init__(
        self,
        cells: Sequence[Cell],
        source: Source,
        settings: Settings,
        criterion: str,
        rng: np.random.Generator,
    ) -> None:
        self.cells, self.source, self.settings = cells, source, settings
        self.criterion, self.rng = criterion, rng
        self.families: dict[Size, dict[Restrictions, Model]] = {}
        for cell in cells:
            if isinstance(cell.model, Model):
                family = self.families.setdefault(cell.size, {})
                family.setdefault(cell.model.restrictions(), cell.model)
        self.solutions: dict[Size, dict[Restrictions, Solution]] = {}
        self.refusals: dict[Size, str] = {}
        self.polished: dict[tuple[Size, Restrictions], tuple[Solution, Fit]] = {}
        brief = replace(settings, tol=max(settings.tol, _CELL_TOL), brief=True)
        self.problem = Problem(
            source.rows, source.columns, brief, source.workers.n_threads, source.workers.lifetime
        )

    def fit(self, n_jobs: int | None, on_task: Callable[[], Any]) -> None:
        """Scout every size, and then fit its family of models. That is two tasks for each."""
        sizes = sorted(self.families, reverse=True)  # the slowest first
        jobs = Jobs.sharing(self.problem.n_threads, n_jobs, len(sizes))
        problem = replace(self.problem, n_threads=jobs.n_threads)

        # Tasks on Dask data only steer the cluster, which they must do from this process.
        in_process = not isinstance(self.source, ArraySource)

        def run(task: Callable[..., Any], arguments: list[tuple[Any, ...]]) -> Iterator[Any]:
            seeded = [(*each, int(self.rng.integers(2**63))) for each in arguments]
            for result in jobs.map(task, seeded, in_process):
                on_task()
                yield result

        scouted = {}
        arguments: list[tuple[Any, ...]] = [(self._models(size),) for size in sizes]
        for size, result in zip(sizes, run(problem.scout, arguments), strict=True):
            if isinstance(result, str):
                self.refusals[size] = result
                on_task()
            else:
                scouted[size] = result
        arguments = [(self._models(size), scouted[size], _hints(size, scouted)) for size in scouted]
        self.solutions = dict(zip(scouted, run(problem.fit_family, arguments), strict=True))

    def outcome(self, cell: Cell) -> Solution | str:
        """Return a cell's solution, or why it has none."""
        if isinstance(cell.model, str):
            return cell.model
        return self.refusals.get(cell.size) or self.solutions[cell.size][cell.model.restrictions()]

    def winner(self) -> tuple[Cell, Fit]:
        """Return the best cell, and its fit after polishing."""
        n_rounds = 0
        while True:  # polishing one cell can put another ahead
            cell = self._best_cell()
            assert isinstance(cell.model, Model)
            solution, fit = self.polished.get((cell.size, cell.model.restrictions()), (None, None))
            if fit is not None and solution is self.outcome(cell):
                return cell, fit
            self._polish(cell.size, cell.model, thorough=n_rounds < _MAX_POLISHED)
            n_rounds += 1

    def _best_cell(self) -> Cell:
        ranks = [
            (outcome.collapsed, outcome.criteria[self.criterion], index)
            for index, outcome in enumerate(map(self.outcome, self.cells))
            if isinstance(outcome, Solution)
        ]
        if not ranks:
            raise ValueError(f"No cell could be fitted. The first: {self.outcome(self.cells[0])}")
        return self.cells[min(ranks)[2]]

    def _polish(self, size: Size, model: Model, thorough: bool) -> None:
        """Keep the better of a model's solution, run to the end, and its one whole search's."""
        key, source = model.restrictions(), self.source
        rough = self.solutions[size][key]
        run = Run(model, source)
        run.start_from_parameters(rough.parameters)
        tuner = Tuner(source, self.settings.alpha, model.n_components)
        earlier = self.polished.get((size, key))
        fits = [finish(run, tuner, self.settings, self.rng)]
        if thorough and earlier is None:
            fits.append(fit_model(model, source, self.settings, self.rng))
        candidates = [(Solution.of(fit, source), fit) for fit in fits]
        if earlier is not None:
            candidates.append(earlier)
        solution, fit = min(candidates, key=lambda candidate: self._rank(candidate[0]))
        self.solutions[size][key], self.polished[size, key] = solution, (solution, fit)
        if thorough and not fit.collapsed:
            self._pass_on(size, key, fit.log_likelihood - rough.log_likelihood)

    def _rank(self, solution: Solution) -> tuple[bool, float]:
        """Order one model's solutions, best first."""
        if self.settings.alpha is None:  # each has its own penalties, and so its own objective
            return solution.collapsed, solution.criteria[self.criterion]
        return solution.collapsed, -solution.objective

    def _pass_on(self, size: Size, key: Restrictions, gained: float) -> None:
        """Refit the models that an improved one could improve, or has overtaken."""
        family, models = self.solutions[size], self.families[size]
        improved, others = family[key], [other for other in models if other != key]
        overtaken = [
            other
            for other in others
            if other < key and family[other].log_likelihood < improved.log_likelihood
        ]
        stale = others if gained > 1 else overtaken
        if not stale:
            return
        known, seed = [improved, *(family[other] for other in others)], self.rng.integers(2**63)
        refits = self.problem.fit_family([models[other] for other in stale], known, [], int(seed))
        for other in stale:
            # Without a penalty, a fit that a nested model overtakes is not its model's maximum.
            refuted = self.settings.alpha == 0 and other in overtaken
            protected = (size, other) in self.polished and not refuted
            if not protected or self._rank(refits[other]) < self._rank(family[other]):
                family[other] = refits[other]

    def _models(self, size: Size) -> list[Model]:
        return list(self.families[size].values())


def _hints(size: Size, scouted: dict[Size, list[Solution]]) -> list[Solution]:
    """Return the clusterings found for the same G: constrained, and at the nearest other Q."""
    if size[0] == 1:
        return []
    others = sorted(
        (s for s in scouted if s[0] == size[0] and s != size), key=lambda s: abs(s[1] - size[1])
    )
    hints = scouted[size][1:] + [scouted[other][0] for other in others[:4]]
    return [hint for hint in hints if not hint.collapsed]
