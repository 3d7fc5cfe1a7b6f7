"""Turn what users pass into records, or into errors that name the cause."""

from ..._support.arguments import (
    check_flag,
    check_integer,
    check_level,
    check_model_code,
    check_non_negative,
    check_random_state,
)
from .containers import is_dask, is_dask_frame, is_pandas, refuse_dask, template_of
from .inputs import (
    as_labels,
    as_memberships,
    as_weights,
    check_codes,
    check_same_length,
    check_total_weight,
    component_sizes,
    refuse_empty_components,
    require_y,
)
from .matrices import as_matrix, check_frame
from .names import check_same_predictors, check_same_responses, feature_names_of
from .values import refuse_bad_values, refuse_extreme_values

__all__ = [
    "as_labels",
    "as_matrix",
    "as_memberships",
    "as_weights",
    "check_codes",
    "check_flag",
    "check_frame",
    "check_integer",
    "check_level",
    "check_model_code",
    "check_non_negative",
    "check_random_state",
    "check_same_length",
    "check_same_predictors",
    "check_same_responses",
    "check_total_weight",
    "component_sizes",
    "feature_names_of",
    "is_dask",
    "is_dask_frame",
    "is_pandas",
    "refuse_bad_values",
    "refuse_dask",
    "refuse_empty_components",
    "refuse_extreme_values",
    "require_y",
    "template_of",
]
