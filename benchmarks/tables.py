"""What the studies share: running cases in parallel, and printing Markdown."""

import warnings

from joblib import Parallel, delayed


def run(task, cases):
    """Each case's result. Fits that warn are counted like any other."""
    return Parallel(n_jobs=-1)(delayed(_quietly)(task, case) for case in cases)


def _quietly(task, case):
    with warnings.catch_warnings(action="ignore"):
        return task(*case)


def print_header(*names):
    print()
    print_row(*names)
    print("|" + "---|" * len(names))


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def duration(seconds):
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def index(value):
    """An adjusted Rand index, without the sign of one that rounds to zero."""
    return f"{value:z.2f}"
