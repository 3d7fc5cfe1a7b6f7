"""Summaries of fitted estimators and searches."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._structures.base import FactorStructure
from .notes import write_notes
from .report import Summary, Table
from .tables import Description

__all__ = ["Summary", "SummaryMixin", "summarise_search"]

_N_RUNNERS_UP = 10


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
        return _summarise(self, suggest_correlated=True)


def _summarise(estimator: Any, suggest_correlated: bool) -> Summary:
    fit = estimator._fit
    predictors = getattr(estimator, "feature_names_in_", _numbered("x", estimator.n_features_in_))
    responses = getattr(estimator, "target_names_in_", _numbered("y", len(fit.model.noise_floors)))
    description = Description(fit, fit.assignment, list(predictors), list(responses))

    tables = {"fit": description.overview()}
    if responses := description.responses:
        tables["clusters"] = description.clusters()
    if has_factors := isinstance(fit.model.structure, FactorStructure):
        tables["factors"] = description.factors()
        tables["factor_correlations"] = description.factor_correlations()
    if responses:
        if has_factors:
            tables["effects"] = description.effects()
        tables["regressions"] = description.regressions()
        tables["residual_correlations"] = description.residual_correlations()
    trivial = {
        "clusters": fit.model.n_components == 1,
        "factor_correlations": getattr(fit.model.structure, "n_factors", 0) == 1,
        "residual_correlations": len(responses) == 1,
    }
    shown = [table for name, table in tables.items() if not trivial.get(name)]

    tables["means"] = description.means()  # these are too long to show
    if has_factors:
        tables["loadings"] = description.loadings()
    if responses:
        tables["coefficients"] = description.coefficients(estimator.intercept_, estimator.coef_)
    parameters = estimator.get_params()
    arguments = ", ".join(
        f"{name}={parameters[name]!r}"
        for name in ("n_components", "n_factors", "model", "correlated", "alpha")
        if name in parameters
    )
    title = f"{type(estimator).__name__}({arguments})"
    return Summary(title, write_notes(description, suggest_correlated), shown, tables)


def summarise_search(search: Any) -> Summary:
    """Return the winner's summary, after the cells that came closest."""
    results, criterion = search.results_, search.criterion
    winner = _summarise(search.best_estimator_, suggest_correlated=not results["correlated"].any())
    names = [name for name in results if results[name][0] is not None]
    every = Table("Cells", names, list(zip(*(results[n].tolist() for n in names), strict=True)), 0)

    order = np.lexsort((results[criterion], results["status"] == "collapsed"))
    order = order[np.isfinite(results[criterion][order])]
    # Equivalent cells have one value, and are listed once.
    order = order[np.diff(results[criterion][order], prepend=np.nan) != 0][:_N_RUNNERS_UP]
    listed = [*search.best_params_, "n_parameters", criterion]
    rows = [
        [results[name][index].item() for name in listed]
        + [results[criterion][index] - results[criterion][search.best_index_]]
        for index in order
    ]
    closest = Table(f"Best cells by {criterion.upper()}", [*listed, "behind"], rows, n_keys=0)

    notes = [
        f"The winner has the largest {axis} that was tried, so a larger one might be better."
        for axis in search.on_edge_
    ]
    statuses, counts = np.unique(results["status"], return_counts=True)
    notes += [
        f"{count} of {len(results['status'])} cells: {status.rstrip('.')}."
        for status, count in zip(statuses.tolist(), counts, strict=True)
        if status != "ok"
    ]
    return replace(
        winner,
        title=f"ModelSearch chose {winner.title}",
        notes=notes + winner.notes,
        _shown=[closest, *winner._shown],
        _tables={"search": every} | winner._tables,
    )


def _numbered(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{k}" for k in range(count)]
