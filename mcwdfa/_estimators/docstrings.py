"""The parts of their docstrings that the mixture estimators share."""

from inspect import cleandoc
from typing import TypeVar

Class = TypeVar("Class", bound=type)

_PARTS = {
    "n_components": """
        n_components : int, default=1
            G, the number of groups of rows.
        """,
    "blocks": """
        correlated : bool, default=False
            Whether the factors may correlate. In the published model they are independent.
        partition : array-like of shape (p,), optional
            Each predictor's factor, or −1 where the fit should choose it.
        """,
    "alpha": """
        alpha : float or "auto", default="auto"
            Shrinkage of the slopes. ``"auto"`` shrinks each component's toward the slopes that the
            components share, and those toward 0, by amounts that the data choose. 0 is exact
            maximum likelihood. A positive number is a ridge penalty on the slopes of the
            standardised predictors.
        """,
    "fitting": """
        n_init : int or "auto", default="auto"
            The number of starts. ``"auto"`` searches for as long as the data need, and also
            merges, splits and crosses the solutions that it finds.
        max_iter : int, default=1000
            The most passes over the data in the final run.
        tol : float, default=1e-4
            Stop when the objective is estimated to be this close to its limit, in units of
            log-likelihood. With 0, the final run has exactly `max_iter` iterations.
        n_threads : int, optional
            By default every core available, within ``OMP_NUM_THREADS`` where that is set. The
            result does not depend on it.
        random_state : int, Generator or RandomState, optional
            Seed of the search.
        verbose : bool, default=False
            Whether to show a progress bar.
        """,
    "attributes": """
        weights_ : ndarray of shape (G,)
            Mixing proportions, largest first unless `labels` were given.
        means_ : ndarray of shape (G, p)
            The predictors' means.
        covariances_ : ndarray of shape (G, p, p)
            The predictors' covariances.
        labels_ : ndarray of shape (n,)
            The most probable component of each training row.
        log_likelihood_ : float
            Total log-likelihood of the training data, without any penalty.
        history_ : ndarray of shape (n_iter,)
            The objective at each iteration of the final run.
        n_parameters_ : float
            The number of identified continuous parameters; shrunk ones count in part.
        n_iter_ : int
            Iterations in the final run.
        converged_ : bool
            Whether the final run met `tol`.
        n_features_in_ : int
            p.
        feature_names_in_ : ndarray of shape (p,)
            The predictors' names, if `X` had any.
        """,
    "regression_attributes": """
        coef_ : ndarray of shape (G, M, p)
            Slopes; 0 for a column that is constant or repeats an earlier one.
        intercept_ : ndarray of shape (G, M)
            Intercepts.
        noise_covariances_ : ndarray of shape (G, M, M)
            Covariances of the regressions' errors.
        alpha_ : ndarray of shape (G,)
            The penalty on each component's slopes or, with ``"auto"``, on their departure from the
            shared slopes. Where the responses' penalties differ, it is the smallest.
        response_alphas_ : ndarray of shape (G, M)
            That penalty for each response.
        target_names_in_ : ndarray of shape (M,)
            The responses' names, if `y` had any.
        """,
    "block_attributes": """
        partition_ : ndarray of shape (G, p)
            Each predictor's factor, or −1 for a constant column.
        loadings_ : ndarray of shape (G, p, Q)
            Loadings, one for each predictor. Factors with the same predictors have one number and
            one direction in all the components.
        uniquenesses_ : ndarray of shape (G, p)
            The variance of each predictor that its factor leaves unexplained.
        factor_correlations_ : ndarray of shape (G, Q, Q)
            The factors' correlations: the identity unless `correlated`.
        """,
}


def fill_in(estimator: Class) -> Class:
    """Replace the names in braces in a class's docstring with the shared parts."""
    parts = {name: cleandoc(text) for name, text in _PARTS.items()}
    estimator.__doc__ = cleandoc(estimator.__doc__ or "").format(**parts)
    return estimator
