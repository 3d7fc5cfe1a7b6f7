"""The predictive distribution of the responses, allowing for the slopes being estimated.

In component g, a new response is Student's t about the regression, with ν = n_g − 1 − (effective
slopes) degrees of freedom and squared scale (RSS_g / ν) (1 + 1 / n_g + r' V_g r), where r = x − μ_g
and σ² V_g is the slopes' posterior covariance.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import ndtri, stdtrit

from .._core import kernels
from .._data.source import ArraySource
from .._fitting.fit import Fit
from .._support.records import Floats, Indices, Portable
from .prediction import Regressions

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
class Spreads(Portable):
    """The parts of that distribution that do not depend on the row."""

    fit: Fit
    laws: list[Laws]

    @classmethod
    def of(cls, regressions: Regressions) -> "Spreads":
        """Work them out from a fit's statistics."""
        fit, shrinkage = regressions.fit, regressions.part.shrinkage
        slopes, intercepts = regressions.record.slopes, regressions.intercepts
        independence = 1.0 if shrinkage is None else shrinkage.independence
        weights = np.maximum(fit.statistics.counts, 1e-8)
        scales, freedoms = _noise_scales(regressions, weights, independence)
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
            for responses, roots in _slope_roots(regressions, weights)
        ]
        return cls(fit, laws)

    def standard_deviations(self, source: ArraySource) -> Floats:
        """Return the standard deviation of each row's responses, (n, M)."""
        return self.fit.columns.response_deviations(self._spread(source, tail=None)[:, 0])

    def interval(self, source: ArraySource, level: float) -> Floats:
        """Return both ends of the central interval of each row's responses, (n, 2, M)."""
        return self.fit.columns.responses(self._spread(source, min((1 - level) / 2, 0.5 - 1e-12)))

    @cached_property
    def _leverages(self) -> list["kernels.Density"]:
        means = self.fit.parameters.means
        return [kernels.FullDensity(means, laws.roots, np.zeros(len(means))) for laws in self.laws]

    def _spread(self, source: ArraySource, tail: float | None) -> Floats:
        """Replace each t with the Gaussian that has the same interval, or else variance."""
        parts = []
        for laws, leverages in zip(self.laws, self._leverages, strict=True):
            nu = laws.freedoms
            inflation = np.sqrt(nu / (nu - 2)) if tail is None else stdtrit(nu, tail) / ndtri(tail)
            gaussians = replace(laws, scales=laws.scales * inflation)
            out = np.empty((source.n_rows, 1 if tail is None else 2, len(laws.responses)))
            source.for_each_chunk(
                partial(
                    kernels.predict_spread,
                    leverages=leverages,
                    laws=gaussians,
                    tail=tail or 0,
                    out=out,
                ),
                self.fit.mixture(source),
            )
            parts.append(out)
        order = np.concatenate([laws.responses for laws in self.laws]).argsort()
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2).take(order, axis=2)


def _noise_scales(
    regressions: Regressions, weights: Floats, independence: float
) -> tuple[Floats, Floats]:
    """Return √(RSS / ν) and ν, both (G, M)."""
    shrinkage, departures = regressions.part.shrinkage, regressions.record.slopes
    if shrinkage is not None and shrinkage.target is not None:
        departures = departures - shrinkage.target.slopes
    squares = weights[:, None] * regressions.record.noise.diagonal(axis1=1, axis2=2)
    penalised = regressions.part.penalties(len(weights)) * (departures**2).sum(axis=2)
    freedoms = weights[:, None] * independence - 1 - regressions.part.freedoms
    if regressions.part.shared_noise:
        for values in (squares, penalised, freedoms):
            values[:] = values.sum(axis=0)
    squares = np.maximum(squares - penalised, 1e-3 * squares) * independence
    return np.sqrt(squares / np.maximum(freedoms, 1)), np.maximum(freedoms, _LEAST_FREEDOM)


def _slope_roots(regressions: Regressions, weights: Floats) -> Iterator[tuple[Indices, Floats]]:
    """Yield responses, and R with R' R = V = A + λ² A P A for them.

    A = (n S + λ I)⁻¹ is the component's own part, and P the same for the target that it borrows.
    """
    (_, M, p), shrinkage = regressions.record.slopes.shape, regressions.part.shrinkage
    tiers = np.zeros(M, np.intp) if shrinkage is None else shrinkage.tiers
    statistics = regressions.fit.statistics
    target = None if shrinkage is None else shrinkage.target
    for tier in np.unique(tiers):
        responses = np.flatnonzero(tiers == tier)
        penalties = regressions.part.penalties(len(weights))[:, responses[0]]
        own = _inverse_roots(weights, statistics.covariances[:, :p, :p], penalties)
        if target is None:
            yield responses, own
            continue
        shared, borrowed = target.scatter(statistics), penalties[:, None, None] * (own.mT @ own)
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
