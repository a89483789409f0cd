"""The columns that a model was trained on, and reading any table as those columns."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any

import numpy as np
from attrs import frozen
from scipy.sparse import issparse

from ensemblekit.contracts import Array, DataError, Features, Floats, Ints, Workers
from ensemblekit.contracts.workers import ALONE
from ensemblekit.data.columns import Census, Column
from ensemblekit.data.member_frames import frame_for_member
from ensemblekit.data.naming import declared_columns, position_of
from ensemblekit.data.raw import NUMBER_TYPES, may_be_rounded
from ensemblekit.data.source import FLOATS, Source
from ensemblekit.kernels import read_only

MAX_ROWS, MAX_COLUMNS = 10**9, 2**24
ROWS_FOR_THREADS = 30_000  # with fewer, reading a column is mostly Python, which threads can't share


@frozen(eq=False)
class Schema:
    """Columns by name or position.

    Attributes:
        has_names: Whether tables with names are matched by name.
        offset: The column that is added to the scores, if any.
        backend: The dataframe library of the training data; for records pandas, if it is installed; otherwise "".
    """

    columns: tuple[Column, ...]
    has_names: bool
    offset: int | None = None
    backend: str = ""

    @classmethod
    def learn(
        cls,
        source: Source,
        categorical: Any,
        offset: Any,
        rows: Ints | None,
        weight: Floats | None,
        workers: Workers = ALONE,
    ) -> tuple[Schema, Features]:
        """The schema and the features of the training data. Only `rows` count, if they are given."""
        _check_size(source)
        declared = declared_columns(categorical, source)
        kept = slice(None) if rows is None else rows
        if _is_plain_matrix(source, declared):
            columns = [Column(source.name(index)) for index in range(source.n_columns)]
            values = source.matrix
        elif issparse(source.matrix):
            raise DataError("A sparse matrix can't have categorical_features. Pass a dataframe, or one-hot columns.")
        else:
            values = np.empty((source.n_rows, source.n_columns), order="F")

            def learn_one(index: int) -> Column:
                name, raw = source.name(index), source.column(index)
                column = Column.of(name, Census.of(name, raw.take(kept), index in declared))
                values[:, index] = column.encode(raw)
                return column

            columns = _for_each_column(learn_one, values, workers)
        schema = cls.of(columns, source, offset)
        return schema, schema._features(values, source, rows, weight)

    @classmethod
    def of(cls, columns: list[Column], source: Source, offset: Any) -> Schema:
        frame = source.frame("")
        position = None if offset is None else position_of(offset, source, "offset")
        for_records = "pandas" if source.names and find_spec("pandas") else ""
        backend = for_records if frame is None else frame.implementation.value
        return cls(tuple(columns), source.names is not None, position, backend)

    def read(
        self,
        source: Source,
        model: str,
        refuse_unknown: bool,
        rows: Ints | None = None,
        weight: Floats | None = None,
        workers: Workers = ALONE,
    ) -> Features:
        """Any table with the same columns, as features."""
        positions = self._positions(source, model)
        if source.n_rows == 1 and (source.names or not self._is_plain) and (record := source.first_row()):
            values = self._read_record(record, source, positions, refuse_unknown)
        elif self._is_plain and source.matrix is not None:
            values = source.matrix if positions is None else source.matrix[:, positions]
        else:
            values = np.empty((source.n_rows, len(self.columns)), order="F")

            def read_one(index: int) -> None:
                raw = source.column(positions[index] if positions else index)
                values[:, index] = self.columns[index].encode(raw, refuse_unknown)

            _for_each_column(read_one, values, workers)
        return self._features(values, source, rows, weight)

    def is_plain_row(self, X: Any) -> bool:
        """Whether X is one row of floats, which `read` would leave as it is."""
        return type(X) is np.ndarray and X.shape == self._plain_row and X.dtype in FLOATS

    def check_learnable(self, source: Source, model: str, categorical: Any, offset: Any) -> None:
        """Raise if further training on this table would silently miss something, since the columns stay as they are."""
        positions = self._positions(source, model) or range(len(self.columns))
        wanted = None if offset is None else position_of(offset, source, "offset")
        if wanted != (None if self.offset is None else positions[self.offset]):
            raise DataError("warm_start can't change the offset. Fit afresh.")
        declared = declared_columns(categorical, source)
        for column, position in zip(self.columns, positions, strict=True):
            is_changed = position in declared and not column.levels and column.kind != "empty"
            if is_changed or ((column.levels or column.kind == "empty") and column.would_lose(source.column(position))):
                raise DataError(
                    f"warm_start keeps the first fit's columns, and column {column.name!r} now has common values or "
                    "levels that it lacked. Fit afresh, or set on_unknown='missing' to train with them as missing."
                )

    @cached_property
    def names(self) -> tuple[Any, ...] | None:
        return tuple(column.name for column in self.columns) if self.has_names else None

    @cached_property
    def n_levels(self) -> Ints:
        return np.array([len(column.levels) * (column.kind == "categories") for column in self.columns], np.int64)

    @cached_property
    def _is_time(self) -> Array:
        return np.array([column.kind.startswith(("dates", "durations", "times")) for column in self.columns])

    @cached_property
    def _is_plain(self) -> bool:
        return all(column.kind == "numbers" for column in self.columns)

    @cached_property
    def _plain_row(self) -> tuple[int, int] | None:
        return (1, len(self.columns)) if self._is_plain and self.offset is None else None

    def _positions(self, source: Source, model: str) -> list[int] | None:
        """Where each of our columns is in the source; None if they are in place."""
        if self.names is None or source.names is None:
            if source.n_columns != len(self.columns):
                raise DataError(
                    f"X has {source.n_columns} features, but {model} is expecting {len(self.columns)} "
                    "features as input."
                )
            return None
        if source.names == self.names:
            return None
        found = {name: index for index, name in enumerate(source.names)}
        if missing := [name for name in self.names if name not in found]:
            raise DataError(f"X lacks {len(missing)} of the training columns: {', '.join(map(repr, missing[:10]))}.")
        return [found[name] for name in self.names]

    def _read_record(self, record: Sequence[Any], source: Source, positions: list[int] | None, refuse: bool) -> Floats:
        own = record if positions is None else [record[position] for position in positions]
        if self._is_plain and NUMBER_TYPES.issuperset(map(type, own)):
            return np.array([own], float)
        numbers = list(map(Column.encode_plain, self.columns, own, strict=True))
        while None in numbers:
            index = numbers.index(None)
            numbers[index] = self.columns[index].encode(
                source.column(positions[index] if positions else index), refuse
            )[0]
        return np.array([numbers], float)

    def _features(self, values: Any, source: Source, rows: Ints | None, weight: Floats | None) -> Features:
        values = values if rows is None else values[rows]
        return Features(
            read_only(values) if isinstance(values, np.ndarray) else values,
            self.n_levels,
            self.names,
            is_time=self._is_time,
            weight=weight,
            offset=None if self.offset is None else self._offset_values(values, self.offset),
            row_numbers=rows,
            source=partial(frame_for_member, self.columns, self.backend, source) if self.backend else None,
        )

    def _offset_values(self, values: Any, index: int) -> Floats:
        offset, column = values[:, [index]], self.columns[index]
        offset = np.array(offset.toarray() if issparse(offset) else offset, float)[:, 0]
        if column.kind != "numbers":
            raise DataError(f"The offset column {column.name!r} must hold numbers, not {column.kind}.")
        if not np.isfinite(offset).all():
            row = int(np.argmin(np.isfinite(offset)))
            raise DataError(f"The offset column {column.name!r} must be finite, but row {row} has {offset[row]}.")
        return offset


def _for_each_column[Result](work: Callable[[int], Result], values: Floats, workers: Workers) -> list[Result]:
    return (workers if len(values) >= ROWS_FOR_THREADS else ALONE).map(work, range(values.shape[1]))


def take_census(source: Source, categorical: Any, rows: Ints | None) -> list[Census]:
    """What `Schema.learn` would make its columns from."""
    _check_size(source)
    declared = declared_columns(categorical, source)
    kept = slice(None) if rows is None else rows
    if _is_plain_matrix(source, declared):
        return [Census("numbers")] * source.n_columns
    return [
        Census.of(source.name(index), source.column(index).take(kept), index in declared)
        for index in range(source.n_columns)
    ]


def _is_plain_matrix(source: Source, declared: set[int]) -> bool:
    """Else it is read by column. Rounding matters only where most integers are large, so a few rows tell."""
    matrix = source.matrix
    if matrix is None or declared:
        return False
    return issparse(matrix) or matrix.dtype != float or not may_be_rounded(matrix[:: 1 + len(matrix) // 16])


def _check_size(source: Source) -> None:
    shape = source.n_rows, source.n_columns
    if not source.n_rows:
        raise DataError(f"X has no rows: found 0 sample(s) (shape={shape}) while a minimum of 1 is required.")
    if not source.n_columns:
        raise DataError(f"X has no columns: found 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if source.n_rows > MAX_ROWS or source.n_columns > MAX_COLUMNS:
        raise DataError(f"X has shape {shape}, and the limits are {MAX_ROWS:,} rows and {MAX_COLUMNS:,} columns.")
