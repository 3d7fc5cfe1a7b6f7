"""The predictive distribution of the responses, allowing for the slopes being estimated.

In component g, a new response is Student's t about the regression, with ν = n_g − 1 − (effective
slopes) degrees of freedom and squared scale (RSS_g / ν) (1 + 1 / n_g + r' V_g r), where r = x − μ_g
and σ² V_g is the slopes' posterior covariance.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri, stdtrit

from .._core import kernels
from .._data.columns import Columns
from .._data.source import ArraySource
from .._model.model import Model
from .._support.records import Floats, Indices, Parameters, Portable

if TYPE_CHECKING:
    from .._fitting.fit import Fit

_LEAST_FREEDOM = 3.0  # below this, Student's t has no variance


@dataclass(frozen=True)
class Laws(Portable):
    """That distribution for k responses whose slopes have the same V."""

    responses: Indices  # (k,)
    slopes: Floats  # (G, k, p)
    intercepts: Floats  # (G, k)
    scales: Floats  # (G, k) √(RSS / ν)
    freedoms: Floats  # (G, k) ν
    sizes: Floats  # (G,) n_g
    roots: Floats  # (G, p, p) lower triangular H, with H' H = V


@dataclass(frozen=True)
class Predictive(Portable):
    """The parts of that distribution that do not depend on the row."""

    columns: Columns
    model: Model
    parameters: Parameters
    laws: list[Laws]

    @classmethod
    def of(cls, fit: "Fit") -> "Predictive":
        """Work them out from a fit's moments."""
        slopes, means, shrinkage = fit.regression.slopes, fit.parameters.means, fit.model.shrinkage
        p, independence = slopes.shape[2], 1.0 if shrinkage is None else shrinkage.independence
        intercepts = means[:, p:] - np.matvec(slopes, means[:, :p])
        weights = np.maximum(fit.statistics.counts, 1e-8)
        scales, freedoms = _noise_scales(fit, weights, independence)
        laws = [
            Laws(
                responses,
                slopes=slopes.take(responses, axis=1),
                intercepts=intercepts.take(responses, axis=1),
                scales=scales.take(responses, axis=1),
                freedoms=freedoms.take(responses, axis=1),
                sizes=weights * independence,
                roots=_lower_triangular(roots) / np.sqrt(independence),
            )
            for responses, roots in _slope_roots(fit, weights)
        ]
        return cls(fit.columns, fit.model, fit.parameters, laws)

    def standard_deviations(self, source: ArraySource) -> Floats:
        """Return the standard deviation of each row's responses, (n, M)."""
        return self._spread(source, tail=0)[:, 0]

    def interval(self, source: ArraySource, level: float) -> Floats:
        """Return both ends of the central interval of each row's responses, (n, 2, M)."""
        ends = self._spread(source, min((1 - level) / 2, 0.5 - 1e-12))
        ends += self.columns.centre[self.columns.n_predictors :]
        return ends

    @cached_property
    def _mixture(self) -> "kernels.Mixture":
        return self.model.mixture(self.parameters, with_responses=False)

    @cached_property
    def _leverages(self) -> list["kernels.Density"]:
        means = self.parameters.means
        return [kernels.FullDensity(means, laws.roots, np.zeros(len(means))) for laws in self.laws]

    def _spread(self, source: ArraySource, tail: float) -> Floats:
        """Replace each t with the Gaussian that has the same interval, or else variance."""
        parts = []
        for laws, leverages in zip(self.laws, self._leverages, strict=True):
            nu = laws.freedoms
            inflation = stdtrit(nu, tail) / ndtri(tail) if tail else np.sqrt(nu / (nu - 2))
            gaussians = replace(laws, scales=laws.scales * inflation)
            out = np.empty((source.n_rows, 2 if tail else 1, len(laws.responses)))
            source.for_each_chunk(
                partial(
                    kernels.predict_spread, leverages=leverages, laws=gaussians, tail=tail, out=out
                ),
                self._mixture,
            )
            parts.append(out)
        order = np.concatenate([laws.responses for laws in self.laws]).argsort()
        out = parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2).take(order, axis=2)
        out *= self.columns.response_scales
        return out


def _noise_scales(fit: "Fit", weights: Floats, independence: float) -> tuple[Floats, Floats]:
    """Return √(RSS / ν) and ν, both (G, M)."""
    shrinkage, departures = fit.model.shrinkage, fit.regression.slopes
    if shrinkage is not None and shrinkage.target is not None:
        departures = departures - shrinkage.target.slopes
    squares = weights[:, None] * fit.regression.noise.diagonal(axis1=1, axis2=2)
    penalised = fit.model.penalties * (departures**2).sum(axis=2)
    freedoms = weights[:, None] * independence - 1 - fit.slope_freedoms
    if fit.model.shared_noise:
        for values in (squares, penalised, freedoms):
            values[:] = values.sum(axis=0)
    squares = np.maximum(squares - penalised, 1e-3 * squares) * independence
    return np.sqrt(squares / np.maximum(freedoms, 1)), np.maximum(freedoms, _LEAST_FREEDOM)


def _slope_roots(fit: "Fit", weights: Floats) -> Iterator[tuple[Indices, Floats]]:
    """Yield responses, and R with R' R = V = A + λ² A P A for them.

    A = (n S + λ I)⁻¹ is the component's own part, and P the same for the target that it borrows.
    """
    (_, M, p), shrinkage = fit.regression.slopes.shape, fit.model.shrinkage
    tiers = np.zeros(M, np.intp) if shrinkage is None else shrinkage.tiers
    target = None if shrinkage is None else shrinkage.target
    for tier in np.unique(tiers):
        responses = np.flatnonzero(tiers == tier)
        penalties = fit.model.penalties[:, responses[0]]
        own = _inverse_roots(weights, fit.statistics.covariances[:, :p, :p], penalties)
        if target is None:
            yield responses, own
            continue
        shared, borrowed = target.scatter(fit.statistics), penalties[:, None, None] * (own.mT @ own)
        for penalty in np.unique(target.penalties[responses]):
            root = _inverse_roots(shared.counts, shared.covariances[:, :p, :p], penalty[None])
            alike = responses[target.penalties[responses] == penalty]
            yield alike, np.concatenate([own, root @ borrowed], axis=1)


def _inverse_roots(weights: Floats, covariances: Floats, penalties: Floats) -> Floats:
    """Return each H with H' H = (n S + λ I)⁻¹. Directions in which that is singular get 0."""
    G, p, _ = covariances.shape
    matrices = covariances + (penalties / weights)[:, None, None] * np.eye(p)
    diagonal = matrices.diagonal(axis1=1, axis2=2)
    units = 1 / np.sqrt(np.where(diagonal > 1e-20, diagonal, np.inf))
    matrices *= units[:, :, None] * units[:, None]
    roots, n_singular = np.empty((G, p, p)), np.empty(G, np.intp)
    kernels.whiten(matrices, np.full(p, 1e-12), np.inf, roots, np.empty(G), n_singular)
    roots[np.arange(p) < n_singular[:, None]] = 0
    return roots * units[:, None] / np.sqrt(weights)[:, None, None]


def _lower_triangular(roots: Floats) -> Floats:
    """Return square H with H' H = R' R, whose zeros halve the work for each row."""
    return np.ascontiguousarray(np.flip(np.linalg.qr(roots[:, :, ::-1], "r"), (1, 2)))
