"""A search over a grid of models: which cells to fit, in what order, and which one wins."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from ._aecm import Run
from ._family import Problem, Restrictions, Solution
from ._fit import Fit
from ._fitting import Settings, finish, fit_model
from ._model import Model
from ._source import ArraySource, Source
from ._tuning import Tuner

# Criteria need only be compared, so cells stop well before the winner does.
_CELL_TOL = 0.01
_MAX_POLISHED = 8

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
        brief = replace(settings, tol=max(settings.tol, _CELL_TOL), brief=True)
        self.problem = Problem(
            source.rows, source.columns, brief, source.workers.n_threads, source.workers.lifetime
        )

    def fit(self, n_jobs: int, on_task: Callable[[], Any]) -> None:
        """Scout every size, and then fit its family of models. That is two tasks for each."""
        sizes = sorted(self.families, reverse=True)  # the slowest first
        n_jobs = max(1, min(n_jobs, len(sizes)))
        problem = replace(self.problem, n_threads=max(1, self.problem.n_threads // n_jobs))

        # Tasks on Dask data only steer the cluster, which they must do from this process.
        require = None if isinstance(self.source, ArraySource) else "sharedmem"

        def run(task: Callable[..., Any], arguments: list[tuple[Any, ...]]) -> Iterator[Any]:
            jobs = [delayed(task)(*each, int(self.rng.integers(2**63))) for each in arguments]
            for result in Parallel(
                n_jobs, prefer="threads", require=require, return_as="generator"
            )(jobs):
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
        """Return the best cell, fitted as thoroughly as an estimator would fit it alone."""
        cell = self._best_cell()
        for _ in range(_MAX_POLISHED):  # polishing one cell can put another ahead
            fit = self._polish(cell)
            polished, cell = cell, self._best_cell()
            if cell is polished:
                break
        return polished, fit

    def _best_cell(self) -> Cell:
        ranks = [
            (outcome.collapsed, outcome.criteria[self.criterion], index)
            for index, outcome in enumerate(map(self.outcome, self.cells))
            if isinstance(outcome, Solution)
        ]
        if not ranks:
            raise ValueError(f"No cell could be fitted. The first: {self.outcome(self.cells[0])}")
        return self.cells[min(ranks)[2]]

    def _polish(self, cell: Cell) -> Fit:
        """Keep the better of the cell's solution, run to the end, and a whole search's."""
        model, rough, source = cell.model, self.outcome(cell), self.source
        assert isinstance(model, Model)
        assert isinstance(rough, Solution)
        run = Run(model, source)
        run.start_from_parameters(rough.parameters)
        tuner = Tuner(source, self.settings.alpha, model.n_components)
        fits = [
            finish(run, tuner, self.settings, self.rng),
            fit_model(model, source, self.settings, self.rng),
        ]
        fit = min(fits, key=lambda fit: (fit.collapsed, -fit.history[-1]))
        self.solutions[cell.size][model.restrictions()] = Solution.of(fit, source)
        if not fit.collapsed:
            self._pass_on(
                cell.size, model.restrictions(), fit.log_likelihood - rough.log_likelihood
            )
        return fit

    def _pass_on(self, size: Size, key: Restrictions, gained: float) -> None:
        """Refit the models that an improved one could improve, or has overtaken."""
        family = self.solutions[size]
        improved = family[key]
        models = [
            model
            for other, model in self.families[size].items()
            if other != key
            and (
                gained > 1
                or (other < key and family[other].log_likelihood < improved.log_likelihood)
            )
        ]
        if models:
            known = [improved, *(family[other] for other in family if other != key)]
            family |= self.problem.fit_family(models, known, [], int(self.rng.integers(2**63)))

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
