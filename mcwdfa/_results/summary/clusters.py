"""The tables that describe a whole fit, and its clusters."""

import numpy as np

from ..result import Result
from .report import Table, by_cluster

_N_TRAITS = 5


def overview(result: Result) -> Table:
    """Return the size of the data and of the model, and the criteria."""
    fit, assessment = result.fit, result.assessment
    facts = {
        "rows": _count(assessment.sizes.sum()),
        "predictors": fit.columns.n_features,
        "responses": fit.columns.n_responses,
        "parameters": fit.n_parameters,
        "log-likelihood": fit.log_likelihood,
        **{name.upper(): value for name, value in assessment.criteria(fit).items()},
    }
    return Table("Fit", list(facts), [list(facts.values())], n_keys=0)


def profiles(result: Result) -> Table:
    """Return each cluster's size, its certainty, and the predictors that set it apart."""
    fit, assessment, names, rows = result.fit, result.assessment, result.predictor_labels, []
    for g, means in enumerate(fit.parameters.means[:, : fit.columns.n_predictors]):
        traits = ", ".join(
            f"{names[fit.columns.kept[j]]} ({means[j]:+.2f})"
            for j in np.argsort(-np.abs(means))[:_N_TRAITS]
        )
        size, certainty = _count(assessment.sizes[g]), assessment.certainties[g]
        rows.append([g, fit.parameters.proportions[g], size, certainty, traits])
    header = ["cluster", "weight", "rows", "certainty", "furthest means, in standard deviations"]
    return Table("Clusters", header, rows)


def means(result: Result) -> Table:
    """Return the predictors' and responses' means in each cluster."""
    values = result.fit.columns.means(result.fit.parameters.means)
    names = result.predictor_labels + result.response_labels
    return by_cluster("Means", [], [], names, values[:, None])


def _count(weight: float) -> float:
    return int(weight) if float(weight).is_integer() else weight
