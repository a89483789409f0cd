"""Reading values by name: one record, a list of records, or a dict of columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_into_series, is_pandas_series

from ensemblekit.contracts import DataError
from ensemblekit.data.frames import read_pandas_series, read_series
from ensemblekit.data.raw import Raw, read_array, read_objects
from ensemblekit.data.source import Source


class RecordSource(Source):
    """Named columns, each a list, an array or a series."""

    def __init__(self, columns: Mapping[Any, Any]) -> None:
        self.names, self.columns = tuple(columns), list(columns.values())
        self.n_rows = len(self.columns[0]) if columns else 0
        self.n_columns = len(columns)
        for name, values in columns.items():
            if len(values) != self.n_rows:
                raise DataError(
                    f"Column {name!r} has {len(values)} values, and column {self.names[0]!r} has {self.n_rows}."
                )

    @classmethod
    def from_mapping(cls, X: Mapping[Any, Any]) -> RecordSource:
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
    def from_rows(cls, rows: Any) -> RecordSource:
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

    def frame(self, backend: str) -> nw.DataFrame[Any] | None:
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
        self.record = record
        self.names = tuple(record)
        self.n_columns = len(record)

    def first_row(self) -> Sequence[Any]:
        return list(self.record.values())

    def column(self, index: int) -> Raw:
        return read_objects([self.record[self.name(index)]], self.name(index))

    def frame(self, backend: str) -> nw.DataFrame[Any] | None:
        return RecordSource.from_rows([self.record]).frame(backend)
