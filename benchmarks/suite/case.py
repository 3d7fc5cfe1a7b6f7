"""What a call needs before it can be timed."""

from functools import cached_property

import numpy as np
from sklearn.metrics import adjusted_rand_score

from .workloads import LAYOUTS


class Case:
    """A workload in one layout. `case[name]` is an estimator, fitted when first asked for."""

    def __init__(self, data, layout="row-major"):
        self.data, self._arrange = data, LAYOUTS[layout]
        self.X, self.Y = self._arrange(data.X), self._arrange(data.Y)
        self._fitted = {}

    @cached_property
    def joint(self):
        """The columns of X and Y together, for GaussianMixture."""
        return self._arrange(np.hstack([self.data.X, self.data.Y]))

    def inputs(self, name):
        if name == "GaussianMixture":
            return (self.joint,)
        return (
            (self.X,) if name.endswith(("FactorAnalysis", "DisjointMixture")) else (self.X, self.Y)
        )

    def fitting(self, name):
        """A call that makes the default fit, and keeps it so that no slow fit is made twice."""
        estimator, inputs = self.data.estimator(name), self.inputs(name)
        return lambda: self._fitted.update({name: estimator.fit(*inputs)})

    def __getitem__(self, name):
        if name not in self._fitted:
            self.fitting(name)()
        return self._fitted[name]

    def adjusted_rand_index(self, name):
        model = self[name]
        found = model.predict(self.joint) if name == "GaussianMixture" else model.labels_
        return adjusted_rand_score(self.data.labels, found)
