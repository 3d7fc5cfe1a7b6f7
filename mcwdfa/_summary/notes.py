"""What a reader must know before relying on a fit."""

from collections.abc import Iterable, Iterator

import numpy as np

from .._columns import VARIANCE_FLOOR
from .._structures.base import FactorStructure
from .._structures.disjoint import Disjoint
from .._warnings import COLLAPSE, correlation_message, unmodelled_correlation
from .tables import Description

_MOST_NAMES = 12
_HEYWOOD = 1e-4  # a standardised uniqueness that is as good as zero


def write_notes(description: Description, suggest_correlated: bool) -> list[str]:
    """Return the notes, gravest first."""
    fit, notes = description.fit, []
    if fit.collapsed:
        notes.append(COLLAPSE)
    if not fit.converged:
        notes.append(
            f"The fit was stopped after {len(fit.history)} iterations, before it converged."
        )
    if suggest_correlated and (correlation := unmodelled_correlation(fit)):
        notes.append(correlation_message(correlation))
    notes += _on_columns(description)
    if isinstance(fit.model.structure, FactorStructure):
        notes += _on_factors(description)
    return notes


def _on_columns(description: Description) -> Iterator[str]:
    columns, names = description.fit.columns, description.predictors
    constant = [names[j] for j in columns.left_out if columns.origins[j] < 0]
    if constant:
        yield f"Constant, and so left out of the model with a slope of 0: {_list(constant)}."
    repeats = [
        f"{names[j]} (of {names[columns.kept[columns.origins[j]]]})"
        for j in columns.left_out
        if columns.origins[j] >= 0
    ]
    if repeats:
        yield (
            "Duplicates of an earlier column up to units, and so left out of the likelihood with a "
            f"slope of 0: {_list(repeats)}."
        )
    modelled = [names[j] for j in columns.kept] + description.responses
    discrete = [modelled[j] for j in np.flatnonzero(columns.floors > VARIANCE_FLOOR)]
    if discrete:
        yield (
            "Discrete, and so given at least the variance of rounding to their step: "
            f"{_list(discrete)}."
        )


def _on_factors(description: Description) -> Iterator[str]:
    fit, names = description.fit, description.predictors
    structure, kept = fit.model.structure, fit.columns.kept
    loadings, uniquenesses = description.standardised_factors
    G, p, Q = len(loadings), len(kept), loadings.shape[2]
    unidentified = np.zeros((G, p), bool)
    if isinstance(structure, Disjoint):
        unidentified = structure.unidentified(fit.parameters.covariance)
    elif (p - Q) ** 2 < p + Q and not getattr(structure, "isotropic", False):
        yield f"{p} predictors are too few to identify the loadings of {Q} factors."

    def places(flags: np.ndarray) -> str:
        return _list(
            names[kept[j]] + (f" (cluster {g})" if G > 1 else "") for g, j in np.argwhere(flags)
        )

    if unidentified.any():
        yield f"In blocks too small to identify their loadings: {places(unidentified)}." + (
            " By convention a lone predictor is its own factor, and a pair has equal standardised "
            "loadings."
            if isinstance(structure, Disjoint) and structure.has_conventions(G)
            else ""
        )
    heywood = (uniquenesses[:, kept] < _HEYWOOD) & ~unidentified
    if heywood.any():
        yield (
            "Heywood cases, in which a predictor has no unique variance and so defines its factor: "
            f"{places(heywood)}."
        )


def _list(items: Iterable[str]) -> str:
    names = list(items)
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
