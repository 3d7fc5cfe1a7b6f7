"""Iterations on a memory map and on a Dask cluster, beside those in memory. Linux only."""

import argparse
import pickle
import tempfile
import threading
import time
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import tables
from distributed import Client, LocalCluster, wait
from suite import measure, ratios, workloads

CHUNK = 500_000


def rows_of(truth, k):
    """The k-th chunk of rows from one model of the `tall` shape."""
    return workloads.Workload(*truth.sample(CHUNK, random_state=k), 5, 5)


def iteration_time(X, Y, start, data):
    model = data.ours(tol=0)
    return measure.iteration_time(
        lambda k: model.set_params(max_iter=k).fit(X, Y, start=start), budget=6
    )


def allocated():
    """Resident bytes that belong to no file."""
    return measure.memory("RssAnon")


def time_and_peak(call):
    before, peak, began = allocated(), 0, time.perf_counter()
    (thread := threading.Thread(target=call)).start()
    while thread.is_alive():
        peak = max(peak, allocated())
        thread.join(0.01)
    return time.perf_counter() - began, peak - before


def memory_map(truth, data, n_chunks):
    with tempfile.TemporaryDirectory() as folder:
        n = n_chunks * CHUNK
        X, Y = (np.memmap(Path(folder, str(k)), float, "w+", shape=(n, k)) for k in (50, 3))
        start = np.empty(n, np.intp)
        for k in range(n_chunks):
            chunk, rows = rows_of(truth, k), slice(k * CHUNK, (k + 1) * CHUNK)
            X[rows], Y[rows], start[rows] = chunk.X, chunk.Y, workloads.rough_start(chunk)
        X.flush(), Y.flush()
        seconds, peak = time_and_peak(lambda: data.ours().fit(X, Y))
        print(f"\nA whole fit from the map: {seconds:.1f} s, and {peak / 1e6:.0f} MB allocated")
        ours = iteration_time(X, Y, start, data)
    in_memory = n_chunks * ratios.our_iteration_time(data)
    return f"Memory map, {n:,} rows", ours, in_memory


def cluster(truth, data, n_chunks):
    def columns(k):
        chunk = rows_of(truth, k)
        return chunk.X, chunk.Y, workloads.rough_start(chunk)

    arrays = [np.concatenate(parts) for parts in zip(*map(columns, range(n_chunks)), strict=True)]
    in_memory = iteration_time(*arrays, data)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(**options) as local, Client(local) as client:
        # Left to itself, Dask may put six chunks on one worker and four on the other.
        workers = list(client.nthreads())
        futures = [client.submit(columns, k, workers=workers[k % 2]) for k in range(n_chunks)]
        wait(futures)
        chunks = list(map(dask.delayed, futures))
        lazy = dask.persist(
            *(
                da.concatenate(
                    [da.from_delayed(c[i], (CHUNK, *a.shape[1:]), a.dtype) for c in chunks]
                )
                for i, a in enumerate(arrays)
            )
        )
        wait(lazy)
        ours = iteration_time(*lazy, data)
    return f"Dask, {n_chunks * CHUNK:,} rows", ours, in_memory


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["map", "dask"])
    only = parser.parse_args().only
    data = workloads.draw("tall")
    truth = data.ours().fit(data.X, data.Y, start=data.labels)
    print(f"Parameters: {len(pickle.dumps((truth._fit.model, truth._fit.parameters))):,} bytes")
    cases = {"map": (memory_map, 40), "dask": (cluster, 10)}
    results = [run(truth, data, n) for name, (run, n) in cases.items() if only in (None, name)]
    tables.print_header("Rows of the `tall` shape", "Iteration", "In memory", "Ratio")
    for name, ours, in_memory in results:
        tables.print_row(name, f"{ours:.3f} s", f"{in_memory:.3f} s", f"{ours / in_memory:.2f}")
