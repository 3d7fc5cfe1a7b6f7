"""The README's chart of whole fits."""

import matplotlib.pyplot as plt
import tables
from matplotlib.patches import Patch
from suite.workloads import SHAPES

COLOURS = {
    "mcwdfa": "#0072B2",
    "GaussianMixture": "#E69F00",
    "mclust": "#009E73",
    "flexmix": "#999",
}


def draw(fits, path):
    """`fits[workload][library]` is seconds and adjusted Rand index, or why there are none."""
    times = [fit[0] for row in fits.values() for fit in row.values() if not isinstance(fit, str)]
    left, right = min(times) / 3, max(times) * 15  # with room for the longest bar's label
    height = 0.8 + sum(0.21 * (len(row) + 1) for row in fits.values())
    figure, ax = plt.subplots(figsize=(8, height), layout="constrained")
    for k, row in enumerate(fits.values()):
        step = 1 / (len(row) + 1)
        for place, (library, fit) in enumerate(row.items(), 1):
            if isinstance(fit, str):
                end, label = left, f"{library}: {fit}"
            else:
                end, label = fit[0], f"{tables.duration(fit[0])}, ARI {tables.index(fit[1])}"
            y = k - 0.5 + place * step
            bar = ax.barh(y, end - left, 0.85 * step, left, color=COLOURS[library])
            ax.bar_label(bar, [label], padding=4, fontsize=9)
    ax.set_yticks(range(len(fits)), ["{:,} rows\n{:,} predictors".format(*SHAPES[k]) for k in fits])
    ax.set(xscale="log", xlim=(left, right), ylim=(len(fits) - 0.5, -0.5))
    ax.set_xlabel("Time of a whole fit, on a log scale. ARI is 1 if the true clusters are found.")
    ax.xaxis.set_major_formatter(lambda seconds, _: tables.duration(seconds))
    ax.minorticks_off()
    ax.tick_params(axis="y", length=0)
    ax.spines[["top", "right"]].set_visible(False)
    keys = [Patch(color=COLOURS[library], label=library) for library in row]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    with plt.rc_context({"svg.fonttype": "none"}):  # text as text keeps the file small
        figure.savefig(path, facecolor="white")
