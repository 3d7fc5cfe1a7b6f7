"""Giving a search the methods and fitted attributes of its winner."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .base import Estimator

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
Method = TypeVar("Method", bound=Callable[..., Any])


def of_winner(
    method: Callable[Concatenate[Any, Arguments], Returned],
) -> Callable[Concatenate[Any, Arguments], Returned]:
    """Return a method that calls the winner's of that name, and exists if the winner has it."""

    @wraps(method)
    def call(search: Any, /, *arguments: Any, **keywords: Any) -> Any:
        check_is_fitted(search)
        return getattr(search.best_estimator_, method.__name__)(*arguments, **keywords)

    call.__doc__ = f"Call the winner's ``{method.__name__}``, which says what it takes and returns."
    return if_winner_has_it(call)


def if_winner_has_it(method: Method) -> Method:
    """Hide a method unless the winner, or before a fit the estimator, has one of that name."""

    def is_available(search: Any) -> bool:
        estimator = vars(search).get("best_estimator_", search.estimator)
        # Given something else, the call goes ahead, so that its error can name the cause.
        return not isinstance(estimator, Estimator) or hasattr(estimator, method.__name__)

    return available_if(is_available)(method)


def is_fitted_attribute(name: str) -> bool:
    """Return whether a name is one that scikit-learn keeps for what a fit finds."""
    return name.endswith("_") and not name.startswith("_")
