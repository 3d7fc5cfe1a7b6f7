"""The summary of one estimator: which tables it has, and which of them it shows."""

from ..result import Result
from . import clusters, factors, regressions
from .notes import write_notes
from .report import Summary


def summarise(title: str, result: Result, has_clusters: bool, suggest_correlated: bool) -> Summary:
    """Return a fitted estimator's summary. Tables that would say nothing are kept but not shown."""
    fitted, lines = result.factors, result.regressions
    predictors, responses = result.predictor_labels, result.response_labels
    tables = {"fit": clusters.overview(result)}
    if has_clusters:
        tables["clusters"] = clusters.profiles(result)
    if fitted:
        tables["factors"] = factors.overview(fitted, predictors)
        tables["factor_correlations"] = factors.correlations(fitted)
    if fitted and lines:
        tables["effects"] = factors.effects(fitted, lines, responses)
    if lines:
        tables["regressions"] = regressions.overview(lines, responses)
        tables["residual_correlations"] = regressions.residual_correlations(lines, responses)
    is_trivial = {
        "clusters": result.fit.model.n_components == 1,
        "factor_correlations": fitted is not None and fitted.part.n_factors == 1,
        "residual_correlations": len(responses) == 1,
    }
    shown = [table for name, table in tables.items() if not is_trivial.get(name)]

    tables["means"] = clusters.means(result)  # these are too long to show
    if fitted:
        tables["loadings"] = factors.loadings(fitted, predictors)
    if lines:
        tables["coefficients"] = regressions.coefficients(lines, predictors, responses)
    return Summary(title, write_notes(result, has_clusters, suggest_correlated), shown, tables)
