"""The cluster-weighted model with an unrestricted covariance."""

from .._data.columns import Columns
from .._model.model import Model
from .._model.predictors.full import Full
from .._model.responses.responses import Responses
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
    {alpha}
    {fitting}

    Attributes
    ----------
    {attributes}
    {regression_attributes}
    """

    def _build_model(self, columns: Columns) -> Model:
        structure = Full(columns.predictor_floors)
        return Model(self.n_components, (structure, Responses.for_columns(columns)))
