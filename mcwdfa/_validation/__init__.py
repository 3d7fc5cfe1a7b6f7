"""Turn what users pass into records, or into errors that name the cause."""

from .matrices import as_matrix, check_frame, refuse_dask, template_of
from .parameters import (
    check_flag,
    check_integer,
    check_level,
    check_model_code,
    check_non_negative,
    check_random_state,
)
from .rows import (
    as_labels,
    as_memberships,
    as_weights,
    check_aligned,
    check_codes,
    check_rows,
    check_same_length,
    check_same_predictors,
    check_same_responses,
    check_start,
    check_total_weight,
    component_sizes,
    refuse_empty_components,
    require_y,
)
from .values import refuse_bad_values, refuse_extreme_values

__all__ = [
    "as_labels",
    "as_matrix",
    "as_memberships",
    "as_weights",
    "check_aligned",
    "check_codes",
    "check_flag",
    "check_frame",
    "check_integer",
    "check_level",
    "check_model_code",
    "check_non_negative",
    "check_random_state",
    "check_rows",
    "check_same_length",
    "check_same_predictors",
    "check_same_responses",
    "check_start",
    "check_total_weight",
    "component_sizes",
    "refuse_bad_values",
    "refuse_dask",
    "refuse_empty_components",
    "refuse_extreme_values",
    "require_y",
    "template_of",
]
