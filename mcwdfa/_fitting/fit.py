"""A fitted mixture, and what it says of new rows, in the user's units."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .._core import kernels
from .._data.columns import Columns
from .._data.reading import open_source
from .._data.rows import Data
from .._data.source import ArraySource, Source
from .._data.statistics import Statistics
from .._model.model import Model
from .._model.predictors.structure import FactorStructure
from .._results.intervals import Predictive
from .._support.records import Floats, Indices, Parameters, Portable, Regression
from .._support.threads import Workers, single_threaded_blas
from .run import Run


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
    statistics: Statistics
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
        slope_freedoms = model.slope_freedoms(run.statistics, parameters, source.workers)
        return cls(
            columns=source.columns,
            model=model,
            parameters=parameters,
            statistics=run.statistics,
            slope_freedoms=slope_freedoms,
            log_likelihood=run.log_likelihood + shift,
            history=np.array(run.history) + shift,
            n_parameters=model.n_parameters(run.statistics, parameters.covariance, slope_freedoms),
            converged=converged,
            collapsed=run.is_collapsed,
        )

    def canonical(self, labels: Indices) -> "Fit":
        """Order the components by weight, save those with known rows, and apply conventions."""
        order = np.arange(self.model.n_components)
        free = np.delete(order, labels[labels >= 0])
        order[free] = free[np.argsort(-self.parameters.proportions[free], kind="stable")]
        parameters, shrinkage = self.parameters.take(order), self.model.shrinkage
        structure = self.model.structure
        parameters.covariance = structure.matched(structure.canonical(parameters.covariance))
        return replace(
            self,
            model=replace(self.model, shrinkage=shrinkage and shrinkage.take(order)),
            parameters=parameters,
            statistics=self.statistics.take(order),
            slope_freedoms=self.slope_freedoms[order],
        )

    @cached_property
    def _predictor_mixture(self) -> "kernels.Mixture":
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
    def is_cluster_weighted(self) -> bool:
        """Whether it has responses, and so its estimator has clusters, slopes and a search."""
        return self.parameters.regression is not None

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

    def score(self, source: ArraySource, **outputs: Floats | Indices) -> None:
        """Fill arrays with each row's results, given x, or x and y if the source has both."""
        source.score(self._mixture_for(source), **outputs)

    def responsibilities(self, source: ArraySource) -> Floats:
        """Return P(g | x), or P(g | x, y) if the source has responses."""
        return source.responsibilities(self._mixture_for(source))

    def components(self, source: ArraySource) -> Indices:
        """Return each row's most probable component."""
        out = np.empty(source.n_rows, np.intp)
        self.score(source, components=out)
        return out

    def log_densities(self, source: ArraySource) -> Floats:
        """Return log p(x), or log p(x, y) if the source has responses."""
        out = np.empty(source.n_rows)
        self.score(source, log_densities=out)
        out += self.columns.log_jacobian(source.rows.Y is not None)
        return out

    def predict(self, source: ArraySource) -> Floats:
        """Return E[y | x], (n, M)."""
        p, means = self.columns.n_predictors, self.parameters.means
        centre, scale = self.columns.centre[p:], self.columns.response_scales
        slopes = self.regression.slopes * scale[:, None]
        intercepts = centre + scale * means[:, p:] - np.matvec(slopes, means[:, :p])
        return source.mix_linear(self._predictor_mixture, slopes, intercepts)

    def factor_scores(self, source: ArraySource, component: int | None) -> Floats:
        """Return the factors' posterior means in one component, or each row's most probable."""
        parameters = self.parameters if component is None else self._alone(component)
        slopes = self._factor_structure.score_coefficients(parameters.covariance)
        intercepts = -np.matvec(slopes, parameters.means[:, : self.columns.n_predictors])
        if component is None:
            mixture = self._mixture_for(source)
        else:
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

    @property
    def _factor_structure(self) -> FactorStructure[Any]:
        assert isinstance(self.model.structure, FactorStructure)
        return self.model.structure

    def _mixture_for(self, source: ArraySource) -> "kernels.Mixture":
        return self._predictor_mixture if source.rows.Y is None else self._joint_mixture

    def _alone(self, component: int) -> Parameters:
        parameters = self.parameters.take(np.array([component]))
        parameters.proportions[0] = 1
        return parameters
