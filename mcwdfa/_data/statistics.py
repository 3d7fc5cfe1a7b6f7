"""What a pass over the data returns."""

from dataclasses import dataclass

import numpy as np

from .._support.records import Floats, PerComponent


@dataclass(slots=True)
class Statistics(PerComponent):
    """All that the parameter updates need to know of the data, in standardised units.

    The counts say how much evidence each component has. The moments are already averages, so no
    update needs to know what they were divided by.
    """

    counts: Floats  # (G,) rows, by weight and responsibility
    means: Floats  # (G, d)
    covariances: Floats  # (G, d, d)

    @property
    def proportions(self) -> Floats:
        """Each component's share of the rows."""
        return self.counts / (sum(self.counts.tolist()) or 1)

    def extrapolated(self, earlier: "Statistics", momentum: float) -> "Statistics":
        """Return these statistics, carried on by a share of their change since the earlier ones."""
        counts = self.counts + momentum * (self.counts - earlier.counts)
        return Statistics(
            np.maximum(counts, self.counts / 2),
            self.means + momentum * (self.means - earlier.means),
            self.covariances + momentum * (self.covariances - earlier.covariances),
        )

    def within(self) -> "Statistics":
        """Return those of all the rows, each about the mean of its own component."""
        total = self.counts.sum(keepdims=True)
        shares, shape = self.counts / total, self.covariances.shape
        covariance = (shares @ self.covariances.reshape(len(shares), -1)).reshape(1, *shape[1:])
        return Statistics(total, (shares @ self.means)[None], covariance)

    def pooled(self) -> "Statistics":
        """Return those of all the components together, as one component."""
        pooled = self.within()
        offsets = self.means - pooled.means
        pooled.covariances += (offsets.T * (self.counts / pooled.counts)) @ offsets
        return pooled
