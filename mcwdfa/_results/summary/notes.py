"""What a reader must know before relying on a fit."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..._data.columns import VARIANCE_FLOOR
from ..warnings import collapse_note, correlation_note
from .factors import FactorDescription
from .tables import Description

_MOST_NAMES = 12
_HEYWOOD = 1e-4  # a standardised uniqueness that is as good as zero


def write_notes(
    description: Description, factors: FactorDescription | None, suggest_correlated: bool
) -> list[str]:
    """Return the notes, gravest first."""
    fit, notes = description.fit, []
    if fit.collapsed:
        notes.append(collapse_note(fit, description.predictors, description.responses))
    if not fit.converged:
        notes.append(
            f"The fit was stopped after {len(fit.history)} iterations, before it converged."
        )
    if suggest_correlated and (note := correlation_note(fit)):
        notes.append(note)
    notes += _on_columns(description)
    if factors:
        notes += _on_factors(factors)
    return notes


def _on_columns(description: Description) -> Iterator[str]:
    columns, names = description.fit.columns, description.predictors
    slope = " with a slope of 0" if description.responses else ""
    constant = [names[j] for j in columns.left_out if columns.origins[j] < 0]
    if constant:
        yield f"Constant, and so left out of the model{slope}: {_list(constant)}."
    repeats = [
        f"{names[j]} (of {names[columns.kept[columns.origins[j]]]})"
        for j in columns.left_out
        if columns.origins[j] >= 0
    ]
    if repeats:
        yield (
            "Duplicates of an earlier column up to units, and so left out of the likelihood"
            f"{slope}: {_list(repeats)}."
        )
    modelled = [names[j] for j in columns.kept] + description.responses
    tied = [modelled[j] for j in np.flatnonzero(columns.floors > VARIANCE_FLOOR)]
    if tied:
        yield (
            "Many rows share a value, so the uniqueness or noise is kept above a floor: "
            f"{_list(tied)}."
        )


def _on_factors(factors: FactorDescription) -> Iterator[str]:
    fit, names = factors.fit, factors.predictors
    record, kept, G = fit.parameters.covariance, fit.columns.kept, fit.model.n_components

    def places(flags: np.ndarray) -> str:
        return _list(
            names[kept[j]] + (f" (cluster {g})" if G > 1 else "") for g, j in np.argwhere(flags)
        )

    yield from factors.structure.caveats(record, places)
    uniquenesses = factors.standardised[1][:, kept]
    heywood = (uniquenesses < _HEYWOOD) & ~factors.structure.unidentified(record)
    if heywood.any():
        yield (
            "Heywood cases, in which a predictor has no unique variance and so defines its factor: "
            f"{places(heywood)}."
        )


def _list(items: Iterable[str]) -> str:
    names = list(items)
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
