"""Floors for the variances of columns in which many rows share a value.

A component could gain without bound by sitting on such a value. So the value stands for an
interval, and no variance may be less than the one inside it.
"""

from math import ceil

import numpy as np
from scipy.constants import golden_ratio
from scipy.special import entr

from .._core import kernels
from .._records import Floats
from .._threads import Workers
from .columns import VARIANCE_FLOOR
from .rows import Data, Rows

_SAME_VALUE = VARIANCE_FLOOR**0.5  # in standard deviations, which allows for float32's rounding
_LEAST_SHARE, _LEAST_ROWS = 0.05, 5  # at one value, for it to be more than chance
_PEER = 0.5  # a value with this share of the commonest one's rows is a level of the same scale
# Values are proposed by a sorted sample, in which a peer is all but sure to span two strides.
_SAMPLE_ROWS, _STRIDES_IN_A_PEER = 512, 6
# Multiples of the golden ratio are never in step with a pattern in the rows, as even ones can be.
_SAMPLE_PLACES = np.sort(np.arange(1, _SAMPLE_ROWS + 1) * golden_ratio % 1)


def variance_floors(rows: Data, centre: Floats, scale: Floats, workers: Workers) -> Floats:
    """Return each column's least variance, in standardised units."""
    floors = np.full(len(scale), VARIANCE_FLOOR)
    levels = _propose_levels(rows.preview, centre, scale)
    if not levels.size:
        return floors

    def weigh(chunk: Rows, _: int) -> Floats:
        table, out = (
            kernels.Table(chunk.matrices, centre, scale, chunk.weights),
            np.empty_like(levels),
        )
        kernels.weigh_levels(table, levels, _SAME_VALUE, out)
        return out

    weights = np.sum(rows.map(weigh, workers), axis=0)
    most = weights.max(axis=1)
    shares = most / rows.total_weight
    # On a scale of items or counts the interval is known: one step, whatever the column's spread.
    peers = np.sort(np.where(weights >= _PEER * most[:, None], levels, np.nan))
    steps = np.fmin.reduce(np.diff(peers), axis=1, initial=np.inf)
    inside = np.minimum(_variance_inside(shares), steps**2 / 12)
    is_tied = (shares >= _LEAST_SHARE) & (most >= _LEAST_ROWS)
    return np.where(is_tied, np.maximum(inside, floors), floors)


def _variance_inside(shares: Floats) -> Floats:
    """Return the variance inside the interval that a value with a share of the rows stands for.

    A share s of an evenly spread column has s² of its variance. At the end of a bell curve, where
    ties usually lie, it has up to twice that. Where the other rows are few, a component of their
    own costs only the entropy of s for each row, so the floor rises until it gains no more.
    """
    entropy = np.maximum(entr(shares) + entr(1 - shares.clip(max=1)), VARIANCE_FLOOR)
    break_even = np.where(shares > 0.5, shares**2 / (2 * entropy), 0)
    return np.maximum(np.minimum(2 * shares**2, 1), break_even)


def _propose_levels(rows: Rows, centre: Floats, scale: Floats) -> Floats:
    """Return each column's common values, standardised, (d, k), with NaN after them."""
    if rows.weights is not None or rows.n_rows > _SAMPLE_ROWS:
        cumulative = rows.frequencies.cumsum()
        rows = rows.take(cumulative.searchsorted(_SAMPLE_PLACES * cumulative[-1]))
    values = np.concatenate([matrix.T for matrix in rows.matrices], dtype=float)
    stride = ceil(_LEAST_SHARE * _PEER * rows.n_rows / _STRIDES_IN_A_PEER)
    values = np.sort(np.ascontiguousarray(values))[:, ::stride]
    values = (values - centre[:, None]) / scale[:, None]
    is_new = np.diff(values, prepend=-np.inf) > _SAME_VALUE
    begins_run = is_new[:, :-1] & ~is_new[:, 1:]
    levels = np.sort(np.where(begins_run, values[:, :-1], np.nan))
    return np.ascontiguousarray(levels[:, : begins_run.sum(axis=1).max()])
