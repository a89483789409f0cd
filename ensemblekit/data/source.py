"""What every kind of table offers."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ensemblekit.contracts import DataError
from ensemblekit.data.raw import Raw

FLOATS = np.dtype(np.float32), np.dtype(np.float64)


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

    def frame(self, backend: str) -> nw.DataFrame[Any] | None:
        """The table as a dataframe, if its columns have names."""
        return None

    def first_row(self) -> Sequence[Any] | None:
        """Python values, where they are quicker to get than a whole column each."""
        return None

    def name(self, index: int) -> Any:
        return self.names[index] if self.names else index


def refuse_repeated_names(names: Sequence[Any]) -> None:
    if len(set(names)) < len(names):
        raise DataError(
            f"X has more than one column named {Counter(names).most_common(1)[0][0]!r}. Rename or drop one."
        )


def as_floats(values: Any) -> Any:
    if values.dtype in FLOATS:
        return values
    if values.dtype.kind == "c":
        raise DataError("Complex data not supported. Split each column into two real ones.")
    return values.astype(np.float32 if values.dtype.itemsize <= 2 else np.float64)
