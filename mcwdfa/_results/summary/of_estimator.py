"""The summary of one estimator: which tables it has, and which of them it shows."""

from typing import Any

from sklearn.utils.validation import check_is_fitted

from ..._model.predictors.structure import FactorStructure
from ..attributes import predictor_names, response_names
from .factors import FactorDescription
from .notes import write_notes
from .report import Summary
from .tables import Description


class SummaryMixin:
    """Gives an estimator its ``summary`` method."""

    def summary(self) -> Summary:
        """Describe the fitted model: its clusters, factors and regressions, and what to beware of.

        Returns
        -------
        Summary
            Prints as text, shows as HTML in notebooks, and has its ``tables`` as DataFrames.
        """
        check_is_fitted(self)
        return summarise(self, suggest_correlated=True)


def summarise(estimator: Any, suggest_correlated: bool) -> Summary:
    """Return a fitted estimator's summary."""
    fit, responses = estimator._fit, response_names(estimator)
    description = Description(fit, fit.assignment, predictor_names(estimator), responses)
    factors = None
    if isinstance(structure := fit.model.structure, FactorStructure):
        factors = FactorDescription(fit, structure, description.predictors, responses)

    tables = {"fit": description.overview()}
    if responses:
        tables["clusters"] = description.clusters()
    if factors:
        tables["factors"] = factors.overview()
        tables["factor_correlations"] = factors.correlations()
    if responses:
        if factors:
            tables["effects"] = factors.effects()
        tables["regressions"] = description.regressions()
        tables["residual_correlations"] = description.residual_correlations()
    trivial = {
        "clusters": fit.model.n_components == 1,
        "factor_correlations": factors and factors.structure.n_factors == 1,
        "residual_correlations": len(responses) == 1,
    }
    shown = [table for name, table in tables.items() if not trivial.get(name)]

    tables["means"] = description.means()  # these are too long to show
    if factors:
        tables["loadings"] = factors.loadings()
    if responses:
        tables["coefficients"] = description.coefficients(estimator.intercept_, estimator.coef_)
    parameters = estimator._fitted_parameters
    arguments = ", ".join(
        f"{name}={parameters[name]!r}"
        for name in ("n_components", "n_factors", "model", "correlated", "alpha")
        if name in parameters
    )
    title = f"{type(estimator).__name__}({arguments})"
    return Summary(title, write_notes(description, factors, suggest_correlated), shown, tables)
