"""How to fit a model, as opposed to which model to fit."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .._support.arguments import check_integer, check_non_negative


@dataclass(frozen=True)
class Settings:
    """How to fit a model, and how hard to work on it. None is "auto"."""

    alpha: float | None
    n_init: int | None
    max_iter: int
    tol: float
    on_step: Callable[[], Any] | None = None
    brief: bool = False  # one of many fits, which can start each other

    @classmethod
    def check(cls, alpha: Any, n_init: Any, max_iter: Any, tol: Any) -> "Settings":
        """Return the settings that a user's parameters stand for."""
        check_non_negative(alpha, "alpha", other="auto")
        check_integer(n_init, "n_init", other="auto")
        check_integer(max_iter, "max_iter")
        check_non_negative(tol, "tol")
        return cls(
            None if alpha == "auto" else float(alpha),
            None if n_init == "auto" else int(n_init),
            int(max_iter),
            float(tol),
        )
