"""Reading X, whatever holds it: an array, a sparse matrix, a dataframe, or records."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_pandas_dataframe, is_pandas_series, is_pyarrow_table
from scipy.sparse import csr_array, issparse

from ensemblekit.contracts import Array, DataError
from ensemblekit.data.raw import Levels, Numbers, Raw, as_numbers, read_array, read_objects, without_missing


class Source:
    """A table whose columns are read on demand.

    Attributes:
        names: The columns' names, if it has any.
        matrix: All its values as floats, if it holds nothing but plain numbers.
    """

    n_rows: int
    n_columns: int
    names: tuple[Any, ...] | None = None
    matrix: Any = None

    def column(self, index: int) -> Raw:
        raise NotImplementedError

    def frame(self, backend: str) -> "nw.DataFrame[Any] | None":
        """The table as a dataframe, if its columns have names."""
        return None

    def first_row(self) -> Sequence[Any] | None:
        """Python values, where they are quicker to get than a whole column each."""
        return None

    def name(self, index: int) -> Any:
        return self.names[index] if self.names else index


def read_table(X: Any) -> Source:
    if not isinstance(X, np.ndarray):
        if isinstance(X, Mapping) and not issparse(X):
            return RecordSource.from_mapping(X)
        if isinstance(X, list | tuple) and X and isinstance(X[0], Mapping):
            return RecordSource.from_rows(X)
        if isinstance(X, list | tuple) and X and hasattr(X[0], "_asdict"):
            return RecordSource.from_rows([row._asdict() for row in X])
        if is_pandas_series(X) and X.index.inferred_type == "string":  # one row, as from DataFrame.iloc
            return RecordSource.from_rows([X.to_dict()])
        if is_pandas_dataframe(X):
            return PandasSource(X)
        if is_pyarrow_table(X):
            _refuse_repeated_names(X.column_names)
        frame = nw.from_native(X, pass_through=True)
        if isinstance(frame, nw.LazyFrame):
            raise DataError("X is a lazy frame. Collect it first.")
        if isinstance(frame, nw.DataFrame):
            return FrameSource(frame)
    elif X.dtype.names:
        return RecordSource({name: X[name].tolist() for name in X.dtype.names})
    return ArraySource(X)


def _refuse_repeated_names(names: Sequence[Any]) -> None:
    if len(set(names)) < len(names):
        raise DataError(
            f"X has more than one column named {Counter(names).most_common(1)[0][0]!r}. Rename or drop one."
        )


class ArraySource(Source):
    def __init__(self, X: Any) -> None:
        self.values = X if issparse(X) else _as_array(X)
        if self.values.ndim != 2:
            raise DataError(
                f"X must have rows and columns, but its shape is {self.values.shape}. Reshape your data with "
                "X.reshape(-1, 1) if it is one column, or X.reshape(1, -1) if it is one row."
            )
        self.n_rows, self.n_columns = self.values.shape
        if issparse(X):
            self.matrix = _as_floats(csr_array(X, copy=True))
            self.matrix.sum_duplicates()
        elif self.values.dtype.kind in "fiub":
            self.matrix = _as_floats(self.values)

    def column(self, index: int) -> Raw:
        if issparse(self.values):
            return Numbers(self.matrix[:, [index]].toarray()[:, 0])
        return read_array(self.values[:, index], index)


def _as_array(X: Any) -> Array:
    if isinstance(X, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(X), np.nan if X.dtype.kind in "fiub" else None, X.data)  # type: ignore[arg-type]
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise DataError("The rows of X must all have the same length.") from error
    # NumPy would turn the numbers of a mixed list into text.
    return np.array(X, object) if array.dtype.kind in "US" and not isinstance(X, np.ndarray) else array


def _as_floats(values: Any) -> Any:
    if values.dtype in (np.float32, np.float64):
        return values
    if values.dtype.kind == "c":
        raise DataError("Complex data not supported. Split each column into two real ones.")
    return values.astype(np.float32 if values.dtype.itemsize <= 2 else np.float64)


class RecordSource(Source):
    """Python values by name: one record, a list of records, or a dict of columns."""

    def __init__(self, columns: Mapping[Any, list[Any]]) -> None:
        self.names, self.columns = tuple(columns), list(columns.values())
        self.n_rows, self.n_columns = len(self.columns[0]) if columns else 0, len(columns)
        for name, values in columns.items():
            if len(values) != self.n_rows:
                raise DataError(
                    f"Column {name!r} has {len(values)} values, and column {self.names[0]!r} has {self.n_rows}."
                )

    @classmethod
    def from_mapping(cls, X: Mapping[Any, Any]) -> "RecordSource":
        def as_list(value: Any) -> list[Any]:
            if isinstance(value, Mapping):  # as from DataFrame.to_dict()
                return list(value.values())
            if hasattr(value, "to_pylist"):
                return list(value.to_pylist())
            return list(value) if hasattr(value, "__len__") and not isinstance(value, str | bytes) else [value]

        return cls({name: as_list(value) for name, value in X.items()})

    @classmethod
    def from_rows(cls, rows: Any) -> "RecordSource":
        names = dict.fromkeys(name for row in rows for name in row)
        return cls({name: [row.get(name) for row in rows] for name in names})

    def first_row(self) -> Sequence[Any]:
        return [values[0] for values in self.columns]

    def column(self, index: int) -> Raw:
        return read_objects(self.columns[index], self.name(index))

    def frame(self, backend: str) -> "nw.DataFrame[Any] | None":
        columns = dict(zip(self.names or (), self.columns, strict=True))
        return nw.from_dict(columns, backend=backend) if backend else None  # type: ignore[arg-type]


class FrameSource(Source):
    """Any dataframe that narwhals reads."""

    def __init__(self, frame: "nw.DataFrame[Any]") -> None:
        self._frame, self.names = frame, tuple(frame.columns)
        self.n_rows, self.n_columns = frame.shape

    def frame(self, backend: str) -> "nw.DataFrame[Any]":
        return self._frame

    def first_row(self) -> Sequence[Any]:
        return self._frame.row(0)

    def column(self, index: int) -> Raw:
        return read_series(self._frame.get_column(self.name(index)))


def read_series(series: "nw.Series[Any]") -> Raw:
    dtype = series.dtype
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return _text_levels(series)
    if dtype.is_nested():
        return read_objects(series.to_list(), series.name)
    column = read_array(series.to_numpy(), series.name)
    is_zoned = isinstance(dtype, nw.Datetime) and dtype.time_zone
    return Numbers(column.values, "dates with a time zone") if is_zoned and isinstance(column, Numbers) else column


def _text_levels(series: "nw.Series[Any]") -> Levels:
    is_declared = series.dtype != nw.String
    is_ordered = is_declared and nw.is_ordered_categorical(series)
    if series.implementation.is_pyarrow():  # narwhals would turn a dictionary's numbers into text
        encoded = series.to_native().dictionary_encode().unify_dictionaries().combine_chunks()
        codes, levels = encoded.indices.cast("int64").fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()
    else:
        text = series.cast(nw.String)
        levels = (series.cat.get_categories() if is_ordered else text.drop_nulls().unique()).to_list()
        numbers = (
            text.replace_strict(levels, list(range(len(levels))), return_dtype=nw.Int64)
            if levels
            else text.cast(nw.Int64)
        )
        codes = numbers.fill_null(-1).to_numpy()
    return without_missing(Levels(codes, levels, is_declared, is_ordered))


class PandasSource(Source):
    """pandas directly: its names need not be text, its columns may hold any object, and this is much quicker."""

    def __init__(self, frame: Any) -> None:
        self._frame, self.names = frame, tuple(frame.columns.tolist())
        self.n_rows, self.n_columns = frame.shape
        _refuse_repeated_names(self.names)
        if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in frame.dtypes.tolist()):
            self.matrix = _as_floats(frame.to_numpy())

    def frame(self, backend: str) -> "nw.DataFrame[Any]":
        frame: nw.DataFrame[Any] = nw.from_native(self._frame, eager_only=True)
        return frame

    def first_row(self) -> Sequence[Any]:
        return list(self._frame.to_numpy(object)[0])

    def column(self, index: int) -> Raw:
        series = self._frame[self.name(index)]
        dtype = series.dtype
        if dtype.name == "category":
            codes = series.array.codes.astype(np.intp)
            return without_missing(Levels(codes, dtype.categories.tolist(), True, bool(dtype.ordered)))
        if isinstance(dtype, np.dtype) and dtype.kind != "O":
            return read_array(series.to_numpy(), series.name)
        if dtype.kind in "fiub":
            return Numbers(series.to_numpy(float, na_value=np.nan))
        if getattr(dtype, "tz", None):
            return Numbers(read_array(series.dt.tz_convert(None).to_numpy(), series.name)[0], "dates with a time zone")  # type: ignore[arg-type]
        if dtype.name.startswith("period"):
            return read_array(series.dt.to_timestamp().to_numpy(), series.name)
        try:
            codes, levels = series.factorize()
        except (TypeError, NotImplementedError):  # unhashable values; the general reader says so
            return read_objects(series.tolist(), series.name)
        column = without_missing(Levels(codes, levels.tolist()))
        return as_numbers(column) or column
