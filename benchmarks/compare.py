"""Print our times beside those of GaussianMixture, mclust and flexmix, as Markdown tables."""

import argparse
from pathlib import Path

import chart
import r_peers
import tables
from suite import ratios, workloads
from suite.case import Case

import mcwdfa


def measure(name, r_packages, limit):
    """Each library's whole fit, then pairs of times for an iteration and for membership."""
    data = workloads.draw(name)
    case = Case(data)
    ours, peer = ratios.call_times("MCWDFA.fit", case)
    steps = [
        (ratios.our_iteration_time(data), ratios.peer_iteration_time(data)),
        ratios.call_times("MCWDFA.responsibilities", case),
    ]
    fits = {
        "mcwdfa": (ours, case.adjusted_rand_index("MCWDFA")),
        "GaussianMixture": (peer, case.adjusted_rand_index("GaussianMixture")),
        **{package: r_peers.fit(package, data, limit) for package in r_packages},
    }
    return fits, steps


def fit_cell(fit, ours):
    if isinstance(fit, str):
        return fit
    ratio = "" if fit is ours else f" ({fit[0] / ours[0]:,.1f}×)"
    return f"{tables.duration(fit[0])}{ratio}, ARI {tables.index(fit[1])}"


def step_cell(ours, peer):
    return f"{tables.duration(ours)} / {tables.duration(peer)} ({peer / ours:.1f}×)"


def print_other_ratios():
    tables.print_header("Compared", "Workload", "Ratio", "Its inverse")
    for comparison, (ratio, names) in ratios.OTHERS.items():
        for name in names:
            value = ratio(name)
            tables.print_row(comparison, f"`{name}`", f"{value:.3g}", f"{1 / value:.3g}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", default=workloads.TIMED, help=f"of {', '.join(workloads.SHAPES)}"
    )
    parser.add_argument("--more", action="store_true", help="time the other calls and inputs too")
    parser.add_argument("--no-r", action="store_true", help="leave out mclust and flexmix")
    parser.add_argument("--limit", type=float, default=120, help="seconds for each fit in R")
    parser.add_argument("--chart", type=Path, help="draw the whole fits in this SVG or PNG file")
    arguments = parser.parse_args()
    mcwdfa.show_config()
    r_packages = [] if arguments.no_r else r_peers.installed()
    print(r_peers.describe(r_packages) if r_packages else "without mclust and flexmix")

    print("\nWhole fits: the time, its multiple of ours, and the adjusted Rand index.")
    tables.print_header("Workload", "mcwdfa", "GaussianMixture", *r_packages)
    fits, steps = {}, {}
    for name in arguments.names:
        fits[name], steps[name] = measure(name, r_packages, arguments.limit)
        cells = [fit_cell(fit, fits[name]["mcwdfa"]) for fit in fits[name].values()]
        tables.print_row(f"`{name}`", *cells)

    print("\nEach cell is mcwdfa / GaussianMixture.")
    tables.print_header("Workload", "Iteration", "Membership")
    for name, pairs in steps.items():
        tables.print_row(f"`{name}`", *(step_cell(*pair) for pair in pairs))
    if arguments.chart:
        chart.draw(fits, arguments.chart)
    if arguments.more:
        print_other_ratios()
