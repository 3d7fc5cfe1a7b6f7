"""What a finished run leaves: a mixture that can score rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._core import kernels
from .._data.columns import Columns
from .._data.source import ArraySource
from .._data.statistics import Statistics
from .._model.model import Model, Parameters
from .._support.records import Floats, Indices, Portable
from .run import Run


@dataclass(frozen=True)
class Fit(Portable):
    """The result of fitting one model. Its parameters are in standardised units."""

    columns: Columns
    model: Model
    parameters: Parameters
    statistics: Statistics
    log_likelihood: float  # this and the history are in the user's units
    history: Floats
    n_parameters: float
    converged: bool
    collapsed: bool

    @classmethod
    def of(cls, run: Run, converged: bool) -> "Fit":
        """Return the state that a run ended in."""
        source, statistics, parameters = run.source, run.statistics, run.parameters
        model = run.model.changed(
            lambda part: part.concluded(statistics, parameters.of(part), source.workers)
        )
        shift = source.total_weight * source.log_jacobian
        return cls(
            columns=source.columns,
            model=model,
            parameters=parameters,
            statistics=statistics,
            log_likelihood=run.log_likelihood + shift,
            history=np.array(run.history) + shift,
            n_parameters=model.n_parameters(statistics, parameters),
            converged=converged,
            collapsed=run.is_collapsed,
        )

    def canonical(self, labels: Indices) -> "Fit":
        """Order the components by weight, save those with known rows, and apply conventions."""
        order = np.arange(self.model.n_components)
        free = np.delete(order, labels[labels >= 0])
        order[free] = free[np.argsort(-self.parameters.proportions[free], kind="stable")]
        return replace(
            self,
            model=self.model.changed(lambda part: part.reordered(order)),
            parameters=self.model.revise(
                self.parameters.take(order), lambda part, own: part.matched(part.canonical(own))
            ),
            statistics=self.statistics.take(order),
        )

    def mixture(self, source: ArraySource) -> "kernels.Mixture":
        """Return the compiled density of the source's columns: x, or x and y if it has both."""
        if source.n_columns not in self._mixtures:
            self._mixtures[source.n_columns] = self.model.mixture(self.parameters, source.n_columns)
        return self._mixtures[source.n_columns]

    @cached_property
    def _mixtures(self) -> dict[int, "kernels.Mixture"]:
        """By their number of columns. For a few rows, compiling would be most of the work."""
        return {}

    def responsibilities(self, source: ArraySource) -> Floats:
        """Return each row's probability of each component."""
        return source.responsibilities(self.mixture(source))

    def components(self, source: ArraySource) -> Indices:
        """Return each row's most probable component."""
        out = np.empty(source.n_rows, np.intp)
        source.score(self.mixture(source), components=out)
        return out

    def log_densities(self, source: ArraySource) -> Floats:
        """Return each row's log-density, in the user's units."""
        out = np.empty(source.n_rows)
        source.score(self.mixture(source), log_densities=out)
        out += source.log_jacobian
        return out
