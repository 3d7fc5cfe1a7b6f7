"""Turn what users pass into records, or into errors that name the cause."""

from .parameters import (
    check_flag,
    check_integer,
    check_level,
    check_model_code,
    check_non_negative,
    check_random_state,
)
from .rows import (
    check_aligned,
    check_codes,
    check_rows,
    check_same_predictors,
    check_same_responses,
    check_start,
    require_y,
)
from .values import refuse_bad_values, refuse_extreme_values, refuse_non_finite

__all__ = [
    "check_aligned",
    "check_codes",
    "check_flag",
    "check_integer",
    "check_level",
    "check_model_code",
    "check_non_negative",
    "check_random_state",
    "check_rows",
    "check_same_predictors",
    "check_same_responses",
    "check_start",
    "refuse_bad_values",
    "refuse_extreme_values",
    "refuse_non_finite",
    "require_y",
]
