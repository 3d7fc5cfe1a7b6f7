"""Standard errors and percentile intervals, from the attributes of many resamples."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._support.records import Floats


@dataclass(frozen=True, eq=False)
class BootstrapResult:
    """The sampling uncertainty of a fitted model's parameters.

    The four dictionaries have a key for each of ``"coef_"``, ``"intercept_"``, ``"weights_"``,
    ``"means_"`` (or ``"mean_"``), ``"loadings_"``, ``"uniquenesses_"``, ``"noise_covariances_"``
    and ``"factor_correlations_"`` that the estimator has. Each array has that attribute's shape,
    order and units.

    Attributes
    ----------
    estimates : dict of ndarray
        What the intervals are built around: with ``alpha="auto"`` the fit without its shrinkage,
        and otherwise the model's own attributes.
    standard_errors : dict of ndarray
        Standard deviations over the resamples.
    lower, upper : dict of ndarray
        The ends of the percentile intervals. Those of the noise covariances are corrected for bias.
    partition_stability : ndarray or None
        Shaped like ``partition_``: the share of the resamples in which each predictor stayed in
        its block. None for a model without a partition.
    level : float
        The confidence level of each interval.
    n_resamples : int
        The number of resamples drawn.
    n_failed : int
        How many of them collapsed or did not converge, and were left out.
    """

    standard_errors: dict[str, Floats]
    lower: dict[str, Floats]
    upper: dict[str, Floats]
    partition_stability: Floats | None
    level: float
    n_resamples: int
    n_failed: int
    estimates: dict[str, Floats]

    def __repr__(self) -> str:
        return (
            f"<BootstrapResult: {100 * self.level:g}% intervals for {', '.join(self.lower)}; "
            f"{self.n_resamples} resamples, {self.n_failed} failed>"
        )


def summarise_resamples(
    estimator: Any,
    centre: dict[str, Any],
    usable: list[dict[str, Any]],
    level: float,
    n_resamples: int,
) -> BootstrapResult:
    """Return the spread of each attribute over the resamples that could be used."""
    errors, lower, upper, stability = {}, {}, {}, None
    for name in usable[0]:
        values = np.array([each[name] for each in usable])
        if name == "partition_":
            stability = (values == estimator.partition_).mean(axis=0)
            continue
        errors[name] = (values - values[0]).std(axis=0, ddof=1)  # exactly 0 for a constant
        if name == "noise_covariances_":
            values = _without_bias(values, centre[name])
        # The (B + 1) q-th of B values has a share q below it on average; NumPy's default is narrow.
        ends = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], axis=0, method="weibull")
        lower[name], upper[name] = ends
    n_failed = n_resamples - len(usable)
    estimates = {name: centre[name] for name in errors}
    return BootstrapResult(errors, lower, upper, stability, level, n_resamples, n_failed, estimates)


def _without_bias(resampled: Floats, estimate: Floats) -> Floats:
    """Rescale resampled noise covariances, (B, G, M, M), to lie around the truth.

    Residuals understate the noise, and a resample's understate the estimate by that factor again.
    """
    variances, means = (m.diagonal(axis1=1, axis2=2) for m in (estimate, resampled.mean(axis=0)))
    factors = variances / means
    return resampled * factors[:, :, None] * factors[:, None]
