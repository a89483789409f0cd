"""One column of any source, read as either numbers or levels."""

import datetime as dt
from collections.abc import Hashable
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from ensemblekit.contracts import Array, DataError, Floats, Ints
from ensemblekit.contracts.arrays import Rows
from ensemblekit.contracts.errors import DataTypeError

Unit = Literal["numbers", "dates", "dates with a time zone", "durations", "times of day"]
EPOCH = dt.datetime(1970, 1, 1)
MICROSECOND = dt.timedelta(microseconds=1)
EXACT_INTEGERS = 2**53  # floats round larger ones
NUMBER_TYPES = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.int32, np.int16, np.int8, np.bool_})


class Numbers(NamedTuple):
    """Ordered values, with NaN for missing. Dates and durations are in microseconds."""

    values: Floats
    unit: Unit = "numbers"
    exact: Levels | None = None  # the values as they came, if floats may have rounded them

    def take(self, rows: Rows) -> Numbers:
        return Numbers(self.values[rows], self.unit, self.exact and self.exact.take(rows))


class Levels(NamedTuple):
    """Distinct values, and for each row the index of its own or -1."""

    codes: Ints
    levels: list[Any]
    is_declared: bool = False  # by a categorical type
    is_ordered: bool = False

    def take(self, rows: Rows) -> Levels:
        return self._replace(codes=self.codes[rows])

    def spread(self, by_level: Any) -> Floats:
        """Each row's entry of `by_level`, and NaN for a missing one."""
        return np.append(np.asarray(by_level, float), np.nan).take(self.codes)

    def counts(self) -> Ints:
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]


Raw = Numbers | Levels


def is_missing(value: Any) -> bool:
    """None, NaN, NaT, a masked value, pandas' NA, or blank text."""
    if isinstance(value, str):
        return not value.strip()
    return value is None or value is np.ma.masked or type(value).__name__ == "NAType" or bool(value != value)


def read_array(values: Array, name: Any) -> Raw:
    kind = values.dtype.kind
    if kind in "fiub":
        return Numbers(values)
    if kind in "Mm":
        times = values.astype(f"{kind}8[us]", copy=False)
        micros = (times - np.zeros((), times.dtype)) / np.timedelta64(1, "us")
        return Numbers(micros, "dates" if kind == "M" else "durations")
    if kind == "c":
        raise DataError(f"Complex data not supported: column {name!r}. Split it into two real columns.")
    return read_objects(values.tolist(), name)


def read_objects(values: list[Any], name: Any) -> Raw:
    levels = distinct(values, name)
    return as_numbers(levels) or levels


def distinct(values: list[Any], name: Any) -> Levels:
    index: dict[Any, int] = {}
    try:
        codes = np.array([index.setdefault(value, len(index)) for value in values], np.intp)
    except TypeError as error:
        odd = next((value for value in values if not isinstance(value, Hashable)), ())
        raise DataTypeError(
            f"Each value in the argument must be a string or a number, but column {name!r} holds a "
            f"{type(odd).__name__}. Split it into plain columns, or turn it into text."
        ) from error
    return without_missing(Levels(codes, list(index)))


def without_missing(column: Levels) -> Levels:
    is_kept = np.array([not is_missing(level) for level in column.levels], bool)
    if is_kept.all():
        return column
    new_codes = np.append(np.where(is_kept, np.cumsum(is_kept) - 1, -1), -1)
    kept = [level for level, keep in zip(column.levels, is_kept, strict=True) if keep]
    return column._replace(codes=new_codes[column.codes], levels=kept)


def as_numbers(column: Levels) -> Numbers | None:
    """The column as ordered values, if all its levels are numbers, or all are times of one sort."""
    numbers, unit = [], None
    for measured in map(measure, column.levels):
        if measured is None or unit not in (None, measured[1]):
            return None
        number, unit = measured
        numbers.append(number)
    return Numbers(column.spread(numbers), unit or "numbers", column if may_be_rounded(np.array(numbers)) else None)


def may_be_rounded(values: Floats) -> bool:
    """Whether some are of a size at which floats round 64-bit integers."""
    sizes = np.abs(values)
    return bool(((sizes >= EXACT_INTEGERS) & (sizes <= 2.0**64)).any())


def measure(value: Any) -> tuple[float, Unit] | None:
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]").item()
    if type(value).__name__ == "Period":
        value = value.to_timestamp()
    if isinstance(value, Real | Decimal | np.bool_):
        return float(value), "numbers"
    if isinstance(value, dt.datetime) and value.tzinfo:
        return (value - EPOCH.replace(tzinfo=dt.UTC)) // MICROSECOND, "dates with a time zone"
    if isinstance(value, dt.date):
        moment = value if isinstance(value, dt.datetime) else dt.datetime.combine(value, dt.time())
        return (moment - EPOCH) // MICROSECOND, "dates"
    if isinstance(value, dt.timedelta):
        return value // MICROSECOND, "durations"
    if isinstance(value, dt.time):
        return (dt.datetime.combine(EPOCH, value.replace(tzinfo=None)) - EPOCH) // MICROSECOND, "times of day"
    return None


def time_as_text(microseconds: float, kind: str) -> str:
    """A date or a duration, rounded down, which keeps `<=` true for the same whole microseconds."""
    whole = int(np.floor(microseconds))
    if not kind.startswith("dates"):
        return str(dt.timedelta(microseconds=whole))
    return str(np.datetime_as_string(np.datetime64(whole, "us"), "auto", "UTC" if "zone" in kind else "naive"))


def as_levels(column: Raw) -> Levels:
    """The column as levels that are plain text or numbers, so that they compare across libraries and can be saved."""
    if isinstance(column, Numbers) and column.exact:
        column = column.exact
    elif isinstance(column, Numbers):
        levels, codes = np.unique(column.values, return_inverse=True)
        column = without_missing(Levels(codes, levels.tolist()))
    return column._replace(levels=[_plain(level) for level in column.levels])


def _plain(level: Any) -> str | int | float:
    if isinstance(level, str | bytes):
        return level.decode(errors="backslashreplace") if isinstance(level, bytes) else str(level)
    if isinstance(level, bool | np.bool_):
        return bool(level)
    if isinstance(level, int | np.integer):
        return int(level)
    if (measured := measure(level)) is None:
        return str(level)
    return int(measured[0]) if float(measured[0]).is_integer() else measured[0]
