"""What a fit with responses predicts for new rows, in the user's units."""

from dataclasses import dataclass
from functools import cached_property

from .._data.source import ArraySource
from .._fitting.fit import Fit
from .._model.responses.regression import Regression, intercepts_of
from .._model.responses.responses import Responses
from .._support.records import Floats, Portable


@dataclass(frozen=True)
class Regressions(Portable):
    """A fit that has responses."""

    fit: Fit
    part: Responses

    @classmethod
    def of(cls, fit: Fit) -> "Regressions | None":
        """Return a fit's, if it has any."""
        return None if fit.model.responses is None else cls(fit, fit.model.responses)

    @property
    def record(self) -> Regression:
        """Their parameters, in standardised units."""
        return self.fit.parameters.of(self.part)

    @cached_property
    def intercepts(self) -> Floats:
        """Their intercepts, (G, M), in standardised units."""
        return intercepts_of(self.record.slopes, self.fit.parameters.means)

    def predict(self, source: ArraySource) -> Floats:
        """Return E[y | x], (n, M)."""
        return source.mix_linear(self.fit.mixture(source), *self._to_user_responses)

    @cached_property
    def _to_user_responses(self) -> tuple[Floats, Floats]:
        """Slopes and intercepts that give y in the user's units, which spares a pass over it."""
        columns = self.fit.columns
        slopes = columns.response_deviations(self.record.slopes.mT).mT.copy()
        return slopes, columns.responses(self.intercepts)
