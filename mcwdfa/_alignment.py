"""Matching one fit's components and factors to another's, where the likelihood leaves them free."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ._data.rows import Rows
from ._records import Floats, Indices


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
    order = np.arange(len(scores))
    free = order.copy() if named is None else np.delete(order, named[named >= 0])
    order[free] = free[linear_sum_assignment(scores[np.ix_(free, free)], maximize=True)[1]]
    return order
