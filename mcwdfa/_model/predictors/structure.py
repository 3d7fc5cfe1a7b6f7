"""The predictors' density, N(x; μ_g, C_g), under some structure of the covariances."""

from abc import abstractmethod

import numpy as np

from ..._data.columns import Columns
from ..._support.records import Floats
from ..part import Part, Record


class Structure(Part[Record]):
    """A family of covariances C_g."""

    name = "predictors"

    floors: Floats  # (p,) the least variances

    @property
    def columns(self) -> range:
        return range(len(self.floors))

    @property
    def shares_parameters(self) -> bool:
        """Whether the components have any parameter in common."""
        return False

    @abstractmethod
    def draw(
        self, columns: Columns, record: Record, component: int, size: int, rng: np.random.Generator
    ) -> Floats:
        """Return x − μ for rows of one component, in the user's units."""
