"""Reading dataframes."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, cast

import narwhals.stable.v2 as nw
import numpy as np

from ensemblekit.contracts import Ints
from ensemblekit.data.raw import (
    Levels,
    Numbers,
    Raw,
    as_numbers,
    may_be_rounded,
    read_array,
    read_objects,
    without_missing,
)
from ensemblekit.data.source import Source, as_floats, refuse_repeated_names

FLOAT_SCHEMAS = {nw.Float32()}, {nw.Float64()}


class FrameSource(Source):
    """Any dataframe that narwhals reads."""

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        self._frame, self.names = frame, tuple(frame.columns)
        self.n_rows, self.n_columns = frame.shape

    @cached_property
    def matrix(self) -> Any:
        is_plain = self._frame.implementation.is_polars() and set(self._frame.schema.values()) in FLOAT_SCHEMAS
        return self._frame.to_numpy() if is_plain else None

    def frame(self, backend: str) -> nw.DataFrame[Any]:
        return self._frame

    def first_row(self) -> Sequence[Any]:
        return self._frame.row(0)

    def column(self, index: int) -> Raw:
        return read_series(self._frame.get_column(self.name(index)), self.name(index))


def read_series(series: nw.Series[Any], name: Any) -> Raw:
    dtype = series.dtype
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return _text_levels(series)
    if dtype.is_nested() or dtype == nw.Unknown:
        is_arrow = series.implementation.is_pyarrow()
        return read_objects(_arrow_values(series.to_native()) if is_arrow else series.to_list(), name)
    values = series.to_numpy()
    if dtype.is_integer() and values.dtype.kind == "f" and may_be_rounded(values):  # as they are beside a null
        return read_objects(series.to_list(), name)
    column = read_array(values, name)
    is_zoned = isinstance(dtype, nw.Datetime) and dtype.time_zone
    return Numbers(column.values, "dates with a time zone") if is_zoned and isinstance(column, Numbers) else column


def _text_levels(series: nw.Series[Any]) -> Levels:
    is_declared = series.dtype != nw.String
    is_ordered = is_declared and nw.is_ordered_categorical(series)
    if series.implementation.is_pyarrow():  # narwhals would turn a dictionary's numbers into text
        encoded = series.to_native().dictionary_encode().unify_dictionaries().combine_chunks()
        codes = encoded.indices.cast("int64").fill_null(-1).to_numpy()
        levels = _arrow_values(encoded.dictionary)
    elif series.implementation.is_polars():
        codes, levels = _polars_levels(series, is_ordered)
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


def _arrow_values(array: Any) -> list[Any]:
    """Only pandas knows what its intervals and periods are in Arrow."""
    is_from_pandas = getattr(array.type, "extension_name", "").startswith("pandas.")
    return list(array.to_pandas() if is_from_pandas else array.to_pylist())


def _polars_levels(series: nw.Series[Any], is_ordered: bool) -> tuple[Ints, list[Any]]:
    """From the numbers that polars keeps for categories. Those of an unordered type may have gaps."""
    if series.dtype == nw.String:
        series = series.cast(nw.Enum(series.unique().drop_nulls().to_list()))
        is_ordered = True
    numbers = nw.from_native(series.to_native().to_physical(), series_only=True).cast(nw.Int64).fill_null(-1).to_numpy()
    if is_ordered:
        return numbers, list(cast(nw.Enum, series.dtype).categories)
    row_with = np.full(numbers.max(initial=0) + 2, -1)
    row_with[numbers] = np.arange(len(numbers))
    is_present = row_with[:-1] >= 0
    return np.append(np.cumsum(is_present) - 1, -1)[numbers], series[row_with[:-1][is_present]].to_list()


class PandasSource(Source):
    """pandas directly: its names need not be text, its columns may hold any object, and this is much quicker."""

    def __init__(self, frame: Any) -> None:
        self._frame, self.names = frame, tuple(frame.columns.tolist())
        self.n_rows, self.n_columns = frame.shape
        refuse_repeated_names(self.names)

    @cached_property
    def matrix(self) -> Any:
        is_plain = all(
            isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(self._frame.dtypes.tolist())
        )
        return as_floats(self._frame.to_numpy()) if is_plain else None

    def frame(self, backend: str) -> nw.DataFrame[Any]:
        frame: nw.DataFrame[Any] = nw.from_native(self._frame, eager_only=True)
        return frame

    def first_row(self) -> Sequence[Any] | None:
        try:
            return list(self._frame.iloc[0].tolist())
        except ValueError:  # Arrow won't give a large integer the type of the floats beside it
            return None

    def column(self, index: int) -> Raw:
        return read_pandas_series(self._frame[self.name(index)], self.name(index))


def read_pandas_series(series: Any, name: Any) -> Raw:
    dtype = series.dtype
    if dtype.name == "category":
        codes = series.array.codes.astype(np.intp)
        return without_missing(Levels(codes, dtype.categories.tolist(), True, bool(dtype.ordered)))
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return read_array(series.to_numpy(), name)
    if dtype.kind in "fiub":
        values = series.to_numpy(float, na_value=np.nan)
        return read_objects(series.tolist(), name) if dtype.kind in "iu" and may_be_rounded(values) else Numbers(values)
    if dtype.name.startswith(("dictionary<", "extension<")):  # Arrow's, which pandas only carries
        return read_series(nw.from_native(series.array.__arrow_array__(), series_only=True), name)
    if getattr(dtype, "tz", None):
        return Numbers(read_array(series.dt.tz_convert(None).to_numpy(), name)[0], "dates with a time zone")  # type: ignore[arg-type]
    if dtype.name.startswith("period"):
        return read_array(series.dt.to_timestamp().to_numpy(), name)
    try:
        codes, levels = series.factorize()
    except TypeError, NotImplementedError:  # unhashable values; the general reader says so
        return read_objects(series.tolist(), name)
    column = without_missing(Levels(codes, levels.tolist()))
    return as_numbers(column) or column
