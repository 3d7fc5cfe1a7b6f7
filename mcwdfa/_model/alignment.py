"""Matching factors across components, and one fit's components and factors to another's.

The likelihood leaves all their numbers and signs free.
"""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from .._data.rows import Rows
from .._support.records import Floats, Indices

_LEAST_GAIN = 1e-9  # so that rounding cannot decide between equal matches


def number_alike(loadings: Floats, named: Indices | None = None) -> Indices:
    """Return new numbers, (G, Q), under which factors with the same predictors have the same one.

    The loadings are standardised, (G, p, Q). The first component keeps its numbers.
    """
    sizes, (G, _, Q) = _unit_length(np.abs(loadings)), loadings.shape
    factors, gained = np.tile(np.arange(Q), (G, 1)), True  # which one has each number
    while gained:
        gained = False
        for g in reversed(range(G)):
            overlaps = (sizes.sum(axis=0) - sizes[g]).T @ sizes[g]
            order = _match(overlaps, named)
            if overlaps[range(Q), order].sum() > overlaps.trace() + _LEAST_GAIN:
                sizes[g], factors[g], gained = sizes[g][:, order], factors[g, order], True
    return factors[0][factors.argsort(axis=1)]


def sign_alike(loadings: Floats) -> Floats:
    """Return signs, (G, Q), under which the factors with one number point the same way.

    The largest of their summed standardised loadings, (G, p, Q), is then positive.
    """
    directions = _unit_length(loadings)
    signs, gained = np.ones((len(loadings), 1, loadings.shape[2])), True
    while gained:
        gained = False
        for own, sign in zip(directions[::-1], signs[::-1], strict=True):
            others = (directions * signs).sum(axis=0) - own * sign
            opposed = (others * own * sign).sum(axis=0) < -_LEAST_GAIN
            sign[:, opposed] *= -1
            gained |= opposed.any()
    return signs[:, 0] * leading_signs((loadings * signs).sum(axis=0))


def leading_signs(loadings: Floats) -> Floats:
    """Return the sign of each factor's largest loading, (..., p, Q); the first, among equals."""
    largest = np.abs(loadings).round(6).argmax(axis=-2, keepdims=True)
    return np.where(np.take_along_axis(loadings, largest, axis=-2) < 0, -1.0, 1.0)[..., 0, :]


def rotation_toward(agreement: Floats) -> Floats:
    """Return the orthogonal T with which Λ T is most like a reference R, from R' Λ (Procrustes)."""
    left, _, right = np.linalg.svd(agreement.mT)
    return left @ right


def _unit_length(loadings: Floats) -> Floats:
    lengths = np.linalg.norm(loadings, axis=1, keepdims=True)
    return loadings / np.where(lengths > 0, lengths, 1)


def order_by_shared_rows(reference: Indices, found: Indices, rows: Rows, G: int) -> Indices:
    """Return the order of the found components that shares most rows with the reference's."""
    shared = np.bincount(reference * G + found, rows.weights, G * G).reshape(G, G)
    return _match(shared.astype(float), rows.labels)


def match_blocks(
    reference: Indices,
    found: Indices,
    agreement: Floats,
    *,
    named: Indices,
    shared_partition: bool,
    shared_loadings: bool,
) -> Floats:
    """Return the signed permutations, (G, Q, Q), that take found blocks to the reference's.

    Both are partitions, (G, p), and `agreement` is the reference's Λ' times the found Λ.
    """
    G, Q, _ = agreement.shape
    identity = np.eye(Q)
    overlaps = identity[reference].mT @ identity[found]
    scores = overlaps + 1e-3 * np.abs(agreement)  # the loadings only break ties
    if shared_partition:
        scores[:] = scores.sum(axis=0)
    permutations = np.array([identity[:, _match(each, named)] for each in scores])

    votes = (permutations * agreement.mT).sum(axis=2).ravel()
    groups = _tied_blocks(found, Q) if shared_loadings else np.arange(G * Q)
    signs = np.where(np.bincount(groups, votes)[groups] < 0, -1.0, 1.0)
    return permutations * signs.reshape(G, Q, 1)


def _tied_blocks(partition: Indices, Q: int) -> Indices:
    """Group the G × Q blocks that have a loading in common, and so must change sign together."""
    G = len(partition)
    blocks = partition + Q * np.arange(G)[:, None]
    ends = np.tile(blocks[0], G), blocks.ravel()
    links = coo_array((np.ones(blocks.size), ends), shape=(G * Q, G * Q))
    return connected_components(links, directed=False)[1]


def _match(scores: Floats, named: Indices | None) -> Indices:
    """Return the column for each row with the highest total. The user's own numbers stay put."""
    if named is None or named.max() < 0:
        return linear_sum_assignment(scores, maximize=True)[1]
    order = np.arange(len(scores))
    free = np.delete(order, named[named >= 0])
    order[free] = free[linear_sum_assignment(scores[np.ix_(free, free)], maximize=True)[1]]
    return order
