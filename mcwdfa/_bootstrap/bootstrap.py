"""Standard errors and confidence intervals, from refitting a model to resampled rows."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from tqdm.auto import tqdm

from .._data import validation as check
from .._data.source import ArraySource
from .._estimators.base import Estimator
from .._estimators.search import ModelSearch, fitted_estimator
from .._fitting.fit import Fit
from .._support.blas import single_threaded_blas
from .._support.jobs import Jobs, check_n_jobs
from .resampling import Resampler
from .result import BootstrapResult, summarise_resamples

_LEAST_USABLE = 0.1  # as a share of the resamples
_MISMATCH = 1e-4  # in log-likelihood for each row; far above the rounding of float32 data
_FAILURES = {
    "collapsed": ("collapsed", "use a simpler model"),
    "unconverged": ("did not converge", "raise max_iter"),
}


def bootstrap(
    model: Estimator | ModelSearch,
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

    Each resample is fitted from the model's parameters. The shrinkage of ``alpha="auto"`` is
    lifted, since its bias would make the intervals miss. Components, factors and signs are then
    matched to the model's. The choice of the model itself is not repeated.

    Parameters
    ----------
    model : estimator or ModelSearch
        A fitted estimator, which is left as it is. A search stands for its winner.
    X : array-like of shape (n, p)
        The predictors that it was fitted to.
    y : array-like of shape (n,) or (n, M), optional
        The responses that it was fitted to. An estimator that has none ignores them.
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
    if not isinstance(model, Estimator | ModelSearch):
        raise ValueError(
            f"model must be a fitted mcwdfa estimator or search, not a {type(model).__name__}."
        )
    estimator = fitted_estimator(model)
    check.check_integer(n_resamples, "n_resamples", lowest=2)
    check.check_level(level)
    check.refuse_dask(X, "bootstrap")
    check_n_jobs(n_jobs)
    seeds = check.check_random_state(random_state).integers(2**63, size=n_resamples).tolist()
    y = estimator._responses(y)

    with estimator._reading(X, y, sample_weight, labels) as source, single_threaded_blas():
        assert isinstance(source, ArraySource)
        _warn_if_other_data(estimator._fit, source)
        jobs = Jobs.sharing(source.workers.n_threads, n_jobs, n_resamples)
        resampler = Resampler.of(estimator, source, jobs.n_threads)
        outcomes = jobs.map(resampler.estimate, zip(seeds))
        with tqdm(outcomes, "Resampling", n_resamples, disable=not verbose) as progress:
            estimates = list(progress)
    usable = _drop_failures(estimates, estimator)
    return summarise_resamples(
        estimator, resampler.centre(), usable, float(level), int(n_resamples)
    )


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
    estimates: list[dict[str, Any] | str], estimator: Estimator
) -> list[dict[str, Any]]:
    usable = [each for each in estimates if not isinstance(each, str)]
    if len(usable) == len(estimates):
        return usable
    causes = [
        f"{count} {account} ({advice})" if estimator._HAS_CLUSTERS else f"{count} {account}"
        for failure, (account, advice) in _FAILURES.items()
        if (count := estimates.count(failure))
    ]
    account = f"Of {len(estimates)} resamples, {' and '.join(causes)}."
    if len(usable) < max(2, _LEAST_USABLE * len(estimates)):
        raise ValueError(f"{account} Too few are left to estimate anything.")
    warnings.warn(
        f"{account} They are left out, so the intervals may be too narrow.",
        ConvergenceWarning,
        stacklevel=3,
    )
    return usable
