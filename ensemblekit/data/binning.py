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
from ensemblekit.data.edges import dense_edges, sparse_edges
from ensemblekit.data.tails import weighted_signal
from ensemblekit.kernels import read_only

MAX_LEVEL_BINS = 255
#: In a column of more than `FEW_LEVELS` levels, those with fewer than `RARE_ROWS` rows share one bin.
#: Otherwise a tree would learn an id column by heart.
FEW_LEVELS, RARE_ROWS = 16, 5
VALUES_PER_JOB = 1 << 17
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
        values, weight, most = features.values, features.weight, max_bins or len(features)
        is_categorical = features.n_levels > 0
        signal = np.empty(0) if features.guide is None else weighted_signal(*features.guide, weight)

        def learn_some(columns: slice) -> list[Floats]:
            some, n_levels = values[:, columns].T, features.n_levels[columns]
            edges = iter(dense_edges(some[n_levels == 0] if n_levels.any() else some, weight, signal, most))
            return [_level_codes(some[i], size, weight) if size else next(edges) for i, size in enumerate(n_levels)]

        if issparse(values):
            table, sizes = sparse_edges(values, weight, signal, most)
            return cls(table, np.r_[0, np.cumsum(sizes)], sizes + 2, is_categorical)
        jobs = blocks(features.n_columns, max(1, VALUES_PER_JOB // len(features)))
        tables = [table for some in workers.map(learn_some, jobs) for table in some]
        sizes = np.array([len(table) for table in tables])
        n_bins = sizes + 2
        n_bins[is_categorical] = [tables[column].max() + 1 for column in np.flatnonzero(is_categorical)]
        return cls(np.concatenate(tables), np.r_[0, np.cumsum(sizes)], n_bins, is_categorical)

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


def _level_codes(levels: Array, n_levels: int, weight: Floats | None) -> Floats:
    numbers = np.fmin(levels, n_levels).astype(np.intp)  # missing becomes one more level
    counts = np.bincount(numbers, None if weight is None else np.maximum(weight, 1), n_levels)[:n_levels]
    least = RARE_ROWS if n_levels > FEW_LEVELS else 0
    if n_levels > MAX_LEVEL_BINS:
        least = max(least, np.sort(counts)[-MAX_LEVEL_BINS] + 1)
    has_own_bin = counts >= least
    return np.where(has_own_bin, np.cumsum(has_own_bin), has_own_bin.sum() + 1).astype(float)
