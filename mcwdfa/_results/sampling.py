"""Drawing rows from a mixture."""

from typing import Any, NamedTuple

import numpy as np

from .._model.gaussian import draw_gaussian
from .._model.predictors.structure import Sampler
from .._support.records import Floats, Indices


class Sample(NamedTuple):
    """Rows, and the components that they came from."""

    X: Floats
    Y: Floats  # with no columns, if the model has no responses
    components: Indices


def draw_rows(
    model: Any,
    draw_deviations: Sampler,
    n_samples: int,
    rng: np.random.Generator,
) -> Sample:
    """Draw from an object with an estimator's fitted attributes."""
    (G, p), M = model.means_.shape, model.intercept_.shape[1] if hasattr(model, "coef_") else 0
    components = rng.choice(G, n_samples, p=model.weights_).astype(np.intp)
    X, Y = np.empty((n_samples, p)), np.empty((n_samples, M))
    for g in range(G):
        rows = np.flatnonzero(components == g)
        X[rows] = x = model.means_[g] + draw_deviations(g, len(rows))
        if M > 0:
            noise = draw_gaussian(model.noise_covariances_[g], len(rows), rng)
            Y[rows] = model.intercept_[g] + x @ model.coef_[g].T + noise
    return Sample(X, Y, components)
