"""Reading X, whatever holds it: an array, a sparse matrix, a dataframe, or records."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_into_series, is_pandas_dataframe, is_pandas_series, is_pyarrow_table
from scipy.sparse import csr_array, issparse

from ensemblekit.contracts import Array, DataError
from ensemblekit.data.frames import FrameSource, PandasSource, read_pandas_series, read_series
from ensemblekit.data.lazy import refuse_dask
from ensemblekit.data.raw import NUMBER_TYPES, Numbers, Raw, may_be_rounded, read_array, read_objects
from ensemblekit.data.source import Source, as_floats, refuse_repeated_names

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


class ArraySource(Source):
    def __init__(self, X: Any) -> None:
        self.values = values = X if type(X) is np.ndarray else _as_array(X)
        self.n_rows, self.n_columns = _checked_shape(values.shape)
        self.matrix = as_floats(values) if values.dtype.kind in "fiub" else None

    def column(self, index: int) -> Raw:
        return read_array(self.values[:, index], index)

    def first_row(self) -> Sequence[Any] | None:
        return self.values[0].tolist() if self.values.dtype.kind in "fiubUO" else None


class SparseSource(Source):
    def __init__(self, X: Any) -> None:
        self.n_rows, self.n_columns = _checked_shape(X.shape)
        self.matrix = as_floats(csr_array(X, copy=True))
        self.matrix.sum_duplicates()

    def column(self, index: int) -> Raw:
        return Numbers(self.matrix[:, [index]].toarray()[:, 0])


def _checked_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    if len(shape) != 2:
        raise DataError(
            f"X must have rows and columns, but its shape is {shape}. Reshape your data with "
            "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
        )
    return shape


def _as_array(X: Any) -> Array:
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.nan if X.dtype.kind in "fiub" else None, X.data)  # type: ignore[arg-type]
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise DataError("The rows of X must all have the same length.") from error
    # NumPy would turn the numbers of a mixed list into text, or round its large integers.
    is_altered = array.dtype.kind in "US" or (
        array.dtype == float and isinstance(X, list | tuple) and may_be_rounded(array)
    )
    return np.array(X, object) if is_altered and not isinstance(X, np.ndarray) else array


class RecordSource(Source):
    """A record, a list of records or a dict of columns. Each column is a list, an array or a series."""

    def __init__(self, columns: Mapping[Any, Any]) -> None:
        self.names, self.columns = tuple(columns), list(columns.values())
        self.n_rows, self.n_columns = len(self.columns[0]) if columns else 0, len(columns)
        for name, values in columns.items():
            if len(values) != self.n_rows:
                raise DataError(
                    f"Column {name!r} has {len(values)} values, and column {self.names[0]!r} has {self.n_rows}."
                )

    @classmethod
    def from_mapping(cls, X: Mapping[Any, Any]) -> "RecordSource":
        def as_column(value: Any) -> Any:
            if (type(value) is np.ndarray and value.ndim == 1) or is_into_series(value):
                return value
            if isinstance(value, Mapping):  # as from DataFrame.to_dict()
                return list(value.values())
            if hasattr(value, "to_pylist"):
                return list(value.to_pylist())
            return list(value) if hasattr(value, "__len__") and not isinstance(value, str | bytes) else [value]

        return cls({name: as_column(value) for name, value in X.items()})

    @classmethod
    def from_rows(cls, rows: Any) -> "RecordSource":
        names = dict.fromkeys(name for row in rows for name in row)
        return cls({name: [row.get(name) for row in rows] for name in names})

    def first_row(self) -> Sequence[Any] | None:
        return [values[0] for values in self.columns] if all(type(own) is list for own in self.columns) else None

    def column(self, index: int) -> Raw:
        values, name = self.columns[index], self.name(index)
        if isinstance(values, list):
            return read_objects(values, name)
        if isinstance(values, np.ndarray):
            return read_array(values, name)
        if is_pandas_series(values):
            return read_pandas_series(values, name)
        return read_series(nw.from_native(values, series_only=True), name)

    def frame(self, backend: str) -> "nw.DataFrame[Any] | None":
        if not backend:
            return None
        lists = (
            nw.from_native(own, series_only=True).to_list() if is_into_series(own) else own for own in self.columns
        )
        return nw.from_dict(dict(zip(self.names or (), lists, strict=True)), backend=backend)  # type: ignore[arg-type]


class RowSource(Source):
    """One record of plain values, which seldom has to be read as columns."""

    n_rows = 1

    def __init__(self, record: Mapping[Any, Any]) -> None:
        self.record, self.names, self.n_columns = record, tuple(record), len(record)

    def first_row(self) -> Sequence[Any]:
        return list(self.record.values())

    def column(self, index: int) -> Raw:
        return read_objects([self.record[self.name(index)]], self.name(index))

    def frame(self, backend: str) -> "nw.DataFrame[Any] | None":
        return RecordSource.from_rows([self.record]).frame(backend)
