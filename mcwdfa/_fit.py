"""A fitted mixture, and what it says of new rows, in the user's units."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from math import log
from typing import Any

import numpy as np

from ._aecm import Run
from ._columns import Columns
from ._core import kernels
from ._data import Data
from ._intervals import Predictive
from ._model import Model
from ._records import Floats, Indices, Moments, Parameters, Portable, Regression
from ._source import ArraySource, Source, open_source
from ._structures.base import FactorStructure
from ._threads import Workers, single_threaded_blas
from ._validation import refuse_bad_values


@dataclass(frozen=True)
class Assignment:
    """How surely some rows fall into their most probable components."""

    sizes: Floats  # (G,) the rows' summed weights
    certainties: Floats  # (G,) their mean largest responsibility; NaN where there are none
    log_certainty: float  # the summed log of the largest responsibilities


@dataclass(frozen=True)
class Fit(Portable):
    """The result of fitting one model. Its parameters are in standardised units."""

    columns: Columns
    model: Model
    parameters: Parameters
    moments: Moments
    slope_freedoms: Floats  # (G, M) the effective numbers of slopes
    log_likelihood: float  # this and the history are in the user's units
    history: Floats
    n_parameters: float
    converged: bool
    collapsed: bool
    assignment: Assignment | None = None  # of the training rows, once the fit is published

    @classmethod
    def of(cls, run: Run, converged: bool) -> "Fit":
        """Return the state that a run ended in."""
        model, source, parameters = run.model, run.source, run.parameters
        shift = source.total_weight * source.columns.log_jacobian(parameters.regression is not None)
        slope_freedoms = model.slope_freedoms(run.moments, parameters)
        return cls(
            columns=source.columns,
            model=model,
            parameters=parameters,
            moments=run.moments,
            slope_freedoms=slope_freedoms,
            log_likelihood=run.log_likelihood + shift,
            history=np.array(run.history) + shift,
            n_parameters=model.n_parameters(run.moments, parameters.covariance, slope_freedoms),
            converged=converged,
            collapsed=run.is_collapsed,
        )

    def canonical(self, labels: Indices) -> "Fit":
        """Order the components by weight, save those with known rows, and apply conventions."""
        order = np.arange(self.model.n_components)
        free = np.delete(order, labels[labels >= 0])
        order[free] = free[np.argsort(-self.parameters.proportions[free], kind="stable")]
        parameters, shrinkage = self.parameters.take(order), self.model.shrinkage
        parameters.covariance = self.model.structure.canonical(parameters.covariance)
        return replace(
            self,
            model=replace(self.model, shrinkage=shrinkage and shrinkage.take(order)),
            parameters=parameters,
            moments=self.moments.take(order),
            slope_freedoms=self.slope_freedoms[order],
        )

    @cached_property
    def predictor_mixture(self) -> "kernels.Mixture":
        """The compiled density of x. For a few rows, compiling would be most of the work."""
        return self.model.mixture(self.parameters, with_responses=False)

    @cached_property
    def _joint_mixture(self) -> "kernels.Mixture":
        return self.model.mixture(self.parameters)

    @cached_property
    def predictive(self) -> Predictive:
        """The responses' predictive distribution. It takes O(p³) to prepare, so only on demand."""
        with single_threaded_blas():
            return Predictive.of(self)

    @property
    def regression(self) -> Regression:
        """The regression of a model that has responses."""
        assert self.parameters.regression is not None
        return self.parameters.regression

    @contextmanager
    def reading(self, rows: Data, n_threads: int | None) -> Iterator[Source]:
        """Yield a source of new rows."""
        with Workers(n_threads) as workers:
            yield open_source(rows, self.columns, workers)

    def responsibilities(self, source: ArraySource) -> Floats:
        """Return P(g | x), or P(g | x, y) if the source has responses."""
        out = np.empty((source.n_rows, self.model.n_components))
        self._score(source, responsibilities=out)
        return out

    def components(self, source: ArraySource) -> Indices:
        """Return each row's most probable component."""
        out = np.empty(source.n_rows, np.intp)
        self._score(source, components=out)
        return out

    def log_densities(self, source: ArraySource) -> Floats:
        """Return log p(x), or log p(x, y) if the source has responses."""
        out = np.empty(source.n_rows)
        self._score(source, log_densities=out)
        out += self.columns.log_jacobian(source.rows.Y is not None)
        return out

    def predict(self, source: ArraySource) -> Floats:
        """Return E[y | x], (n, M)."""
        p, means = self.columns.n_predictors, self.parameters.means
        centre, scale = self.columns.centre[p:], self.columns.scale[p:]
        slopes = self.regression.slopes * scale[:, None]
        intercepts = centre + scale * means[:, p:] - np.matvec(slopes, means[:, :p])
        return source.mix_linear(self.predictor_mixture, slopes, intercepts)

    def factor_scores(self, source: ArraySource, component: int | None) -> Floats:
        """Return the factors' posterior means in one component, or each row's most probable."""
        parameters = self.parameters if component is None else self._alone(component)
        slopes = self._factor_structure.score_coefficients(parameters.covariance)
        intercepts = -np.matvec(slopes, parameters.means[:, : self.columns.n_predictors])
        mixture = self.model.mixture(parameters, source.rows.Y is not None)
        return source.mix_linear(mixture, slopes, intercepts, hard=True)

    def factors(self) -> tuple[Floats, Floats, Floats]:
        """Return the loadings, (G, p, Q), uniquenesses, (G, p), and factor correlations."""
        columns, covariance = self.columns, self.parameters.covariance
        loadings, uniquenesses = self._factor_structure.factors(covariance)
        return (
            np.ascontiguousarray(columns.unstandardise(loadings.mT).mT) + 0.0,  # no negative zeros
            columns.unstandardise(uniquenesses) * columns.gains,
            self._factor_structure.correlations(covariance),
        )

    def assess(self, source: Source) -> tuple[float, Assignment]:
        """Return the rows' log-likelihood, and how surely they fall into components."""
        sizes, sums, (log_certainty, log_likelihood) = (
            np.sum(parts, axis=0) for parts in zip(*source.map(self._assess_chunk), strict=True)
        )
        shift = source.total_weight * self.columns.log_jacobian(source.rows.Y is not None)
        certainties = sums / np.where(sizes, sizes, np.nan)
        return float(log_likelihood + shift), Assignment(sizes, certainties, float(log_certainty))

    def _assess_chunk(self, source: ArraySource) -> tuple[Floats, ...]:
        n, G = source.n_rows, self.model.n_components
        weights = np.ones(n) if source.rows.weights is None else source.rows.weights
        components, (certainties, logs) = np.empty(n, np.intp), np.empty((2, n))
        self._score(source, components=components, certainties=certainties, log_densities=logs)
        return (
            np.bincount(components, weights, G).astype(float),
            np.bincount(components, certainties * weights, G).astype(float),
            np.array([(np.log(certainties) * weights).sum(), (logs * weights).sum()]),
        )

    def r2(self, source: Source) -> float:
        """Return the R² of the predictions, averaged over the responses."""
        firsts, *sums = map(np.array, zip(*source.map(self._squares_of_chunk), strict=True))
        weights, offsets, squares, errors = sums
        means = firsts + offsets / np.maximum(weights, 1e-300)
        between = means - means[0] - np.average(means - means[0], 0, weights[:, 0])
        totals = (squares - offsets * (means - firsts) + weights * between**2).sum(axis=0)
        errors = errors.sum(axis=0)
        # As in scikit-learn, a constant response scores 1 if it is met exactly, and else 0.
        unexplained = np.where(totals > 0, errors / np.maximum(totals, 1e-300), errors > 0)
        return float(1 - unexplained.mean())

    def _squares_of_chunk(self, source: ArraySource) -> tuple[Floats, ...]:
        rows = source.rows
        assert rows.Y is not None
        Y, weights = (
            rows.Y.astype(float),
            np.ones(rows.n_rows) if rows.weights is None else rows.weights,
        )
        if not np.isfinite(Y).all():
            refuse_bad_values(rows)
        errors = Y - self.predict(source.over(replace(rows, Y=None)))
        first = Y[weights.argmax()]
        return (
            first,
            weights.sum(keepdims=True),
            weights @ (Y - first),
            weights @ (Y - first) ** 2,
            weights @ errors**2,
        )

    def criteria(self, source: Source) -> dict[str, float]:
        """Return the BIC, ICL and AIC of the source's rows; lower is better."""
        return self.criteria_of(*self.assess(source))

    def criteria_of(self, log_likelihood: float, assignment: Assignment) -> dict[str, float]:
        """Return the criteria of rows that have this log-likelihood and assignment."""
        price = 2 * self.model.structure.log_n_choices(self.model.n_components)
        bic = -2 * log_likelihood + self.n_parameters * log(assignment.sizes.sum()) + price
        aic = -2 * log_likelihood + 2 * self.n_parameters
        return {"bic": bic, "icl": bic - 2 * assignment.log_certainty, "aic": aic}

    @property
    def _factor_structure(self) -> FactorStructure[Any]:
        assert isinstance(self.model.structure, FactorStructure)
        return self.model.structure

    def _score(self, source: ArraySource, **outputs: Floats | Indices) -> None:
        mixture = self.predictor_mixture if source.rows.Y is None else self._joint_mixture
        source.score(mixture, **outputs)

    def _alone(self, component: int) -> Parameters:
        parameters = self.parameters.take(np.array([component]))
        parameters.proportions[0] = 1
        return parameters
