"""Kernels that look values up in a `Binning`'s table."""

import math

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.kernels import inlined, kernel, u
from ensemblekit.kernels.intrinsics import choose

MISSING = 0
TILE = 256  # rows coded at a time, so that they stay in cache while their columns are read


@kernel
def encode_rows(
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
                    out[u(i)] = _level_code(entries, tile[u(i)])
                continue
            for i in range(0, size, 4):  # four searches at once hide each other's latency
                found = _count_edges_below(entries, tile[u(i)], tile[u(i + 1)], tile[u(i + 2)], tile[u(i + 3)])
                for j in range(4):
                    if i + j < size:
                        out[u(i + j)] = choose(math.isnan(tile[u(i + j)]), MISSING, found[j] + 1)


@kernel
def encode_stored(
    values: Array, columns: Ints, table: Floats, starts: Ints, is_categorical: Array, codes: Array
) -> None:
    for at in range(len(codes)):
        column, value = u(columns[at]), float(values[at])
        entries = table[starts[column] : starts[column + u(1)]]
        if is_categorical[column]:
            codes[at] = _level_code(entries, value)
        else:
            codes[at] = MISSING if math.isnan(value) else _count_edges_below(entries, value, value, value, value)[0] + 1


@kernel
def write_stored(row_starts: Ints, columns: Ints, codes: Array, is_by_column: bool, window: Array) -> None:
    """Put a code at each stored position of some CSR rows: the position's own, or its column's."""
    for row in range(len(row_starts) - 1):
        for at in range(row_starts[row], row_starts[row + 1]):
            window[u(columns[at]), row] = codes[u(columns[at] if is_by_column else at)]


@inlined
def _level_code(codes: Floats, level: float) -> int:
    return int(codes[u(level)]) if 0 <= level < len(codes) else MISSING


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
