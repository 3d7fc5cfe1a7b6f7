"""Plots of fitted models. They need matplotlib.

A plot on one axes takes ``ax=`` and returns it. A plot with a panel for each cluster or response
returns its figure; ``component=`` or ``response=`` picks one panel, which ``ax=`` can place. A
fitted `ModelSearch` stands for its ``best_estimator_``. Nothing is shown or saved.
"""

from ._blocks import correlations, regrouping
from ._factors import factor_effects, loadings
from ._heatmap import heatmap
from ._objectives import convergence, criterion
from ._rows import clusters, predictions

__all__ = [
    "clusters",
    "convergence",
    "correlations",
    "criterion",
    "factor_effects",
    "heatmap",
    "loadings",
    "predictions",
    "regrouping",
]
