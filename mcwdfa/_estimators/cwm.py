"""The cluster-weighted model with an unrestricted covariance."""

import numpy as np

from .._data.columns import Columns
from .._fitting.fit import Fit
from .._model.model import Model
from .._model.predictors.full import Full
from .._results.sampling import draw_gaussian
from .._support.records import Floats
from .cluster_weighted import ClusterWeightedModel
from .docstrings import fill_in


@fill_in
class CWM(ClusterWeightedModel):
    """The linear Gaussian cluster-weighted model.

    Finds G groups of rows. Within each, the p predictors have an unrestricted covariance, and the
    M responses are regressed on them. `alpha` shrinks that covariance toward its diagonal too.

    Parameters
    ----------
    {n_components}
    {fitting}

    Attributes
    ----------
    {attributes}
    """

    def _build_model(self, columns: Columns) -> Model:
        structure = Full(columns.floors[: columns.n_predictors])
        return Model(self.n_components, structure, columns.noise_floors)

    def _publish_covariances(self, fit: Fit) -> None:
        columns, matrices = fit.columns, fit.parameters.covariance.matrices
        self.covariances_ = columns.unstandardise(columns.unstandardise(matrices).mT)

    def _draw_deviations(self, component: int, size: int, rng: np.random.Generator) -> Floats:
        return draw_gaussian(self.covariances_[component], size, rng)
