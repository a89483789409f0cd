"""Fitting and predicting on Dask collections. Only `predicting` may be imported without Dask."""
