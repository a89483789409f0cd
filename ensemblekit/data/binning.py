"""Checked columns to bin codes."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from attrs import frozen
from scipy.sparse import csr_array, issparse

from ensemblekit.contracts import DataError, Features, Workers
from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.contracts.workers import blocks
from ensemblekit.data.coding import TILE, encode_rows, encode_stored, write_stored
from ensemblekit.data.learning import VALUES_PER_JOB, learn_table
from ensemblekit.kernels import read_only

DENSE_ENOUGH = 0.1  # a sparse matrix with this share stored takes less memory as a byte per cell
WINDOW_BYTES = 1 << 22  # of dense codes, when sparse rows are predicted


@frozen(eq=False)
class Binning:
    """How each column's values map to codes. The code of a missing value is 0, and the others start at 1.

    Attributes:
        table: For each column in turn, its edges, or if it is categorical the code of each level.
        starts: (columns + 1,): where each column's part of `table` begins.
        n_bins: (columns,), the bin of missing values included.
    """

    table: Floats
    starts: Ints
    n_bins: Ints
    is_categorical: Array

    @classmethod
    def learn(cls, features: Features, max_bins: int | None, workers: Workers) -> "Binning":
        """At most `max_bins` bins for the values of each ordered column; with None, one for each distinct value."""
        is_categorical, most = features.n_levels > 0, max_bins or len(features)
        table, sizes = learn_table(features, most, workers)
        starts, n_bins = np.r_[0, np.cumsum(sizes)], sizes + 2
        for column in np.flatnonzero(is_categorical):
            n_bins[column] = table[starts[column] : starts[column + 1]].max() + 1
        return cls(table, starts, n_bins, is_categorical)

    def codes(self, features: Features, workers: Workers | None = None) -> Any:
        """These features' codes, computed once: (columns, rows), or for very sparse values CSR of their shape."""
        return features.derived(self, lambda: self._encode(features.values, workers or Workers()), _take_rows)

    def code_windows(self, features: Features) -> Iterator[tuple[slice, Array]]:
        """Dense (columns, rows) codes for consecutive ranges of the rows. Each is valid until the next."""
        codes = self.codes(features)
        if not issparse(codes):
            yield slice(None), codes
            return
        size = max(1, min(len(features), WINDOW_BYTES // features.n_columns))
        window = np.repeat(self.zero_codes, size).reshape(-1, size)
        for rows in blocks(len(features), size):
            starts = codes.indptr[rows.start : rows.stop + 1]
            write_stored(starts, codes.indices, codes.data, False, window)
            yield rows, window
            write_stored(starts, codes.indices, self.zero_codes, True, window)

    def edges(self, column: int) -> Floats:
        """The edges of an ordered column: code `c` holds the values above edge `c - 2`, up to edge `c - 1`."""
        return self.table[self.starts[column] : self.starts[column + 1]]

    @cached_property
    def first_cell(self) -> Ints:
        """(columns + 1,): where each column's bins begin, if all are laid end to end."""
        return np.concatenate([[0], np.cumsum(self.n_bins)])

    @cached_property
    def zero_codes(self) -> Array:
        """Each column's code for the value 0."""
        return np.ascontiguousarray(self._encode(np.zeros((1, len(self.n_bins))), Workers())[:, 0])

    @cached_property
    def _for_kernels(self) -> tuple[type, tuple[Array, Array, Array]]:
        arrays = read_only(self.table), read_only(self.starts), read_only(self.is_categorical)
        return np.uint8 if self.n_bins.max() <= 256 else np.uint32, arrays

    def _encode(self, values: Any, workers: Workers) -> Any:
        (n_rows, n_columns), (dtype, arrays) = values.shape, self._for_kernels
        if n_columns != len(self.n_bins):
            raise DataError(f"These trees were fitted to {len(self.n_bins)} columns, and were given {n_columns}.")
        if issparse(values) and values.nnz < DENSE_ENOUGH * n_rows * n_columns:
            stored = np.empty(values.nnz, dtype)
            encode_stored(read_only(values.data), read_only(values.indices), *arrays, stored)
            return csr_array((stored, values.indices, values.indptr), values.shape)
        codes = np.empty((n_columns, n_rows), dtype)

        def encode_some(rows: slice) -> None:
            some = values[rows].toarray() if issparse(values) else values[rows]
            encode_rows(read_only(some), *arrays, codes, rows.start, np.empty(TILE))

        workers.map(encode_some, blocks(n_rows, max(TILE, 2 * VALUES_PER_JOB // n_columns)))
        return codes


def _take_rows(codes: Any, rows: Any) -> Any:
    if issparse(codes):
        return codes[rows]
    return np.ascontiguousarray(codes[:, rows]) if isinstance(rows, slice) else codes.take(rows, axis=1)
