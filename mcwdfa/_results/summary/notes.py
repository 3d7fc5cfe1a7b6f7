"""What a reader must know before relying on a fit."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..._data.columns import VARIANCE_FLOOR
from ..factors import FittedFactors
from ..result import Result
from ..warnings import collapse_note, correlation_note

_MOST_NAMES = 12
_HEYWOOD = 1e-4  # a standardised uniqueness that is as good as zero


def write_notes(result: Result, has_clusters: bool, suggest_correlated: bool) -> list[str]:
    """Return the notes, gravest first."""
    fit, notes = result.fit, []
    if fit.collapsed:
        notes.append(collapse_note(result))
    if not fit.converged:
        notes.append(
            f"The fit was stopped after {len(fit.history)} iterations, before it converged."
        )
    if suggest_correlated and (note := correlation_note(result, has_clusters)):
        notes.append(note)
    notes += _on_columns(result)
    if result.factors:
        notes += _on_factors(result.factors, result.predictor_labels)
    return notes


def _on_columns(result: Result) -> Iterator[str]:
    columns, names = result.fit.columns, result.predictor_labels
    slope = " with a slope of 0" if result.regressions else ""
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
    modelled = result.column_labels
    tied = [modelled[j] for j in np.flatnonzero(columns.floors > VARIANCE_FLOOR)]
    if tied:
        yield (
            "Many rows share a value, so the uniqueness or noise is kept above a floor: "
            f"{_list(tied)}."
        )


def _on_factors(factors: FittedFactors, names: list[str]) -> Iterator[str]:
    record, kept, G = factors.record, factors.fit.columns.kept, factors.fit.model.n_components

    def places(flags: np.ndarray) -> str:
        return _list(
            names[kept[j]] + (f" (cluster {g})" if G > 1 else "") for g, j in np.argwhere(flags)
        )

    yield from factors.part.caveats(record, places)
    uniquenesses = factors.standardised_uniquenesses[:, kept]
    heywood = (uniquenesses < _HEYWOOD) & ~factors.part.unidentified(record)
    if heywood.any():
        yield (
            "Heywood cases, in which a predictor has no unique variance and so defines its factor: "
            f"{places(heywood)}."
        )


def _list(items: Iterable[str]) -> str:
    names = list(items)
    more = f" and {len(names) - _MOST_NAMES} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more
