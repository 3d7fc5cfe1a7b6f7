"""Figures, colours and labels that the plots share."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import AxesImage
from matplotlib.textpath import text_to_path
from matplotlib.typing import ColorType
from numpy.typing import ArrayLike

from .._support.records import Floats

# Users' names may hold dollar signs and backslashes, which are not markup.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

# Paul Tol's "muted" scheme. No longer list stays distinct to colour-blind readers, so markers
# cycle beside it: the lengths are coprime, which gives 90 different pairs.
_COLOURS = (
    "#332288",
    "#CC6677",
    "#44AA99",
    "#DDCC77",
    "#88CCEE",
    "#882255",
    "#117733",
    "#999933",
    "#AA4499",
)
_MARKERS = "os^DvPX<>p"
NEGATIVE, POSITIVE = "#4393C3", "#D6604D"

_MOST_NAMES = 200  # beyond this, a figure with a line for each name is too tall to use
SMALLEST_FONT = 4.5


def colour(index: int) -> str:
    """Return the colour of a cluster, factor or line."""
    return _COLOURS[index % len(_COLOURS)]


def marker(index: int) -> str:
    """Return the marker that goes with `colour`."""
    return _MARKERS[index % len(_MARKERS)]


def ink(background: ColorType) -> str:
    """Return a text colour that can be read on the background."""
    red, green, blue = to_rgb(background)
    return "black" if 0.299 * red + 0.587 * green + 0.114 * blue > 0.5 else "white"


def one_axes(ax: Axes | None, size: tuple[float, float] = (7, 4.5)) -> Axes:
    """Return the given axes, or those of a new figure."""
    return plt.subplots(figsize=size, layout="constrained")[1] if ax is None else ax


def panels(
    count: int, ax: Axes | None, size: tuple[float, float], chooser: str = "component"
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its panels, each `size` inches. `chooser` is what picks one panel."""
    if ax is not None:
        if count > 1:
            raise ValueError(f"ax holds one panel, but there are {count}: pass {chooser}= too.")
        return ax.figure.figure, [ax]  # the second step leaves a subfigure
    n_rows = ceil(count / (4 if count <= 16 else 5))
    n_columns = ceil(count / n_rows)
    figure = plt.figure(figsize=(size[0] * n_columns + 0.8, size[1] * n_rows), layout="constrained")
    return figure, [figure.add_subplot(n_rows, n_columns, i + 1) for i in range(count)]


def list_height(count: int) -> float:
    """Return the inches that a panel needs to list so many predictors."""
    return 7 if count > _MOST_NAMES else 1.6 + min(0.2 * count, 2.5 + 0.1 * count)


def name_width(names: Sequence[str]) -> float:
    """Return the inches that the longest name needs."""
    longest, font = max(names, key=len).replace("\n", " "), FontProperties(size=9)
    return text_to_path.get_text_width_height_descent(longest, font, ismath=False)[0] / 72


def name_rows(ax: Axes, names: Sequence[str], crowded: bool = False) -> None:
    """Name the rows 0, 1, … from the top, unless it is crowded or the names would be too small."""
    ax.set_ylim(len(names) - 0.5, -0.5)
    size = min(9, 72 * ax.bbox.height / ax.figure.dpi / len(names) * 0.9)
    if crowded or size < SMALLEST_FONT:
        ax.set_yticks([])
        ax.set_ylabel(f"{len(names)} predictors")
    else:
        ax.set_yticks(range(len(names)), names, fontsize=size, **LITERAL)
        ax.tick_params(axis="y", length=0)


def boxes(
    ax: Axes, left: ArrayLike, right: ArrayLike, top: ArrayLike, bottom: ArrayLike, **style: Any
) -> None:
    """Draw rectangles as one artist. A patch for each takes seconds when there are thousands."""
    corners = np.broadcast_arrays(left, top, right, top, right, bottom, left, bottom)
    ax.add_collection(PolyCollection(list(np.stack(corners, -1).reshape(-1, 4, 2)), **style))


def heatmap(ax: Axes, values: Floats, limit: float = 1) -> AxesImage:
    """Draw signed values, with grey for those that are undefined."""
    ax.grid(False)
    return ax.imshow(
        values,
        cmap=plt.get_cmap("RdBu_r").with_extremes(bad="0.7"),
        vmin=-limit,
        vmax=limit,
        origin="upper",
        aspect="auto",  # a fixed aspect makes the layout cut off long names
        interpolation="nearest",
    )


def colour_bar(image: AxesImage, axes: list[Axes], label: str) -> None:
    """Add one key for all the panels."""
    figure = axes[0].figure
    inches = (axes[0].bbox.y1 - axes[-1].bbox.y0) / figure.dpi
    figure.colorbar(image, ax=axes, label=label, shrink=min(1, 3 / inches), pad=0.02)


def legend(ax: Axes, outside: bool) -> None:
    """Add a legend. Only a figure of our own is sure to have room for it outside the axes."""
    n_columns = ceil(len(ax.get_legend_handles_labels()[0]) / 20)
    place: dict[str, Any] = {"loc": "best"}
    if outside:
        place = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False}
    ax.legend(ncols=n_columns, fontsize="small", **place)
