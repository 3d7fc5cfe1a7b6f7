"""Print how near one pass over the data comes to the machine's limits, as a Markdown table.

With d = p + M, a pass reads 8 n d bytes. A multiplication or an addition counts as one operation.

    moments      n d (d + 1)    one triangle of Z'Z, as dsyrk counts it
    membership   n G (8 p + 3 Q + 2 p M + M (M + 1) + 2 M)

In each component a predictor is scaled and shifted, added to its block's score, has that score
taken off, and is squared and summed: 8 p. The scores' own squares take 3 Q. The whitened residuals
take 2 p M for the slopes and M (M + 1) for a triangle, and their squares 2 M. Standardising,
centring, transposing, padding, exponentials and the output take time but earn no credit.

The last column is the larger of the two shares, since either limit alone bounds the pass.
"""

import argparse

import joblib
import numpy as np
import tables
from suite import workloads
from suite.measure import best_time
from threadpoolctl import ThreadpoolController, threadpool_limits

import mcwdfa


def dgemm_rate(size):
    """Operations a second in a product of square matrices."""
    A, B, out = np.random.default_rng(0).random((3, size, size))
    return 2 * size**3 / best_time(lambda: np.matmul(A, B, out=out))


def read_time(array):
    """The fastest of BLAS's three ways to stream an array, so that no slow one sets the limit."""
    flat, (down, across) = array.ravel(), map(np.ones, array.shape)
    reads = lambda: flat @ flat, lambda: array @ across, lambda: down @ array
    return min(best_time(read, budget=0.5) for read in reads)


def moments_time(model, data):
    # No public call makes this pass alone. A tracker that remembered would skip every row.
    with model._reading(data.X, data.Y) as source:
        tracker = source.tracker(1, remember=False)
        return best_time(lambda: tracker.assign(None))


def passes(data, n_threads):
    """Each pass's operations and seconds."""
    (n, p), M, G, Q = data.X.shape, data.Y.shape[1], data.G, data.Q
    model = data.ours(n_threads=n_threads).fit(data.X, data.Y, start=data.labels)
    return {
        "Moments": (n * (p + M) * (p + M + 1), moments_time(model, data)),
        "Membership": (
            n * G * (8 * p + 3 * Q + 2 * p * M + M * (M + 1) + 2 * M),
            best_time(lambda: model.responsibilities(data.X, data.Y)),
        ),
    }


def print_workload(name, n_threads, peak):
    data = workloads.draw(name)
    size, read = data.X.nbytes + data.Y.nbytes, read_time(data.X) + read_time(data.Y)
    for kind, (operations, seconds) in passes(data, n_threads).items():
        shares = operations / seconds / peak, read / seconds
        tables.print_row(
            f"`{name}`",
            kind,
            tables.duration(seconds),
            f"{operations / seconds / 1e9:.1f} of {peak / 1e9:.1f} ({shares[0]:.0%})",
            f"{size / seconds / 1e9:.1f} of {size / read / 1e9:.1f} ({shares[1]:.0%})",
            f"{max(shares):.0%}",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", default=["mid", "tall", "wide"])
    parser.add_argument("--threads", type=int, default=joblib.cpu_count(), help="for both sides")
    arguments = parser.parse_args()
    mcwdfa.show_config()
    with threadpool_limits(arguments.threads, "blas"):
        print(f"Threads on each side: {arguments.threads}. BLAS:")
        # A BLAS that is tuned for another processor would flatter us.
        for pool in ThreadpoolController().select(user_api="blas").info():
            print("   ", *map(pool.get, ("prefix", "version", "architecture", "num_threads")))
        peak = max(map(dgemm_rate, (512, 1024, 2048)))
        tables.print_header(
            "Workload", "Pass", "Time", "GFLOP/s, of dgemm's", "GB/s, of a read's", "Of the limit"
        )
        for name in arguments.names:
            print_workload(name, arguments.threads, peak)
