"""Time every public call beside its peer, on data that nothing was tuned for, as Markdown.

Ratios are our time over the peer's, so that above 1 we are slower.
"""

import argparse
import contextlib
import re
import signal
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import real_data
import tables
from suite import measure, workloads
from suite.calls import CALLS, PEERS
from suite.case import Case

import mcwdfa

# rows, predictors, responses, components, factors
SHAPES = {
    "tiny": (100, 3, 1, 2, 1),
    "one-cluster": (3_000, 40, 2, 1, 5),
    "few-rows": (150, 200, 2, 2, 4),
    "plain": (5_000, 20, 2, 4, 4),
    "many-responses": (4_000, 30, 30, 3, 5),
    "twenty-clusters": (20_000, 12, 1, 20, 3),
    "square": (1_500, 400, 4, 2, 10),
    "long": (100_000, 30, 5, 6, 6),
    "longest": (5_000_000, 3, 1, 2, 1),
    "widest": (3_000, 2_000, 2, 2, 12),
}
SEPARATIONS = {"overlapping": 0, "separated": 10}
FITS = "MCWDFA.fit", "GaussianMixture.fit"
# To keep a run short, only quick cases make the costly calls, and slow ones make only one fit.
QUICK = "tiny|one-cluster|few-rows|plain|many-responses|ais|jura"
SLOW = "longest|widest|tecator|atp1d|(long|twenty-clusters), .*"


class Timing(NamedTuple):
    case: str
    ours: float | str  # seconds, or why there are none
    peer: float | str | None

    @property
    def ratio(self):
        return self.ours / self.peer if all(isinstance(t, float) for t in self[1:]) else None

    def cells(self):
        times = [tables.duration(t) if isinstance(t, float) else t or "–" for t in self[1:]]
        return self.case, *times, f"{self.ratio:.3g}" if self.ratio else "–"

    def badness(self):
        """Our failures come first, then ratios, then the times of calls that have none."""
        if isinstance(self.ours, str):
            return 2, 0
        return (1, self.ratio) if self.ratio else (0, self.ours)


def planted(shape, layout="row-major", **options):
    return Case(workloads.plant(SHAPES[shape], seed=1, **options), layout)


def cases(folder):
    """Each case's name, and how to make it."""
    found = {shape: partial(planted, shape) for shape in SHAPES}
    for shape in ("plain", "twenty-clusters", "long"):
        for name, separation in SEPARATIONS.items():
            found[f"{shape}, {name}"] = partial(planted, shape, separation=separation)
    for layout in list(workloads.LAYOUTS)[1:]:
        found[f"plain, {layout}"] = partial(planted, "plain", layout)
    for name, (X, Y) in real_data.read(folder).items() if folder else ():
        found[name] = partial(Case, workloads.Workload(X, Y, None, 3, 2 if name == "ais" else 4))
    return found


def default_calls(label):
    names = [name for name, call in CALLS.items() if re.fullmatch(QUICK, label) or not call.costly]
    if re.fullmatch(SLOW, label):
        return [name for name in names if re.match(r"MCWDFA\.(?!fit,)", name)]
    return names


def time_out(*_):
    raise TimeoutError


def attempt(prepare, case, budget, limit):
    """A call's seconds, or in words why there are none."""
    signal.signal(signal.SIGALRM, time_out)
    signal.setitimer(signal.ITIMER_REAL, limit)
    try:
        return measure.shortest(prepare(case), budget)
    except TimeoutError:
        return f"over {limit:g} s"
    except ValueError as error:
        return f"failed: {str(error)[:60]}"
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def time_side(entries, case, limit):
    """One side's times. An estimator is fitted first, and if that fails is not tried again."""
    measure.rest()
    times = {}
    for name in sorted(entries, key=lambda name: not name.endswith(".fit")):
        fit = times.get(re.split("[.,]", name)[0] + ".fit")
        budget = 0.3 if name in FITS else 0.01
        failed = isinstance(fit, str)
        times[name] = f"fit {fit}" if failed else attempt(entries[name], case, budget, limit)
    return times


def survey(label, case, names, limit):
    """Print the whole fit, and return the timing of each call."""
    names = dict.fromkeys([FITS[0], *names])
    ours = time_side({name: CALLS[name].prepare for name in names}, case, limit)
    wanted = {CALLS[name].peer for name in names}
    peers = time_side({name: PEERS[name] for name in PEERS if name in wanted}, case, limit)
    timings = {name: Timing(label, ours[name], peers.get(CALLS[name].peer)) for name in names}

    data, whole = case.data, timings[FITS[0]]
    indices = [
        tables.index(case.adjusted_rand_index(name))
        if isinstance(seconds, float) and data.labels is not None
        else "–"
        for name, seconds in (("MCWDFA", whole.ours), ("GaussianMixture", whole.peer))
    ]
    shape = ", ".join(map(str, (*data.X.shape, data.Y.shape[1], data.G, data.Q)))
    tables.print_row(label, shape, *whole.cells()[1:], *indices)
    return timings


def print_calls(timings, n_worst):
    print("\nEach call's worst cases. Those without a ratio follow, slowest first.")
    tables.print_header("Call", "Peer", "Case", "Ours", "The peer's", "Ratio", "Median ratio")
    for name in sorted(timings, key=lambda k: max(map(Timing.badness, timings[k])), reverse=True):
        ratios = [timing.ratio for timing in timings[name] if timing.ratio]
        median = f"{np.median(ratios):.3g}" if ratios else "–"
        for timing in sorted(timings[name], key=Timing.badness, reverse=True)[:n_worst]:
            tables.print_row(name, CALLS[name].peer or "–", *timing.cells(), median)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="holds real_data.py's CSV files")
    parser.add_argument("--cases", default="", help="a regular expression for the cases' names")
    parser.add_argument("--calls", help="one for the calls' names, to make on every chosen case")
    parser.add_argument("--worst", type=int, default=1, help="cases to show for each call")
    parser.add_argument("--limit", type=float, default=30, help="seconds for each call")
    parser.add_argument("--list", action="store_true", help="name the cases and calls, and stop")
    arguments = parser.parse_args()
    chosen = {k: v for k, v in cases(arguments.folder).items() if re.search(arguments.cases, k)}
    calls = [name for name in CALLS if re.search(arguments.calls or "", name)]
    if arguments.list:
        print(*chosen, "", *calls, sep="\n")
        sys.exit()

    mcwdfa.show_config()
    warnings.simplefilter("ignore")  # fits that warn are timed like any other
    print("\nWhole fits, with each side's adjusted Rand index where the truth is known.")
    tables.print_header(
        "Case", "n, p, M, G, Q", "mcwdfa", "GaussianMixture", "Ratio", "Our ARI", "The peer's"
    )
    timings = {}
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for label, make in chosen.items():
            names = calls if arguments.calls else default_calls(label)
            for name, timing in survey(label, make(), names, arguments.limit).items():
                timings.setdefault(name, []).append(timing)
    print_calls(timings, arguments.worst)
