"""Counting the partitions and the identified parameters of disjoint factors."""

from functools import cache
from math import comb, factorial, log

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..._support.records import Indices


@cache
def log_n_partitions(n_free: int, n_blocks: int, n_unnamed: int) -> float:
    """Return the log of the number of ways to put the free predictors into the blocks.

    `n_unnamed` blocks have no fixed member: they must get one, and are interchangeable. With
    nothing fixed this is a Stirling number of the second kind.
    """
    onto = sum(
        (-1) ** k * comb(n_unnamed, k) * (n_blocks - k) ** n_free for k in range(n_unnamed + 1)
    )
    return log(onto // factorial(n_unnamed))


def count_unidentified(
    partition: Indices,
    n_factors: int,
    own_loadings: bool,
    own_uniquenesses: bool,
    isotropic: bool,
    correlated: bool,
) -> int:
    """Return the number of directions in (W, Ψ, Φ) that leave every covariance unchanged.

    In a block of three or more, the covariances fix every loading. In a pair, one loading can
    grow as the other shrinks, and a lone predictor's is free, provided that Ψ can make up the
    variances. Shared parameters tie those freedoms together across the components. Correlated
    factors leave only the lone predictor free.
    """
    G, p = partition.shape
    if isotropic:
        return 0 if n_factors < p else G if own_loadings and own_uniquenesses else 1
    blocks = partition + n_factors * np.arange(G)[:, None]
    sizes = np.bincount(blocks.ravel())
    if correlated:
        alone = sizes[blocks] == 1
        return int(np.count_nonzero(alone if own_loadings and own_uniquenesses else alone.all(0)))
    if (own_loadings and own_uniquenesses) or sizes.min() > 2:
        return int(np.count_nonzero(sizes <= 2))

    # A graph of the predictors, with an edge for each pair in each component.
    g, j = np.nonzero(sizes[blocks] == 2)
    first, second = j[np.argsort(blocks[g, j])].reshape(-1, 2).T
    groups = _connect(first, second, p)
    if own_loadings:  # each edge is a constraint of its own, so only a tree keeps a freedom
        free = np.bincount(groups[first], minlength=groups.max() + 1) < np.bincount(groups)
    else:  # loadings grow and shrink alternately along the edges, which an odd cycle forbids
        sides = _connect(np.r_[first, first + p], np.r_[second + p, second], 2 * p)
        free = np.bincount(groups, sides[:p] != sides[p:]) > 0
    free[groups[(sizes[blocks] > 2).any(axis=0)]] = False
    return int(np.count_nonzero(free))


def _connect(first: Indices, second: Indices, n_nodes: int) -> Indices:
    graph = coo_array((np.ones(len(first)), (first, second)), shape=(n_nodes, n_nodes))
    return connected_components(graph, directed=False)[1]
