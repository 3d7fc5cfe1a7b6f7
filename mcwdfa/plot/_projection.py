"""The plane in which a mixture's clusters are easiest to see."""

import numpy as np
from scipy.linalg import eigh

from .._data.statistics import Statistics
from .._support.records import Floats

# In standardised units. Without it, a direction with next to no variance would win on noise.
_RIDGE = 1e-3
_LEAST_SEPARATION = 1e-8


def best_plane(statistics: Statistics, d: int) -> tuple[Floats, list[str]]:
    """Return two directions in the first d standardised columns, (d, 2), and their names.

    They are Fisher's discriminants, of which G clusters have at most G − 1, and then principal
    components of what those leave unexplained. With d = 1 there is only one.
    """
    within = statistics.within().covariances[0, :d, :d]
    total = statistics.pooled().covariances[0, :d, :d]
    n_directions = min(d, 2)

    separations, vectors = eigh(
        total - within, within + _RIDGE * np.eye(d), subset_by_index=(d - n_directions, d - 1)
    )
    directions = vectors[:, separations > _LEAST_SEPARATION][:, ::-1]
    names = [f"Discriminant {k + 1}" for k in range(directions.shape[1])]

    if missing := n_directions - len(names):
        shared = total @ directions
        slopes = np.linalg.solve(directions.T @ shared, shared.T)
        vectors = eigh(total - shared @ slopes, subset_by_index=(d - missing, d - 1))[1][:, ::-1]
        directions = np.hstack([directions, vectors - directions @ (slopes @ vectors)])
        names += (
            ["Principal component of the rest"]
            if names
            else [f"Principal component {k + 1}" for k in range(missing)]
        )

    # An eigenvector's sign depends on the LAPACK build.
    largest = directions[np.abs(directions).argmax(axis=0), np.arange(n_directions)]
    return directions * np.sign(largest), names
