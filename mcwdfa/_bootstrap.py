"""Standard errors and confidence intervals, from refitting a model to resampled rows."""

import warnings
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted
from tqdm.auto import tqdm

from . import _validation as check
from ._aecm import Run
from ._alignment import match_components, match_factors
from ._base import ClusterWeightedModel
from ._data import Rows
from ._dfa import DisjointFactorAnalysis
from ._fit import Fit
from ._fitting import Settings, finish
from ._records import Floats, Indices
from ._search import ModelSearch
from ._source import ArraySource
from ._structures.base import FactorStructure
from ._threads import Workers, single_threaded_blas
from ._tuning import Tuner

_ATTRIBUTES = (
    "coef_",
    "intercept_",
    "weights_",
    "means_",
    "mean_",
    "loadings_",
    "uniquenesses_",
    "noise_covariances_",
    "factor_correlations_",
)
_TOL = 1e-3  # in log-likelihood: about a twentieth of a standard error
_LEAST_USABLE = 0.1  # as a share of the resamples
_MISMATCH = 1e-4  # in log-likelihood for each row; far above the rounding of float32 data


@dataclass(frozen=True, eq=False)
class BootstrapResult:
    """The sampling uncertainty of a fitted model's parameters.

    The three dictionaries have a key for each of ``"coef_"``, ``"intercept_"``, ``"weights_"``,
    ``"means_"`` (or ``"mean_"``), ``"loadings_"``, ``"uniquenesses_"``, ``"noise_covariances_"``
    and ``"factor_correlations_"`` that the estimator has. Each array has that attribute's shape,
    order and units.

    Attributes
    ----------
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

    def __repr__(self) -> str:
        return (
            f"<BootstrapResult: {100 * self.level:g}% intervals for {', '.join(self.lower)}; "
            f"{self.n_resamples} resamples, {self.n_failed} failed>"
        )


def bootstrap(
    model: ClusterWeightedModel | DisjointFactorAnalysis | ModelSearch,
    X: ArrayLike,
    y: ArrayLike | None = None,
    n_resamples: int = 200,
    level: float = 0.95,
    random_state: Any = None,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> BootstrapResult:
    """Estimate standard errors and confidence intervals by resampling rows.

    Each resample is fitted from the model's parameters, under its penalties. Components, factors
    and signs are then matched to the model's. The choice of the model itself is not repeated.

    Parameters
    ----------
    model : MCWDFA, CWFA, CWM, DisjointFactorAnalysis or ModelSearch
        A fitted estimator, which is left as it is. A search stands for its winner.
    X : array-like of shape (n, p)
        The predictors that it was fitted to.
    y : array-like of shape (n,) or (n, M), optional
        The responses that it was fitted to. `DisjointFactorAnalysis` ignores them.
    n_resamples : int, default=200
        The number of resamples, 2 or more.
    level : float, default=0.95
        The confidence level of each interval, between 0 and 1.
    random_state : int, Generator or RandomState, optional
        Seed of the resamples.
    sample_weight : array-like of shape (n,), optional
        The frequencies that it was fitted with: a row of weight 2 is resampled as two rows.
    labels : array-like of shape (n,), optional
        The known memberships that it was fitted with.
    n_jobs : int, optional
        The number of resamples to fit at once. By default the active joblib backend's, or else
        the estimator's number of threads. The result does not depend on it.
    verbose : bool, default=False
        Whether to show a progress bar.

    Returns
    -------
    BootstrapResult
        Standard errors and intervals by attribute name, and the stability of the partition.

    Raises
    ------
    ValueError
        If more than nine tenths of the resamples collapse or do not converge. Fewer are left out,
        with a warning.

    Examples
    --------
    >>> from mcwdfa import MCWDFA, bootstrap
    >>> from mcwdfa.datasets import make_mcwdfa
    >>> X, Y, _ = make_mcwdfa(random_state=0)
    >>> model = MCWDFA(3, 3, random_state=0).fit(X, Y)
    >>> bootstrap(model, X, Y, 50, random_state=0).standard_errors["coef_"].shape
    (3, 3, 15)
    """
    estimator = _fitted_estimator(model)
    check.check_integer(n_resamples, "n_resamples", lowest=2)
    check.check_level(level)
    check.refuse_dask(X, "bootstrap")
    check.check_integer(n_jobs, "n_jobs", lowest=-1024, other=None)
    seeds = check.check_random_state(random_state).integers(2**63, size=n_resamples).tolist()
    settings = replace(estimator._settings(), tol=_TOL, brief=True)
    if isinstance(estimator, DisjointFactorAnalysis):
        if labels is not None:
            raise ValueError("DisjointFactorAnalysis has one population, so it takes no labels.")
        reading = estimator._reading(X, sample_weight)
    else:
        reading = estimator._reading(X, check.require_y(estimator, y), sample_weight, labels)

    with reading as source, single_threaded_blas():
        assert isinstance(source, ArraySource)
        _warn_if_other_data(estimator._fit, source)
        n_threads = source.workers.n_threads
        n_jobs = min(effective_n_jobs(n_jobs or get_active_backend()[1] or n_threads), n_resamples)
        components = estimator._fit.components(source)
        resampler = _Resampler(
            estimator, source.rows, components, settings, max(1, n_threads // n_jobs)
        )
        outcomes = Parallel(n_jobs, prefer="threads", return_as="generator")(
            delayed(resampler.estimate)(seed) for seed in seeds
        )
        with tqdm(outcomes, "Resampling", n_resamples, disable=not verbose) as progress:
            estimates = list(progress)
    usable = _drop_failures(estimates, settings)
    return _summarise(estimator, usable, float(level), int(n_resamples))


class _HeldPenalties(Tuner):
    """Keeps the fitted penalties, since a resample's repeated rows would argue for none."""

    def settle(self, run: Run, max_steps: int) -> None:
        """Estimate the pooled slopes again: a component shrunk hard has only their variance."""
        if (shrinkage := run.model.shrinkage) is not None:
            run.change_model(replace(run.model, shrinkage=shrinkage.retargeted(run.moments)))


@dataclass(frozen=True)
class _Resampler:
    """What every resample needs. It can be sent to another process."""

    estimator: ClusterWeightedModel | DisjointFactorAnalysis
    rows: Rows
    components: Indices  # (n,) each row's, under the fitted model
    settings: Settings
    n_threads: int

    def estimate(self, seed: int) -> dict[str, Any] | str:
        """Return one resample's attributes, matched to the estimator's, or why it has none."""
        rng, reference = np.random.default_rng(seed), self.estimator._fit
        rows, G = replace(self.rows, weights=self._draw_weights(rng)), reference.model.n_components
        with Workers(self.n_threads) as workers, single_threaded_blas():
            source = ArraySource(rows, reference.columns, workers)
            run = Run(reference.model, source)
            run.start_from_parameters(reference.parameters)
            fit = finish(run, _HeldPenalties(source, None, G), self.settings, rng)
            if fit.collapsed or _n_exact_responses(fit) > _n_exact_responses(reference):
                return "collapsed"
            if not fit.converged:
                return "unconverged"
            order = match_components(self.components, fit.components(source), rows, G)
            parameters = fit.parameters.take(order)
            parameters.covariance = fit.model.structure.canonical(parameters.covariance)
            return self._attributes(replace(fit, parameters=parameters))

    def _draw_weights(self, rng: np.random.Generator) -> Floats:
        """Return how often each row is drawn, when a row of weight k is k rows."""
        total, weights = self.rows.total_weight, self.rows.weights
        if weights is None:
            n = len(self.rows.X)
            return np.bincount(rng.integers(n, size=n), minlength=n).astype(float)
        n_draws = min(max(round(total), 1), 2**62)
        counts, present = np.zeros(len(weights)), weights > 0
        counts[present] = rng.multinomial(n_draws, weights[present] / total)
        return counts * (total / n_draws)

    def _attributes(self, fit: Fit) -> dict[str, Any]:
        refitted = vars(copy(self.estimator)._publish_fit(fit))
        values = {name: refitted[name] for name in _ATTRIBUTES if name in refitted}
        structure = fit.model.structure
        if isinstance(structure, FactorStructure):
            reference = self.estimator._fit.parameters.covariance
            turn = match_factors(structure, reference, fit.parameters.covariance)
            if isinstance(self.estimator, DisjointFactorAnalysis):
                turn = turn[0]
            values["loadings_"] = values["loadings_"] @ turn
            if "partition_" in refitted:
                values["factor_correlations_"] = turn.mT @ values["factor_correlations_"] @ turn
                found = refitted["partition_"]
                renumbered = np.take_along_axis(np.abs(turn).argmax(axis=-1), found, axis=-1)
                values["partition_"] = np.where(found < 0, -1, renumbered)
        return values


def _fitted_estimator(model: Any) -> ClusterWeightedModel | DisjointFactorAnalysis:
    if not isinstance(model, ClusterWeightedModel | DisjointFactorAnalysis | ModelSearch):
        raise ValueError(
            "model must be a fitted MCWDFA, CWFA, CWM, DisjointFactorAnalysis or ModelSearch, "
            f"not a {type(model).__name__}."
        )
    check_is_fitted(model)
    return model.best_estimator_ if isinstance(model, ModelSearch) else model


def _n_exact_responses(fit: Fit) -> int:
    """Count noise variances at zero. A resample gains some if it has too few distinct rows."""
    return 0 if fit.parameters.regression is None else int(fit.regression.n_floored.max())


def _warn_if_other_data(fit: Fit, source: ArraySource) -> None:
    total = source.total_weight
    log_likelihood = total * np.average(fit.log_densities(source), weights=source.rows.weights)
    if abs(log_likelihood - fit.log_likelihood) > _MISMATCH * total:
        warnings.warn(
            f"These are not the data that the model was fitted to: their log-likelihood is "
            f"{log_likelihood:.2f}, and the fit's is {fit.log_likelihood:.2f}. The intervals will "
            "not be those of its estimates. Pass the same X, y, sample_weight and labels again.",
            stacklevel=3,
        )


def _drop_failures(
    estimates: list[dict[str, Any] | str], settings: Settings
) -> list[dict[str, Any]]:
    usable = [each for each in estimates if not isinstance(each, str)]
    if len(usable) == len(estimates):
        return usable
    causes = []
    if count := estimates.count("collapsed"):
        causes.append(f"{count} collapsed (use fewer components or predictors, or a larger alpha)")
    if count := estimates.count("unconverged"):
        causes.append(f"{count} did not converge in max_iter={settings.max_iter} (raise it)")
    account = f"Of {len(estimates)} resamples, {' and '.join(causes)}."
    if len(usable) < max(2, _LEAST_USABLE * len(estimates)):
        raise ValueError(f"{account} Too few are left to estimate anything.")
    warnings.warn(
        f"{account} They are left out, so the intervals may be too narrow.",
        ConvergenceWarning,
        stacklevel=3,
    )
    return usable


def _summarise(
    estimator: Any, usable: list[dict[str, Any]], level: float, n_resamples: int
) -> BootstrapResult:
    errors, lower, upper, stability = {}, {}, {}, None
    for name in usable[0]:
        values = np.array([each[name] for each in usable])
        if name == "partition_":
            stability = (values == estimator.partition_).mean(axis=0)
            continue
        errors[name] = (values - values[0]).std(axis=0, ddof=1)  # exactly 0 for a constant
        if name == "noise_covariances_":
            values = _without_bias(values, estimator.noise_covariances_)
        # The (B + 1) q-th of B values has a share q below it on average; NumPy's default is narrow.
        ends = np.quantile(values, [(1 - level) / 2, (1 + level) / 2], axis=0, method="weibull")
        lower[name], upper[name] = ends
    n_failed = n_resamples - len(usable)
    return BootstrapResult(errors, lower, upper, stability, level, n_resamples, n_failed)


def _without_bias(resampled: Floats, estimate: Floats) -> Floats:
    """Rescale resampled noise covariances, (B, G, M, M), to lie around the truth.

    Residuals understate the noise, and a resample's understate the estimate by that factor again.
    """
    variances, means = (m.diagonal(axis1=1, axis2=2) for m in (estimate, resampled.mean(axis=0)))
    factors = variances / means
    return resampled * factors[:, :, None] * factors[:, None]
