"""Which values of a long column its bins are learned from.

Up to 200,000 rows, all of them. Of more, a sample that is chosen by row number, and beside it what a sample would
miss: every value in the far tails, and every distinct value of a column that has few. That is bounded in size, and
doesn't depend on how the rows are divided among threads or machines.
"""

import math
from typing import NamedTuple

import numpy as np

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.contracts.features import Block
from ensemblekit.contracts.workers import blocks
from ensemblekit.data.tails import count_below
from ensemblekit.kernels import inlined, kernel, read_only, u
from ensemblekit.kernels.intrinsics import float_as_bits

ROWS_PER_BIN = 400  # in the sample, at least; and at most twice that
SAMPLE_VALUES, LEAST_ROWS_PER_BIN = 25_000_000, 80  # a wide table's sample has fewer rows
TAIL = 500  # a far tail is this fraction of the rows, or less if that would be over an eighth of the sample's size
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
TILE, VALUES_PER_CALL, HASH_BITS = 256, 1 << 18, 11


class Thinning(NamedTuple):
    """The sample takes one row from each run of `stride`. Each far tail holds `tail` of the sample's values."""

    stride: int
    tail: int

    @classmethod
    def of(cls, n_rows: int, n_columns: int, max_bins: int) -> Thinning:
        per_bin = max(LEAST_ROWS_PER_BIN, min(ROWS_PER_BIN, SAMPLE_VALUES // (250 * n_columns)))
        stride = max(1, n_rows // (per_bin * max(max_bins - 5, 250)))
        return cls(stride, max(1, n_rows // stride // max(TAIL, 8 * stride)))

    def sampled_rows(self, first: int, n_rows: int) -> Ints:
        """Among the rows from number `first` on. The place in each run varies, so periodic data is sampled fairly."""
        runs = np.arange(first // self.stride, (first + n_rows) // self.stride + 1, dtype=np.uint64)
        places = (runs * GOLDEN >> 32) * self.stride >> 32
        rows: Ints = (runs * self.stride + places).astype(np.int64) - first
        return rows[(rows >= 0) & (rows < n_rows)]

    def sample(self, block: Block) -> Block:
        return block.take(self.sampled_rows(block.first, len(block.values)))

    def of_sorted(self, starts: Ints, ordered: Array, n_sampled: Floats, max_bins: int) -> tuple[Floats, Array, Array]:
        """For sorted columns end to end: their usual bounds, which entries lie beyond those, and which are used."""
        is_number, lengths = ~np.isnan(ordered), np.diff(starts)
        before = np.r_[0, np.cumsum(n_sampled * is_number)]
        ranks = np.column_stack([before[starts[:-1]] + self.tail, before[starts[1:]] - 1 - self.tail])
        bounds = ordered.take(np.searchsorted(before, ranks, "right") - 1, mode="clip").astype(float)
        bounds[ranks[:, 0] > ranks[:, 1]] = np.inf, -np.inf
        in_tail = (ordered < np.repeat(bounds[:, 0], lengths)) | (ordered > np.repeat(bounds[:, 1], lengths))
        is_new = np.r_[True, ordered[1:] != ordered[:-1]]
        is_new[starts[:-1]] = True
        has_few = np.add.reduceat(is_new & is_number, starts[:-1], dtype=int) <= max_bins
        return bounds, in_tail, in_tail | (n_sampled > 0) | np.repeat(has_few, lengths)


class Usual(NamedTuple):
    """What the sample stands for in each column: the values in a range, and if it shows few, only those."""

    bounds: Floats  # (columns, 2)
    known: Floats  # (columns, max_bins + 1), ascending and padded with NaN
    n_known: Ints  # 0 for a column of many values

    @classmethod
    def anything(cls, n_columns: int, max_bins: int) -> Usual:
        bounds = np.tile([-np.inf, np.inf], (n_columns, 1))
        return cls(bounds, np.full((n_columns, max_bins + 1), np.nan), np.zeros(n_columns, np.int64))

    def learn(self, column: int, sampled: Array, tail: int) -> None:
        ordered = np.sort(sampled)
        ordered = ordered[: np.searchsorted(ordered, np.nan)]
        self.bounds[column] = ordered[[tail, -1 - tail]] if len(ordered) > 2 * tail else (np.inf, -np.inf)
        is_new = ordered[1:] != ordered[:-1]
        if len(ordered) and (size := np.count_nonzero(is_new) + 1) < self.known.shape[1]:
            self.known[column, :size], self.n_known[column] = ordered[np.r_[True, is_new]], size

    def exceptions(self, block: Block) -> Exceptions:
        n_rows, n_columns = block.values.shape
        size = max(TILE, VALUES_PER_CALL // n_columns)
        found, recent, parts = np.empty(size * n_columns, np.int64), np.full((n_columns, 1 << HASH_BITS), np.nan), []
        for some in blocks(n_rows, size):
            n_found = _find_unusual(read_only(block.values[some]), self, recent, found)
            parts.append(found[:n_found] + some.start * n_columns)
        rows, columns = np.divmod(np.concatenate(parts), n_columns)
        values, (low, high) = block.values[rows, columns], self.bounds[columns].T
        in_tail = (values < low) | (values > high)
        unseen = np.unique(np.column_stack([columns[~in_tail], values[~in_tail]]), axis=0)
        rank = np.arange(len(unseen)) - np.searchsorted(unseen[:, 0], unseen[:, 0])
        order = np.flatnonzero(in_tail)[np.argsort(columns[in_tail], kind="stable")]
        tails = block._replace(values=block.values[:, :0]).take(rows[order])._replace(values=values[order])
        starts = np.searchsorted(columns[order], np.arange(n_columns + 1))
        return Exceptions(tails, starts, unseen[rank < self.known.shape[1]])


class Exceptions(NamedTuple):
    """The values of some rows that the sample doesn't stand for."""

    tails: Block  # one entry for each value in a far tail, by column and then by row
    starts: Ints  # (columns + 1,): where each column's entries begin
    unseen: Floats  # (values, 2): the column and the value; enough of them to tell that a column has many

    def tails_of(self, column: int) -> Block:
        return self.tails.take(slice(self.starts[column], self.starts[column + 1]))


@kernel
def _find_unusual(values: Array, usual: Usual, recent: Floats, found: Ints) -> int:
    """List their flat positions, and return their number."""
    n_found, n_columns = 0, values.shape[1]
    for start in range(0, len(values), TILE):
        for column in range(n_columns):
            low, high, size = usual.bounds[column, 0], usual.bounds[column, 1], usual.n_known[column]
            known, own = usual.known[column], recent[column]
            for row in range(start, min(start + TILE, len(values))):
                value = np.float64(values[u(row), u(column)])
                if (value < low) | (value > high) or (size > 0 and not _is_known(value, known, size, own)):
                    found[u(n_found)] = row * n_columns + column
                    n_found += 1
    return n_found


@inlined
def _is_known(value: float, known: Floats, size: int, recent: Floats) -> bool:
    """`recent` holds values by their hash, which spares most of the searches."""
    slot = u(float_as_bits(value)) * GOLDEN >> u(64 - HASH_BITS)
    if (recent[slot] == value) | math.isnan(value):
        return True
    is_known = bool(known[u(count_below(known[:size], value))] == value)
    recent[slot] = value if is_known else np.nan
    return is_known
