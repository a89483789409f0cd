"""Telling Dask collections from other data, without importing Dask."""

from typing import Any

from ensemblekit.contracts import DataError


def is_dask(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def refuse_dask(data: Any, name: str) -> None:
    """NumPy would quietly bring all of it into this process."""
    if is_dask(data):
        raise DataError(
            f"{name} is a Dask collection, which only fit and the predict methods take. Call compute() on it."
        )
