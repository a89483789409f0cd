"""Labels and column names of types that JSON lacks, as text."""

import datetime as dt
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

MICROSECOND = dt.timedelta(microseconds=1)


class Spelling(NamedTuple):
    kind: type
    write: Callable[[Any], str]
    read: Callable[[str], Any]


#: By tag. A datetime is also a date, so it comes first.
SPELLINGS = {
    "float": Spelling(float, float.__repr__, float),
    "bytes": Spelling(bytes, bytes.hex, bytes.fromhex),
    "decimal": Spelling(Decimal, str, Decimal),
    "datetime": Spelling(dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "date": Spelling(dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "time": Spelling(dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "timedelta": Spelling(dt.timedelta, lambda span: str(span // MICROSECOND), lambda text: int(text) * MICROSECOND),
}
