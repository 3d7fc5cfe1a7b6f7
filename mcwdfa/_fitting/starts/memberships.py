"""Memberships to start a run from: fresh ones, and changes to those of a fitted mixture."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..._support.records import Floats, Indices
from . import knobs

TINY = 1e-300  # keeps a zero out of a logarithm or a divisor


def deal(n_rows: int, n_components: int, rng: np.random.Generator) -> Indices:
    """Deal the rows out at random, for components that differ in structure and not in place."""
    return rng.permutation(n_rows) % n_components


def kmeans(points: Floats, weights: Floats, n_components: int, rng: np.random.Generator) -> Indices:
    """Run a few steps of k-means from k-means++ seeds, for components that lie apart."""
    centres = _spread_centres(points, weights, n_components, rng)
    components = np.arange(n_components)[:, None]
    for _ in range(knobs.LLOYD_STEPS):
        shares = (_closest(points, centres) == components) * weights
        centres = shares @ points / (shares.sum(axis=1, keepdims=True) + TINY)
    return _closest(points, centres)


def _spread_centres(
    points: Floats, weights: Floats, count: int, rng: np.random.Generator
) -> Floats:
    """Draw rows by their squared distance from the centres, and add the most useful one."""
    norms = np.einsum("ij,ij->i", points, points)
    chances, nearest, chosen = weights, np.full(len(points), np.inf), np.empty(count, np.intp)
    for g, draws in enumerate(rng.random((count, knobs.KMEANS_DRAWS))):
        cumulative = chances.cumsum()
        tried = draws[:1] if g == 0 else draws  # the first centre is left to chance
        rows = np.searchsorted(cumulative[:-1], cumulative[-1] * tried)
        distances = np.minimum(nearest, (-2 * points[rows]) @ points.T + norms + norms[rows, None])
        best = (distances @ weights).argmin()
        chosen[g], nearest = rows.take(best), np.maximum(distances[best], 0)
        chances = weights * nearest
    return points[chosen]


def _closest(points: Floats, centres: Floats) -> Indices:
    return (points @ centres.T - np.einsum("ij,ij->i", centres, centres) / 2).argmax(axis=1)


def release(
    responsibilities: Floats, security: Floats, share: float, rng: np.random.Generator
) -> Floats:
    """Leave out about `share` of the rows, mostly those with the least `security`.

    A row helps to fit its own component, and so tends to stay there. Left out of one update, it
    is judged afresh.
    """
    n = len(security)
    kept = np.empty(n, bool)
    kept[security.argsort()] = rng.exponential(share * n, n) < np.arange(n)
    return responsibilities * kept[:, None]


def dissolution_costs(responsibilities: Floats, weights: Floats) -> Floats:
    """Return the log-likelihood that the rows would lose without each component."""
    others = 1 - np.eye(responsibilities.shape[1])
    return -weights @ np.log(responsibilities @ others + TINY)


def merge_and_split(responsibilities: Floats, dissolved: int, taken: Floats) -> Floats:
    """Merge one component into the rest, and found it anew on a share `taken` of each row."""
    shares = responsibilities + TINY
    shares[:, dissolved] = 0
    shares *= (np.maximum(1 - taken, 0) / shares.sum(axis=1))[:, None]
    shares[:, dissolved] = taken
    return shares


def match_components(overlap: Floats) -> Indices:
    """Return the column to pair with each row of `overlap` so that the pairs overlap most."""
    return linear_sum_assignment(overlap, maximize=True)[1]
