"""Parameters that name columns."""

from numbers import Integral
from typing import Any

import numpy as np

from ensemblekit.contracts import DataError, Features
from ensemblekit.data.source import Source


def position_of(column: Any, table: Source | Features, parameter: str) -> int:
    """Where the column is that a parameter names, or numbers."""
    if table.names and column in table.names:
        return table.names.index(column)
    if isinstance(column, Integral) and -table.n_columns <= int(column) < table.n_columns:
        return int(column) % table.n_columns
    raise DataError(f"{parameter} names the column {column!r}, which X doesn't have.")


def declared_columns(categorical: Any, source: Source) -> set[int]:
    if categorical is None or (isinstance(categorical, str) and categorical == "from_dtype"):
        return set()
    listed = [categorical] if np.ndim(categorical) == 0 and not isinstance(categorical, set) else list(categorical)
    if listed and all(isinstance(item, bool | np.bool_) for item in listed):
        if len(listed) != source.n_columns:
            raise DataError(f"categorical_features has {len(listed)} booleans for {source.n_columns} columns.")
        return set(np.flatnonzero(listed).tolist())
    return {position_of(column, source, "categorical_features") for column in listed}
