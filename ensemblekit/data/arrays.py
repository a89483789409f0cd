"""Reading arrays, lists of rows and sparse matrices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from ensemblekit.contracts import Array, DataError
from ensemblekit.data.raw import Numbers, Raw, may_be_rounded, read_array
from ensemblekit.data.source import Source, as_floats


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
