"""A fit as its user knows it: in conventional order, with names, and with its training rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from .._data.source import Source
from .._fitting.assessment import Assessment, assess
from .._fitting.fit import Fit
from .._support.blas import single_threaded_blas
from .._support.records import Portable
from .factors import FittedFactors
from .intervals import Spreads
from .prediction import Regressions


@dataclass(frozen=True)
class Result(Portable):
    """All that an estimator keeps of a fit. Summaries, plots and files are made from it."""

    fit: Fit
    assessment: Assessment  # of the training rows
    predictor_names: list[str] | None  # as scikit-learn has them: only if they are strings
    response_names: list[str] | None
    y_is_1d: bool

    @classmethod
    def of(cls, fit: Fit, source: Source, predictor_names: list[str] | None) -> "Result":
        """Apply the conventions that users see, and assess the training rows."""
        fit, rows = fit.canonical(source.rows.label_values), source.rows
        assessment = replace(assess(fit, source), log_likelihood=fit.log_likelihood)
        return cls(fit, assessment, predictor_names, rows.response_names, rows.y_is_1d)

    @cached_property
    def factors(self) -> FittedFactors | None:
        """Its factors, if it has any."""
        return FittedFactors.of(self.fit)

    @cached_property
    def regressions(self) -> Regressions | None:
        """Its regressions, if it has responses."""
        return Regressions.of(self.fit)

    @cached_property
    def spreads(self) -> Spreads:
        """The spreads of new responses. They take O(p³) to prepare, so only on demand."""
        assert self.regressions is not None
        with single_threaded_blas():
            return Spreads.of(self.regressions)

    @property
    def predictor_labels(self) -> list[str]:
        """What to call the predictors in tables and plots: their names, or x0, x1 and so on."""
        return self.predictor_names or [f"x{j}" for j in range(self.fit.columns.n_features)]

    @property
    def response_labels(self) -> list[str]:
        """What to call the responses: their names, or y0, y1 and so on."""
        return self.response_names or [f"y{m}" for m in range(self.fit.columns.n_responses)]

    @property
    def column_labels(self) -> list[str]:
        """What to call the model's own d columns."""
        predictors = self.predictor_labels
        return [predictors[j] for j in self.fit.columns.kept] + self.response_labels


def attributes_of(fit: Fit) -> dict[str, Any]:
    """Return the fitted attributes that need no data, in the user's units."""
    columns, parameters = fit.columns, fit.parameters
    attributes = {
        "weights_": parameters.proportions.copy(),
        "means_": columns.means(parameters.means)[:, : columns.n_features].copy(),
        "log_likelihood_": fit.log_likelihood,
        "history_": fit.history,
        "n_parameters_": fit.n_parameters,
        "n_iter_": len(fit.history),
        "converged_": fit.converged,
    }
    for part in fit.model.parts:
        attributes |= part.attributes(columns, parameters.means, parameters.of(part))
    return attributes
