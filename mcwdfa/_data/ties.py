"""Floors for the variances of columns in which many rows share a value.

A component could gain without bound by sitting on such a value. So the value stands for an
interval, and no variance may be less than the one inside it.
"""

from math import ceil

import numpy as np
from scipy.constants import golden_ratio
from scipy.special import entr

from .._core import kernels
from .._support.records import Floats
from .._support.threads import Workers
from .columns import VARIANCE_FLOOR
from .rows import Data, Rows

_SAME_VALUE = VARIANCE_FLOOR**0.5  # in standard deviations, which allows for float32's rounding
_LEAST_SHARE, _LEAST_ROWS = 0.05, 5  # at one value, for it to be more than chance
_RADII = _SAME_VALUE * 2 ** np.arange(0.5, 20, 0.5)  # of the neighbourhoods of a tied value
_FEW_NEIGHBOURS = 0.25  # as a share of the tied rows, or of the others if they are fewer

# Values are proposed by a sorted sample, in which a tied one is all but sure to span two strides.
_SAMPLE_ROWS, _STRIDES_IN_A_TIE = 512, 6
# Multiples of the golden ratio are never in step with a pattern in the rows, as even ones can be.
_SAMPLE_PLACES = np.sort(np.arange(1, _SAMPLE_ROWS + 1) * golden_ratio % 1)


def variance_floors(rows: Data, centre: Floats, scale: Floats, workers: Workers) -> Floats:
    """Return each column's least variance, in standardised units."""

    def shares_near(values: Floats, radii: Floats | float) -> Floats:
        values, radii = map(np.ascontiguousarray, np.broadcast_arrays(values, radii))

        def weigh(chunk: Rows, _: int) -> Floats:
            table = kernels.Table(chunk.matrices, centre, scale, chunk.weights)
            kernels.weigh_neighbourhoods(table, values, radii, out := np.empty(values.shape))
            return out

        return np.sum(rows.map(weigh, workers), axis=0) / rows.total_weight

    floors = np.full(len(scale), VARIANCE_FLOOR)
    sample = _sample(rows.preview, centre, scale)
    levels = _propose_levels(sample)
    if not levels.size:
        return floors
    level_shares = shares_near(levels, _SAME_VALUE)
    shares = level_shares.max(axis=1)
    least = max(_LEAST_SHARE, _LEAST_ROWS / rows.total_weight) - 1e-12
    is_tied = shares >= least
    if is_tied.all():  # perhaps by copies of one row, which a floor would let pass for a cluster
        is_tied = shares - _share_of_copies(sample) >= least
    if not is_tied.any():
        return floors
    commonest = levels[range(len(levels)), level_shares.argmax(axis=1)]
    neighbours = shares_near(np.where(is_tied, commonest, np.nan)[:, None], _RADII)
    local = _variance_by_neighbours(shares[:, None], neighbours - shares[:, None])
    # A predictor that is mostly one value is to define no cluster, even by the skew of the rest.
    local[: rows.X.shape[1]][shares[: rows.X.shape[1]] > 0.5] = np.inf
    return np.where(is_tied, np.minimum(_variance_by_share(shares), local).clip(floors), floors)


def _variance_by_share(shares: Floats) -> Floats:
    """Return the variance inside the interval that a value stands for in one population.

    A share s of an evenly spread column has s² of its variance. At the end of a bell curve, where
    ties usually lie, it has up to twice that. Where the other rows are few, a component of their
    own costs only the entropy of s for each row, so the floor rises until it gains no more.
    """
    entropy = np.maximum(entr(shares) + entr(1 - shares.clip(max=1)), VARIANCE_FLOOR)
    break_even = np.where(shares > 0.5, shares**2 / (2 * entropy), 0)
    return np.maximum(np.minimum(2 * shares**2, 1), break_even)


def _variance_by_neighbours(shares: Floats, neighbours: Floats) -> Floats:
    """Return the variance of the tied rows, if they were spread as densely as their neighbours.

    Unlike the column's variance, this owes nothing to the gaps between clusters.
    """
    are_enough = neighbours > _FEW_NEIGHBOURS * np.minimum(shares, 1 - shares) + 1e-12
    widths = np.where(are_enough, _RADII * shares / neighbours.clip(1e-12), np.inf)
    return widths.min(axis=1) ** 2 / 12


def _sample(rows: Rows, centre: Floats, scale: Floats) -> Floats:
    """Return some rows, drawn by weight and standardised, (d, n)."""
    if rows.weights is not None or rows.n_rows > _SAMPLE_ROWS:
        cumulative = rows.frequencies.cumsum()
        rows = rows.take(cumulative.searchsorted(_SAMPLE_PLACES * cumulative[-1]))
    return np.ascontiguousarray(((np.hstack(rows.matrices, dtype=float) - centre) / scale).T)


def _share_of_copies(sample: Floats) -> float:
    """Return the share of the commonest whole row, if it is enough to make a tie."""
    share = np.unique(sample, axis=1, return_counts=True)[1].max() / sample.shape[1]
    return float(share) if share > _LEAST_SHARE / 2 else 0.0


def _propose_levels(sample: Floats) -> Floats:
    """Return each column's common values, (d, k), with NaN after them."""
    values = np.sort(sample)[:, :: ceil(_LEAST_SHARE * sample.shape[1] / _STRIDES_IN_A_TIE)]
    is_new = np.diff(values, prepend=-np.inf) > _SAME_VALUE
    begins_run = is_new[:, :-1] & ~is_new[:, 1:]
    return np.sort(np.where(begins_run, values[:, :-1], np.nan))[:, : begins_run.sum(axis=1).max()]
