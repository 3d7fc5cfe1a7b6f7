"""Print our times beside those of scikit-learn's GaussianMixture, as a Markdown table."""

import argparse

import numpy as np
import workloads
from sklearn.metrics import adjusted_rand_score

import mcwdfa


def cell(ours, peer):
    unit, factor = ("s", 1) if peer >= 1 else ("ms", 1e3)
    return f"{ours * factor:.3g} / {peer * factor:.3g} {unit} ({peer / ours:.1f}×)"


def row(name):
    data = workloads.draw(name)
    ours, peer = data.ours(), data.peer()
    times = [
        workloads.iteration_times(data),
        workloads.fit_times(data, ours, peer),
        workloads.membership_times(data, ours, peer),
    ]
    found = ours.labels_, peer.predict(np.hstack([data.X, data.Y]))
    quality = " / ".join(f"{adjusted_rand_score(data.labels, labels):.2f}" for labels in found)
    return f"| `{name}` | {' | '.join(cell(*pair) for pair in times)} | {quality} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", default=workloads.TIMED, help=f"of {', '.join(workloads.SHAPES)}"
    )
    names = parser.parse_args().names
    mcwdfa.show_config()
    print("\nEach cell is mcwdfa / GaussianMixture.\n")
    print("| Workload | Iteration | Whole fit | Membership | Adjusted Rand index |")
    print("|---|---|---|---|---|")
    for name in names:
        print(row(name), flush=True)
