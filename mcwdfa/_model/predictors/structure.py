"""The predictors' density, N(x; μ_g, C_g), under some structure of the covariances."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from ..._data.columns import Columns
from ..._support.records import Floats
from ..part import Part, Record

# Given a component and a number of rows, returns their x − μ in the user's units.
Sampler = Callable[[int, int], Floats]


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
    def sampler(self, columns: Columns, record: Record, rng: np.random.Generator) -> Sampler:
        """Return a way to draw the predictors."""
