"""A mixture as a list of parts, and its parameters."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .._core import kernels
from .._data.statistics import Statistics
from .._support.records import Floats, Indices, PerComponent, Portable
from .collapse import Collapse, find_too_few_rows
from .part import Budget, Part, Record
from .predictors.factors import FactorStructure
from .predictors.structure import Structure
from .responses.responses import Responses

# One component's statistics are final, so its updates may as well go on to the end.
_UNLIMITED_ROWS, _FINAL_TOL_SHARE = 1e9, 1e-3


@dataclass(slots=True)
class Parameters(Portable):
    """All of a model's parameters, in standardised units. Once made, they are never changed."""

    proportions: Floats  # (G,) π
    means: Floats  # (G, d)
    records: dict[str, Any]  # by the name of their part

    def of(self, part: Part[Record]) -> Record:
        """Return one part's."""
        record: Record = self.records[part.name]
        return record

    def replacing(self, part: Part[Record], record: Record) -> "Parameters":
        """Return these with others for one part."""
        return Parameters(self.proportions, self.means, self.records | {part.name: record})

    def take(self, components: Indices) -> "Parameters":
        """Return a copy that holds the given components, in that order."""
        records = {name: record.take(components) for name, record in self.records.items()}
        return Parameters(self.proportions[components], self.means[components], records)


@dataclass(frozen=True)
class Model(Portable):
    """G components, each with a density that is the product of the parts'."""

    n_components: int
    parts: tuple[Part[Any], ...]  # in the order of their columns

    @cached_property
    def predictors(self) -> Structure[Any]:
        """The part that describes the predictors."""
        return next(part for part in self.parts if isinstance(part, Structure))

    @cached_property
    def factors(self) -> FactorStructure[Any] | None:
        """That part, if it has factors."""
        return self.predictors if isinstance(self.predictors, FactorStructure) else None

    @cached_property
    def responses(self) -> Responses | None:
        """The part that describes the responses, if there are any."""
        return next((part for part in self.parts if isinstance(part, Responses)), None)

    def changed(self, change: Callable[[Part[Any]], Part[Any]]) -> "Model":
        """Return the model with each part changed, as by putting it under a penalty."""
        return Model(self.n_components, tuple(map(change, self.parts)))

    def replacing(self, new: Part[Any]) -> "Model":
        """Return the model with another part in place of the one of that name."""
        return self.changed(lambda part: new if part.name == new.name else part)

    def update(
        self, statistics: Statistics, guess: Parameters | None, budget: Budget
    ) -> Parameters:
        """Run both cycles of AECM on the statistics. Parts that iterate start from the guess."""
        if self.n_components == 1:
            budget = Budget(_UNLIMITED_ROWS, budget.tol * _FINAL_TOL_SHARE, budget.workers)
        records = {}
        for part in self.parts:
            records[part.name] = part.update(statistics, guess and guess.records[part.name], budget)
        return Parameters(statistics.proportions, statistics.means.copy(), records)

    def revise(
        self, parameters: Parameters, revision: Callable[[Part[Any], Any], PerComponent | None]
    ) -> Parameters:
        """Return the parameters with each part's revised, or the same object if none was."""
        for part in self.parts:
            if (record := revision(part, parameters.of(part))) is not None:
                parameters = parameters.replacing(part, record)
        return parameters

    def mixture(self, parameters: Parameters, n_columns: int | None = None) -> "kernels.Mixture":
        """Return the compiled density of all the columns, or of the first few."""
        densities = [
            part.density(parameters.means, parameters.records[part.name])
            for part in self.parts
            if n_columns is None or part.columns.stop <= n_columns
        ]
        return kernels.Mixture(parameters.proportions, densities)

    def penalty_of(self, parameters: Parameters) -> float:
        """Return what the objective subtracts from the log-likelihood."""
        total = 0.0
        for part in self.parts:
            total += part.penalty_of(parameters.records[part.name])
        return total

    def find_collapse(self, statistics: Statistics, parameters: Parameters) -> Collapse | None:
        """Find a component that owes its likelihood to a variance that went to zero."""
        if self.n_components == 1:
            return None  # any degeneracy is the data's own
        collapse = find_too_few_rows(statistics, max(part.least_rows for part in self.parts))
        for part in self.parts:
            collapse = collapse or part.find_collapse(statistics, parameters.of(part))
        return collapse

    def n_parameters(self, statistics: Statistics, parameters: Parameters) -> float:
        """Return the number of identified continuous parameters, as an int if it is whole."""
        n_means = self.n_components * sum(len(part.columns) for part in self.parts)
        count = float(self.n_components - 1 + n_means)
        count += sum(part.n_parameters(statistics, parameters.of(part)) for part in self.parts)
        return int(count) if count.is_integer() else count

    def log_n_choices(self) -> float:
        """Return the log of the number of discrete structures that a fit chooses among."""
        return sum(part.log_n_choices(self.n_components) for part in self.parts)

    @cached_property
    def restrictions(self) -> frozenset[str]:
        """The constraints that bind. A model of the same size with more is nested in this one."""
        return frozenset(
            name
            for part in self.parts
            for name in part.restrictions()
            if self.n_components > 1 or not name.startswith("shared")
        )
