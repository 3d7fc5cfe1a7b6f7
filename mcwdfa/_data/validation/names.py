"""Checks that new data have the columns that a model was fitted to."""

from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from ..rows import Data
from .containers import template_of

_MOST_LISTED = 5


def feature_names_of(X: Any) -> list[str] | None:
    """Return the names that scikit-learn gives an estimator that is fitted to X."""
    validate_data(probe := BaseEstimator(), template_of(X), skip_check_array=True)
    return probe.feature_names_in_.tolist() if hasattr(probe, "feature_names_in_") else None


def check_same_predictors(estimator: Any, X: Any, rows: Data, fitted: list[str] | None) -> None:
    """Refuse predictors other than those that the estimator was fitted to."""
    given = rows.predictor_names
    if fitted and given and _disagree(fitted, given):
        # In scikit-learn's words, which it uses only for strings in the frames that it knows.
        raise ValueError(
            "The feature names should match those that were passed during fit.\n"
            + _difference(fitted, given)
        )
    if fitted != given or rows.X.shape[1] != estimator.n_features_in_:
        validate_data(estimator, template_of(X), skip_check_array=True, reset=False)


def check_same_responses(rows: Data, n_responses: int, names: list[str] | None) -> None:
    """Refuse responses other than those that a model was fitted to."""
    if rows.Y is not None and rows.Y.shape[1] != n_responses:
        raise ValueError(f"y has {rows.Y.shape[1]} columns, but the model has {n_responses}.")
    if names and rows.response_names and _disagree(names, rows.response_names):
        raise ValueError(
            f"y has the columns {rows.response_names}, but the model has {names}. Select or "
            "rename them to match, or pass an array."
        )


def _disagree(fitted: list[str], given: list[str]) -> bool:
    if sorted(fitted) == sorted(given):
        return fitted != given
    return not (_are_positions(fitted) or _are_positions(given))


def _are_positions(names: list[str]) -> bool:
    """Return whether these are what a frame made from an array has in place of names."""
    return names == [str(position) for position in range(len(names))]


def _difference(fitted: list[str], given: list[str]) -> str:
    unseen, missing = sorted(set(given) - set(fitted)), sorted(set(fitted) - set(given))
    if not (unseen or missing):
        return (
            f"Feature names must be in the same order as they were in fit.\nThat order is {fitted}."
        )
    return _listed("unseen at fit time", unseen) + _listed(
        "seen at fit time, yet now missing", missing
    )


def _listed(heading: str, names: list[str]) -> str:
    shown = names if len(names) <= _MOST_LISTED else [*names[:_MOST_LISTED], "..."]
    return f"Feature names {heading}:\n" + "".join(f"- {name}\n" for name in shown) if names else ""
