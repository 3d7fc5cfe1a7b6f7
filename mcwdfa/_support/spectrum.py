"""Eigenvalues and eigenvectors of covariance matrices, which few rows leave of low rank."""

import numpy as np
from scipy.linalg.lapack import dpstrf

from .records import Floats


def principal_axes(covariance: Floats, n_rows: float) -> tuple[Floats, Floats]:
    """Return the variances, (r,), and directions, (p, r), along which the rows vary."""
    core, root = _core_of(covariance, n_rows)
    values, vectors = np.linalg.eigh(core)
    first = _n_rounded(values)
    values, vectors = values[first:], vectors[:, first:]
    return values, vectors if root is None else root @ (vectors / np.sqrt(values))


def principal_variances(covariances: Floats, n_rows: Floats) -> Floats:
    """Return each matrix's eigenvalues, (G, p), with zeros for those that are only rounding."""
    out = np.zeros(covariances.shape[:2])
    for line, covariance, count in zip(out, covariances, n_rows, strict=True):
        values = np.linalg.eigvalsh(_core_of(covariance, count)[0])
        values = values[_n_rounded(values) :]
        line[: len(values)] = values
    return out


def _core_of(covariance: Floats, n_rows: float) -> tuple[Floats, Floats | None]:
    """Return L' L and L, where S = L L', if that is much smaller than S; or else S."""
    if 1.5 * n_rows > len(covariance):
        return covariance, None
    factor, pivots, rank, _ = dpstrf(covariance.T, lower=True)
    root = np.tril(factor[:, :rank])[pivots.argsort()]
    return root.T @ root, root


def _n_rounded(values: np.ndarray) -> int:
    return int(np.count_nonzero(values <= 1e-14 * values.max(initial=0)))
