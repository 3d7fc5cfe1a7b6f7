"""The predictive distribution of the responses, allowing for the slopes being estimated.

In component g, a new response is Student's t about the regression, with ν = n_g − 1 − (effective
slopes) degrees of freedom and squared scale (RSS_g / ν) (1 + 1 / n_g + r' V_g r), where r = x − μ_g
and σ² V_g is the slopes' posterior covariance.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri, stdtrit

from ._core import kernels
from ._records import Floats
from ._source import ArraySource
from ._threads import single_threaded_blas

if TYPE_CHECKING:
    from ._fit import Fit

_BLOCK_CELLS = 2**17
_LEAST_FREEDOM = 3.0  # below this, Student's t has no variance


@dataclass(frozen=True)
class Predictive:
    """The parts of that distribution that do not depend on the row."""

    fit: "Fit"
    # V is the component's own part, plus `borrowed` diag(`doubts`) `borrowed`' from the target.
    own: Floats  # (G, p, p)
    borrowed: Floats  # (G, p, k)
    doubts: Floats  # (k, M)
    variances: Floats  # (G, M) RSS / ν
    freedoms: Floats  # (G, M) ν
    sizes: Floats  # (G,) n_g

    @classmethod
    def of(cls, fit: "Fit") -> "Predictive":
        """Work them out from a fit's moments."""
        moments, shrinkage, departures = fit.moments, fit.model.shrinkage, fit.regression.slopes
        G, M, p = departures.shape
        independence = 1.0 if shrinkage is None else shrinkage.independence
        weights, penalties = np.maximum(moments.weights, 1e-8), fit.model.penalties
        own = _ridge_inverses(weights, moments.covariances[:, :p, :p], penalties)
        borrowed, doubts = np.zeros((G, p, 0)), np.zeros((0, M))
        if shrinkage is not None and shrinkage.target is not None:
            scatters, directions = np.linalg.eigh(
                moments.pooled().covariances[0, :p, :p] * weights.sum()
            )
            borrowed = penalties[:, None, None] * own @ directions
            doubts = 1 / (np.maximum(scatters, 0)[:, None] + shrinkage.target_penalties)
            departures = departures - shrinkage.target

        squares = weights[:, None] * fit.regression.noise.diagonal(axis1=1, axis2=2)
        penalised = penalties[:, None] * (departures**2).sum(axis=2)
        freedoms = weights[:, None] * independence - 1 - fit.slope_freedoms
        if fit.model.shared_noise:
            for values in (squares, penalised, freedoms):
                values[:] = values.sum(axis=0)
        squares = np.maximum(squares - penalised, 1e-3 * squares) * independence
        return cls(
            fit=fit,
            own=own / independence,
            borrowed=borrowed,
            doubts=doubts / independence,
            variances=squares / np.maximum(freedoms, 1),
            freedoms=np.maximum(freedoms, _LEAST_FREEDOM),
            sizes=weights * independence,
        )

    def standard_deviations(self, source: ArraySource) -> Floats:
        """Return the standard deviation of each row's responses, (n, M)."""
        inflation = np.sqrt(self.freedoms / (self.freedoms - 2))

        def spread(shares: Floats, centres: Floats, scales: Floats) -> Floats:
            offsets = centres - np.vecmat(shares, centres)[:, None]
            return np.sqrt(np.vecmat(shares, scales**2 + offsets**2))

        return self._map(source, inflation, spread) * self._response_units[1]

    def interval(self, source: ArraySource, level: float) -> Floats:
        """Return both ends of the central interval of each row's responses, (n, 2, M)."""
        tail = (1 - level) / 2
        # Each t is replaced with the Gaussian that has the same interval.
        z = ndtri(tail)

        def bounds(shares: Floats, centres: Floats, scales: Floats) -> Floats:
            out = np.empty((len(shares), 2, centres.shape[2]))
            kernels.mixture_interval(shares, centres, scales, z, out)
            return out

        centre, scale = self._response_units
        return centre + scale * self._map(source, stdtrit(self.freedoms, tail) / z, bounds)

    @property
    def _response_units(self) -> tuple[Floats, Floats]:
        columns = self.fit.columns
        return columns.centre[columns.n_predictors :], columns.scale[columns.n_predictors :]

    def _map(
        self,
        source: ArraySource,
        inflation: Floats,
        summarise: Callable[[Floats, Floats, Floats], Floats],
    ) -> Floats:
        """Summarise blocks of rows' P(g | x), (b, G), and centres and scales, (b, G, M)."""
        shares = self.fit.responsibilities(source)
        means, slopes = self.fit.parameters.means, self.fit.regression.slopes
        G, M, p = slopes.shape
        size = max(64, _BLOCK_CELLS // p)

        def block(first: int) -> Floats:
            rows = slice(first, first + size)
            points = source.columns.standardise(source.rows.take(rows))
            centres, leverages = np.empty((2, len(points), G, M))
            for g in range(G):
                offsets = points - means[g, :p]
                centres[:, g] = means[g, p:] + offsets @ slopes[g].T
                leverages[:, g] = (offsets @ self.borrowed[g]) ** 2 @ self.doubts
                leverages[:, g] += np.vecdot(offsets @ self.own[g], offsets)[:, None]
            variances = self.variances * (1 + 1 / self.sizes[:, None] + np.maximum(leverages, 0))
            return summarise(shares[rows], centres, np.sqrt(variances) * inflation)

        with single_threaded_blas():
            return np.concatenate(source.workers.map(block, range(0, source.n_rows, size)))


def _ridge_inverses(weights: Floats, covariances: Floats, penalties: Floats) -> Floats:
    """Return each (n S + λ I)⁻¹. With λ = 0, directions in which the rows never vary get 0."""
    diagonal = covariances.diagonal(axis1=1, axis2=2) + (penalties / weights)[:, None]
    units = 1 / np.sqrt(np.where(diagonal > 1e-20, diagonal, np.inf))
    scaling = units[:, :, None] * units[:, None]
    ridges = (penalties / weights)[:, None, None] * np.eye(covariances.shape[1])
    inverses = np.linalg.pinv((covariances + ridges) * scaling, 1e-13, hermitian=True)
    return inverses * scaling / weights[:, None, None]
