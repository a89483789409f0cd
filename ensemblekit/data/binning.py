"""Checked columns to bin codes."""

import math
from typing import Any

import numpy as np
from attrs import frozen
from scipy.sparse import issparse

from ensemblekit.contracts import Features, Workers
from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.contracts.workers import blocks
from ensemblekit.data.edges import find_edges
from ensemblekit.kernels import inlined, kernel, read_only, u
from ensemblekit.kernels.intrinsics import choose

MISSING = 0  # the code of a missing value; the others start at 1
MAX_LEVEL_BINS = 255
#: In a column of more than `FEW_LEVELS` levels, those with fewer than `RARE_ROWS` rows share one bin.
#: Otherwise a tree would learn an id column by heart.
FEW_LEVELS, RARE_ROWS = 16, 5
VALUES_PER_JOB = 1 << 18
TILE = 256  # rows coded at a time, so that they stay in cache while their columns are read


@frozen(eq=False)
class Binning:
    """How each column's values map to codes.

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
        values = features.values.tocsc() if issparse(features.values) else features.values

        def learn_some(columns: slice) -> list[Floats]:
            some, weight = _columns_as_rows(values[:, columns], features.weight)
            edges = find_edges(some, weight, max_bins or len(features))
            return [
                _level_codes(some[i], n_levels, weight) if n_levels else edges[i]
                for i, n_levels in enumerate(features.n_levels[columns])
            ]

        jobs = blocks(features.n_columns, max(1, VALUES_PER_JOB // len(features)))
        tables = [table for some in workers.map(learn_some, jobs) for table in some]
        is_categorical = features.n_levels > 0
        sizes = np.array([len(table) for table in tables])
        n_bins = sizes + 2
        n_bins[is_categorical] = [tables[column].max() + 1 for column in np.flatnonzero(is_categorical)]
        return cls(np.concatenate(tables), np.r_[0, np.cumsum(sizes)], n_bins, is_categorical)

    def codes(self, features: Features, workers: Workers | None = None) -> Array:
        """(columns, rows) of codes, computed once for these features."""
        return features.derived(self, lambda: self._encode(features.values, workers or Workers()), _take_rows)

    def edges(self, column: int) -> Floats:
        """The edges of an ordered column: code `c` holds the values above edge `c - 2`, up to edge `c - 1`."""
        return self.table[self.starts[column] : self.starts[column + 1]]

    def _encode(self, values: Any, workers: Workers) -> Array:
        n_rows, n_columns = values.shape
        codes = np.empty((n_columns, n_rows), np.uint8 if self.n_bins.max() <= 256 else np.uint32)
        arrays = read_only(self.table), read_only(self.starts), read_only(self.is_categorical)

        def encode_some(rows: slice) -> None:
            some = values[rows].toarray() if issparse(values) else values[rows]
            _encode_rows(read_only(some), *arrays, codes, rows.start, np.empty(TILE))

        workers.map(encode_some, blocks(n_rows, max(TILE, VALUES_PER_JOB // n_columns)))
        return codes


def _take_rows(codes: Array, rows: Any) -> Array:
    return np.ascontiguousarray(codes[:, rows]) if isinstance(rows, slice) else codes.take(rows, axis=1)


def _columns_as_rows(values: Any, weight: Floats | None) -> tuple[Array, Floats | None]:
    return (values.toarray() if issparse(values) else values).T, weight


def _level_codes(levels: Array, n_levels: int, weight: Floats | None) -> Floats:
    numbers = np.fmin(levels, n_levels).astype(np.intp)  # missing becomes one more level
    counts = np.bincount(numbers, None if weight is None else np.maximum(weight, 1), n_levels)[:n_levels]
    least = RARE_ROWS if n_levels > FEW_LEVELS else 0
    if n_levels > MAX_LEVEL_BINS:
        least = max(least, np.sort(counts)[-MAX_LEVEL_BINS] + 1)
    has_own_bin = counts >= least
    return np.where(has_own_bin, np.cumsum(has_own_bin), has_own_bin.sum() + 1).astype(float)


@kernel
def _encode_rows(
    values: Array, table: Floats, starts: Ints, is_categorical: Array, codes: Array, first_row: int, tile: Floats
) -> None:
    for start in range(0, len(values), TILE):
        size = min(TILE, len(values) - start)
        for column in range(values.shape[1]):
            entries, out = table[starts[column] : starts[column + 1]], codes[column][first_row + start :]
            for i in range(size):
                tile[u(i)] = values[u(start + i), u(column)]
            if is_categorical[column]:
                for i in range(size):
                    out[u(i)] = entries[u(tile[u(i)])] if 0 <= tile[u(i)] < len(entries) else MISSING
                continue
            for i in range(0, size, 4):  # four searches at once hide each other's latency
                found = _count_edges_below(entries, tile[u(i)], tile[u(i + 1)], tile[u(i + 2)], tile[u(i + 3)])
                for j in range(min(4, size - i)):
                    out[u(i + j)] = MISSING if math.isnan(tile[u(i + j)]) else found[j] + 1


@inlined
def _count_edges_below(edges: Floats, a: float, b: float, c: float, d: float) -> tuple[int, int, int, int]:
    i = j = k = m = 0
    remaining = len(edges) + 1
    while remaining > 1:
        half = remaining >> 1
        i = choose(edges[u(i + half - 1)] < a, i + half, i)
        j = choose(edges[u(j + half - 1)] < b, j + half, j)
        k = choose(edges[u(k + half - 1)] < c, k + half, k)
        m = choose(edges[u(m + half - 1)] < d, m + half, m)
        remaining -= half
    return i, j, k, m
