"""Refitting a model to one resample of its rows."""

from dataclasses import dataclass, replace
from math import isfinite
from typing import Any, Self

import numpy as np

from .._data.rows import Rows
from .._data.source import ArraySource
from .._estimators.base import Estimator
from .._fitting.fit import Fit
from .._fitting.run import Run
from .._fitting.settings import Settings
from .._fitting.stages import converge
from .._fitting.tuning import Tuner
from .._model.alignment import order_by_shared_rows
from .._model.model import Model
from .._support.blas import single_threaded_blas
from .._support.records import Floats, Indices
from .._support.threads import Workers
from .relaxing import Relaxation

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


@dataclass(frozen=True)
class Resampler:
    """What every resample needs. It can be sent to another process."""

    estimator: Estimator
    model: Model
    relaxation: Relaxation | None
    rows: Rows
    components: Indices  # (n,) each row's, under the fitted model
    settings: Settings
    n_threads: int

    @classmethod
    def of(
        cls,
        estimator: Estimator,
        source: ArraySource,
        n_threads: int,
    ) -> Self:
        """Prepare to resample the rows that an estimator was fitted to."""
        fit = estimator._fit
        # A model file does not keep the floors that dependent predictors were given.
        model = Tuner(source, None, fit.model.n_components).guarded(fit.model)
        settings = replace(estimator._settings(), tol=_TOL, brief=True)
        components, relaxation = fit.components(source), Relaxation.of(fit)
        return cls(estimator, model, relaxation, source.rows, components, settings, n_threads)

    def centre(self) -> dict[str, Any]:
        """Return the attributes of all the rows, fitted as the resamples are."""
        if self.relaxation is None:
            return self._attributes(self.estimator._fit)
        return self._attributes(self._refit(self.rows, np.random.default_rng(0)))

    def estimate(self, seed: int) -> dict[str, Any] | str:
        """Return one resample's attributes, matched to the estimator's, or why it has none."""
        rng, reference = np.random.default_rng(seed), self.estimator._fit
        weights = self._draw_weights(rng)
        if self.relaxation is not None:
            weights += self.relaxation.kept_shares[self.components] * (
                self.rows.frequencies - weights
            )
        fit = self._refit(replace(self.rows, weights=weights), rng)
        if fit.collapsed or _n_exact_responses(fit) > _n_exact_responses(reference):
            return "collapsed"
        if not fit.converged:
            return "unconverged"
        if self.relaxation is not None:
            fit = replace(fit, parameters=self.relaxation.with_bias(fit.parameters, rng))
        return self._attributes(fit)

    def _refit(self, rows: Rows, rng: np.random.Generator) -> Fit:
        """Climb from the fitted parameters, and put the components in their order."""
        reference = self.estimator._fit
        with Workers(self.n_threads) as workers, single_threaded_blas():
            source = ArraySource(rows, reference.columns, workers)
            run = Run(self.model, source)
            run.start_from_parameters(reference.parameters)
            if self.relaxation is not None:
                run.change_model(self.model.replacing(self.relaxation.part_for(run.statistics)))
            converged = converge(run, self.settings, rng)
            # Nothing else of a fit is read, and some of it takes long to work out.
            fit = replace(
                reference,
                parameters=run.parameters,
                converged=converged,
                collapsed=run.is_collapsed,
            )
            if not isfinite(run.objective):
                return replace(fit, parameters=reference.parameters)
            G = self.model.n_components
            order = order_by_shared_rows(self.components, fit.components(source), rows, G)
            parameters = self.model.revise(
                fit.parameters.take(order), lambda part, own: part.canonical(own)
            )
            return replace(fit, parameters=parameters)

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
        refitted = self.estimator._attributes_of(fit)
        values = {name: refitted[name] for name in _ATTRIBUTES if name in refitted}
        if (part := fit.model.factors) is not None:
            turn = part.alignment(self.estimator._fit.parameters.of(part), fit.parameters.of(part))
            if not self.estimator._HAS_CLUSTERS:  # so its attributes have no axis of components
                turn = turn[0]
            values["loadings_"] = values["loadings_"] @ turn
            if "factor_correlations_" in values:
                values["factor_correlations_"] = turn.mT @ values["factor_correlations_"] @ turn
            if "partition_" in refitted:
                found = refitted["partition_"]
                renumbered = np.take_along_axis(np.abs(turn).argmax(axis=-1), found, axis=-1)
                values["partition_"] = np.where(found < 0, -1, renumbered)
        return values


def _n_exact_responses(fit: Fit) -> int:
    """Count noise variances at zero. A resample gains some if it has too few distinct rows."""
    part = fit.model.responses
    return 0 if part is None else int(fit.parameters.of(part).n_floored.max())
