"""Rows in Dask arrays and DataFrames, on whichever scheduler is active."""
