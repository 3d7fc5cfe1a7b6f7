"""Print our times beside those of scikit-learn's GaussianMixture, as a Markdown table."""

import argparse

import numpy as np
import tables
from sklearn.metrics import adjusted_rand_score
from suite import workloads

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
    return f"`{name}`", *(cell(*pair) for pair in times), quality


def other_ratios():
    """Yield what each ratio compares, and its values."""
    large = [workloads.draw(name) for name in ("mid", "tall")]
    plain, peer = np.transpose([workloads.iteration_times(data) for data in large])
    for name, make in workloads.VARIANTS.items():
        ours = np.array([workloads.our_iteration_time(data, make(data)) for data in large])
        if name == "correlated":
            yield "Iteration on `mid` and `tall`: correlated factors / independent", ours / plain
        else:
            yield f"Iteration on `mid` and `tall`: `GaussianMixture` / `{name}`", peer / ours
    yield (
        "A cell of a 512-cell search on `small` / the peer's fit",
        [workloads.search_cell_against_fit()],
    )
    yield (
        "`FactorAnalysis(10)` / `DisjointFactorAnalysis(10)`, 1000 × 120",
        [workloads.factor_analysis_speedup()],
    )
    yield (
        "`predict` on one row of `small` / the peer's `predict_proba`",
        [workloads.one_row_against_peer("small")],
    )
    for kind in workloads.INPUTS:
        ratios = [
            workloads.input_against_row_major(name, kind) for name in ("small", "mid", "tall")
        ]
        yield f"Fit on `small`, `mid` and `tall`: {kind} / row-major float64", ratios
    yield "Fit on `tall`: one thread / two", [workloads.two_threads_speedup("tall")]
    yield "Fit on `tall` / on a tenth of its rows", [workloads.all_rows_against_a_tenth("tall")]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", default=workloads.TIMED, help=f"of {', '.join(workloads.SHAPES)}"
    )
    parser.add_argument("--more", action="store_true", help="time the other calls and inputs too")
    arguments = parser.parse_args()
    mcwdfa.show_config()
    print("\nEach cell is mcwdfa / GaussianMixture.")
    tables.print_header("Workload", "Iteration", "Whole fit", "Membership", "Adjusted Rand index")
    for name in arguments.names:
        tables.print_row(*row(name))
    if arguments.more:
        tables.print_header("Times compared", "Ratio")
        for comparison, values in other_ratios():
            tables.print_row(comparison, ", ".join(f"{value:.3g}" for value in values))
