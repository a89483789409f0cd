"""Choosing the reader for X, whatever holds it: an array, a sparse matrix, a dataframe, or records."""

from collections.abc import Mapping
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series, is_pyarrow_table
from scipy.sparse import issparse

from ensemblekit.contracts import DataError
from ensemblekit.data.arrays import ArraySource, SparseSource
from ensemblekit.data.frames import FrameSource, PandasSource
from ensemblekit.data.lazy import refuse_dask
from ensemblekit.data.raw import NUMBER_TYPES
from ensemblekit.data.records import RecordSource, RowSource
from ensemblekit.data.source import Source, refuse_repeated_names

PLAIN_TYPES = NUMBER_TYPES | {str, type(None)}


def read_table(X: Any) -> Source:
    if isinstance(X, np.ndarray):
        return RecordSource.from_mapping({name: X[name] for name in X.dtype.names}) if X.dtype.names else ArraySource(X)
    if type(X) is dict or (isinstance(X, Mapping) and not issparse(X)):
        return RowSource(X) if _is_one_record(X) else RecordSource.from_mapping(X)
    if is_pandas_dataframe(X):
        return PandasSource(X)
    if issparse(X):
        return SparseSource(X)
    if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
        return RowSource(X[0]) if len(X) == 1 and _is_one_record(X[0]) else RecordSource.from_rows(X)
    if isinstance(X, list | tuple) and X and hasattr(X[0], "_asdict"):
        return RecordSource.from_rows([row._asdict() for row in X])
    if is_pandas_series(X) and X.index.inferred_type == "string":  # one row, as from DataFrame.iloc
        return RecordSource.from_rows([X.to_dict()])
    if is_pyarrow_table(X):
        refuse_repeated_names(X.column_names)
    refuse_dask(X, "X")
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise DataError("X is a lazy frame. Collect it first.")
    return FrameSource(frame) if isinstance(frame, nw.DataFrame) else ArraySource(X)


def _is_one_record(X: Mapping[Any, Any]) -> bool:
    return bool(X) and PLAIN_TYPES.issuperset(map(type, X.values()))
