"""Fit to a folder of Parquet files on a Dask cluster. Needs the `dask` extra."""

import tempfile

import dask.dataframe as dd
import pandas as pd
from distributed import Client, LocalCluster

from mcwdfa import MCWDFA
from mcwdfa.datasets import make_mcwdfa


def write_parquet(folder):
    X, Y, _ = make_mcwdfa(200_000, 20, 2, random_state=0)
    table = pd.DataFrame(X).add_prefix("x").join(pd.DataFrame(Y).add_prefix("y"))
    dd.from_pandas(table, npartitions=4).to_parquet(folder)


if __name__ == "__main__":
    # For a real cluster, replace this line with: cluster = "tcp://scheduler:8786"
    cluster = LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None)

    with Client(cluster), tempfile.TemporaryDirectory() as folder:
        write_parquet(folder)
        table = dd.read_parquet(folder).persist()  # or else every pass reads the files again
        X, Y = table[[f"x{j}" for j in range(20)]], table[["y0", "y1"]]

        model = MCWDFA(n_components=3, n_factors=3, random_state=0).fit(X, Y)

        print(f"Weights: {model.weights_.round(3)}")
        print(f"R²: {model.score(X, Y):.3f}")
        predictions = model.predict(X)  # a lazy Dask array
        print(f"Mean predictions: {predictions.mean(axis=0).compute().round(3)}")
