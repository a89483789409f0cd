"""Coding whole tables, dense or sparse."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from attrs import field, frozen
from scipy.sparse import csr_array, issparse

from ensemblekit.contracts import DataError, Workers
from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.contracts.workers import blocks
from ensemblekit.data.coding import FAN_BITS, TILE, encode_rows, encode_stored, write_stored
from ensemblekit.kernels import read_only

DENSE_ENOUGH = 0.1  # a sparse matrix with this share stored takes less memory as a byte per cell
VALUES_PER_JOB = 1 << 18
WINDOW_BYTES = 1 << 22


@frozen(eq=False)
class Coder:
    """Gives codes to all or some of a table's columns.

    Attributes:
        n_inputs: How many columns the table has.
        columns: Those that are coded, ascending.
        table: For each of them in turn, its edges, or if it is categorical the code of each level.
        starts: Where each one's part of `table` begins, and where the last ends.
    """

    n_inputs: int
    columns: Ints
    table: Floats
    starts: Ints
    is_categorical: Array
    _ladders: dict[Any, tuple[Array, Ints]] = field(factory=dict, init=False, repr=False)

    @cached_property
    def dtype(self) -> type:
        return np.uint8 if np.diff(self.starts)[~self.is_categorical].max(initial=0) + 2 <= 256 else np.uint32

    @cached_property
    def zero_codes(self) -> Array:
        """Each column's code for the value 0."""
        return self._stored_codes(np.zeros(len(self.columns)), np.arange(len(self.columns), dtype=np.int32))

    def encode(self, values: Any, workers: Workers, spare_rows: int = 0) -> Any:
        """(columns, rows + spare rows), or for very sparse values a CSR array of (rows, columns)."""
        self.check_width(values)
        n_rows, n_columns = values.shape[0], len(self.columns)
        if issparse(values) and values.nnz < DENSE_ENOUGH * n_rows * self.n_inputs:
            values = values if n_columns == self.n_inputs else values[:, self.columns]
            stored = self._stored_codes(values.data, values.indices)
            return csr_array((stored, values.indices, values.indptr), values.shape)
        codes = np.empty((n_columns, n_rows + spare_rows), self.dtype)

        def encode_some(rows: slice) -> None:
            some = read_only(values[rows].toarray() if issparse(values) else values[rows])
            encode_rows(some, *self.ladder(some), codes, rows.start)

        workers.map(encode_some, blocks(n_rows, max(TILE, VALUES_PER_JOB // self.n_inputs)))
        return codes

    def windows(self, codes: Any) -> Iterator[tuple[slice, Array]]:
        """What `encode` gave, as dense codes for consecutive ranges of the rows. Each is valid until the next."""
        if not issparse(codes):
            yield slice(None), codes
            return
        size = max(1, min(codes.shape[0], WINDOW_BYTES // len(self.columns)))
        window = np.repeat(self.zero_codes, size).reshape(-1, size)
        for rows in blocks(codes.shape[0], size):
            starts = codes.indptr[rows.start : rows.stop + 1]
            write_stored(starts, codes.indices, codes.data, False, window)
            yield rows, window
            write_stored(starts, codes.indices, self.zero_codes, True, window)

    def narrowed(self, columns: Ints, codes: Ints) -> tuple[Coder, Ints, Ints]:
        """The coarsest coder that still tells each of these codes from the next one in its column.

        Return it with what the columns and the codes become. Categorical columns keep their codes.
        """
        sizes = np.diff(self.starts)
        is_used = np.bincount(columns, minlength=len(sizes)) > 0
        is_used[0] |= not len(columns)  # a table has at least one column
        is_kept = np.repeat(is_used & self.is_categorical, sizes)
        first, n_below = self.starts[columns], np.clip(codes - 1, 0, sizes[columns])
        is_kept[(first + n_below)[(codes > 0) & (n_below < sizes[columns])]] = True
        before = np.r_[0, np.cumsum(is_kept)]
        starts = np.r_[before[self.starts[:-1][is_used]], before[-1]]
        coder = Coder(self.n_inputs, self.columns[is_used], self.table[is_kept], starts, self.is_categorical[is_used])
        new_codes = np.where(self.is_categorical[columns], codes, before[first + n_below] - before[first] + (codes > 0))
        return coder, np.cumsum(is_used)[columns] - 1, new_codes

    def check_width(self, values: Any) -> None:
        if values.shape[1] != self.n_inputs:
            raise DataError(f"These trees were fitted to {self.n_inputs} columns, and were given {values.shape[1]}.")

    def _stored_codes(self, values: Array, columns: Ints) -> Array:
        codes: Array = np.empty(len(values), self.dtype)
        encode_stored(read_only(values), read_only(columns), *self.ladder(values), codes)
        return codes

    def ladder(self, values: Array) -> tuple[Array, Ints]:
        """The keys and the guide that `coding` describes, for values of this type."""
        if values.dtype not in self._ladders:
            self._ladders[values.dtype] = self._build_ladder(np.result_type(values, np.float32))
        return self._ladders[values.dtype]

    def _build_ladder(self, dtype: Any) -> tuple[Array, Ints]:
        """A bin's floor is the first number of this type above the edge, so that no comparison rounds."""
        sizes = np.diff(self.starts)
        with np.errstate(over="ignore", under="ignore"):
            floors = self.table.astype(dtype)
            is_low = (floors <= self.table) & np.repeat(~self.is_categorical, sizes)
            floors = np.where(is_low, np.nextafter(floors, dtype.type(np.inf)), floors)
        ends = np.column_stack([self.starts[:-1], self.starts[1:]]).ravel()
        rungs = [np.insert(floors, ends, np.tile([-np.inf, np.nan], len(sizes)))]
        first, n_floors = self.starts[:-1] + 2 * np.arange(len(sizes)), (sizes + 1) * ~self.is_categorical
        top, starts, step = np.zeros_like(sizes), [first + self.is_categorical], 1 << FAN_BITS
        while (is_tall := n_floors >= step).any():
            lengths = (n_floors // step + 1) * is_tall
            offsets, owner = np.cumsum(lengths) - lengths, np.repeat(np.arange(len(sizes)), lengths)
            ranks = (np.arange(len(owner)) - offsets[owner] + 1) * step - 1
            starts.append(offsets + sum(map(len, rungs)))
            rungs.append(rungs[0][first[owner] + np.minimum(ranks, n_floors[owner])])
            top, step = top + is_tall, step << FAN_BITS
        keys = np.concatenate([*rungs, np.full(1 << FAN_BITS, np.nan, dtype)])
        return keys, np.column_stack([self.columns, sizes * self.is_categorical, top, *starts]).astype(np.int64)
