"""Checks of the estimators' and functions' scalar parameters."""

from numbers import Integral, Real
from typing import Any

import numpy as np


def check_integer(
    value: Any, name: str, lowest: int = 1, highest: float = np.inf, other: Any = ...
) -> None:
    """Refuse anything but an integer in the range, or the one other value allowed."""
    if isinstance(value, type(other)) and value == other:
        return
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not lowest <= int(value) <= highest
    ):
        choices = "" if other is ... else f"{other!r} or "
        span = f"of {lowest} or more" if highest == np.inf else f"from {lowest} to {highest}"
        raise ValueError(f"{name} must be {choices}an integer {span}, not {value!r}.")


def check_non_negative(value: Any, name: str, other: str | None = None) -> None:
    """Refuse anything but a finite number of 0 or more, or the one word allowed."""
    if isinstance(value, str) and value == other:
        return
    if not isinstance(value, Real) or not 0 <= float(value) < np.inf:
        choices = f"{other!r} or " if other else ""
        raise ValueError(f"{name} must be {choices}a finite number of 0 or more, not {value!r}.")


def check_flag(value: Any, name: str) -> None:
    """Refuse anything but True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")


def check_level(level: Any) -> None:
    """Refuse anything but a probability strictly between 0 and 1."""
    if not isinstance(level, Real) or not 0 < float(level) < 1:
        raise ValueError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")


def check_model_code(code: Any, meanings: tuple[str, ...]) -> tuple[bool, ...]:
    """Return which of a model code's choices are constrained."""
    if not (isinstance(code, str) and len(code) == len(meanings) and set(code) <= {"C", "U"}):
        raise ValueError(
            f"model must be {len(meanings)} letters, each C (constrained) or U (unconstrained), "
            f"for: {', '.join(meanings)}. It is {code!r}."
        )
    return tuple(letter == "C" for letter in code)


def check_random_state(random_state: Any) -> np.random.Generator:
    """Return a generator for a seed, a generator, a ``RandomState`` or None."""
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise ValueError(
            "random_state must be None, an integer of 0 or more, or a NumPy generator, "
            f"not {random_state!r}."
        ) from None
