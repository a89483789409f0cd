"""One column of any source, read as either numbers or levels."""

import datetime as dt
from decimal import Decimal
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from ensemblekit.contracts import Array, DataError, Floats, Ints
from ensemblekit.contracts.errors import DataTypeError

Unit = Literal["numbers", "dates", "dates with a time zone", "durations", "times of day"]
EPOCH = dt.datetime(1970, 1, 1)
MICROSECOND = dt.timedelta(microseconds=1)
NUMBER_TYPES = frozenset({float, int, bool, np.float64, np.float32, np.int64, np.int32, np.int16, np.int8, np.bool_})


class Numbers(NamedTuple):
    """Ordered values, with NaN for missing. Dates and durations are in microseconds."""

    values: Floats
    unit: Unit = "numbers"


class Levels(NamedTuple):
    """Distinct values, and for each row the index of its own or -1."""

    codes: Ints
    levels: list[Any]
    is_declared: bool = False  # by a categorical type
    is_ordered: bool = False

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
        origin = np.zeros((), values.dtype)
        micros = (values - origin).astype("m8[us]") / np.timedelta64(1, "us")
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
        message = f"Each value in the argument must be a string or a number, but column {name!r} has an {error}."
        raise DataTypeError(message) from error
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
    measured = []
    for level in column.levels:
        measured.append(measure(level))
        if measured[-1] is None or measured[-1][1] != measured[0][1]:  # type: ignore[index]
            return None
    pairs = [pair for pair in measured if pair]
    return Numbers(column.spread([number for number, _ in pairs]), pairs[0][1] if pairs else "numbers")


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


def as_levels(column: Raw) -> Levels:
    """The column as levels that are plain text or numbers, so that they compare across libraries and can be saved."""
    if isinstance(column, Numbers):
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
