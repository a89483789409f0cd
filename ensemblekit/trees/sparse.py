"""Growing on sparse codes. Only stored values are visited; the cell of zero is what they leave of the node's total."""

from typing import Any, NamedTuple

import numpy as np

from ensemblekit.contracts.arrays import Array, Ints
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.intrinsics import add_to_pair, choose, load_pair, prefetch
from ensemblekit.trees.cells import PAIR

AHEAD = 8  # rows between asking memory for a row and using it
LINE_CELLS = 16  # in a cache line
SEARCH_COST = 12  # stored values that can be read in the time of one binary search


class SparseCodes(NamedTuple):
    row_starts: Ints
    cells: Array  # by row: where each stored value's cell is in a histogram
    column_starts: Ints
    rows: Array  # by column: each stored value's row, ascending
    codes: Array  # and its code
    zero_codes: Array  # (columns,)


def lay_out_sparse(codes: Any, zero_codes: Array, first_cell: Ints) -> SparseCodes:
    by_column, cells = codes.tocsc(), first_cell.astype(np.uint32)[codes.indices] + codes.data
    starts, rows = by_column.indptr.astype(np.int64), by_column.indices.astype(np.uint32)
    return SparseCodes(codes.indptr.astype(np.int64), cells, starts, rows, by_column.data, zero_codes.copy())


def divisible_columns(sparse: SparseCodes, min_rows_leaf: int) -> Ints:
    """One side of a cut has only stored values, so a column needs a leaf's worth. If none has, the fullest stand in."""
    n_stored = np.diff(sparse.column_starts)
    return np.flatnonzero(n_stored >= min(min_rows_leaf, n_stored.max()))


@inlined
def add_sparse_rows(sparse: SparseCodes | None, rows: Array, entries: Ints, histogram: Ints) -> None:
    if sparse is not None:
        starts, cells, last = sparse.row_starts, sparse.cells, len(rows) - 1
        for k in range(len(rows)):
            prefetch(starts, rows[u(min(k + 2 * AHEAD, last))])
            coming = rows[u(min(k + AHEAD, last))]
            prefetch(entries, coming * PAIR)
            for at in range(starts[coming], starts[coming + 1] + LINE_CELLS - 1, LINE_CELLS):
                prefetch(cells, min(at, starts[coming + 1]))
            entry, start, stop = load_pair(entries, rows[k] * PAIR), starts[rows[k]], starts[rows[k] + 1]
            for at in range(start, stop - 3, 4):  # read first, so that no addition has to wait for a reading
                for cell in (cells[u(at)], cells[u(at + 1)], cells[u(at + 2)], cells[u(at + 3)]):
                    add_to_pair(histogram, cell * PAIR, entry)
            for at in range(stop - (stop - start & 3), stop):
                add_to_pair(histogram, cells[u(at)] * PAIR, entry)


@inlined
def stored_at(sparse: SparseCodes, column: int, row: int) -> int:
    """Where the row's value is stored in the column, or -1."""
    at, remaining = sparse.column_starts[column], sparse.column_starts[column + 1] - sparse.column_starts[column]
    while remaining > 1:
        half = remaining >> 1
        at = choose(sparse.rows[u(at + half)] <= row, at + half, at)
        remaining -= half
    return int(at) if remaining and sparse.rows[u(at)] == row else -1


@helper
def spread_column(sparse: SparseCodes | None, column: int, rows: Array, codes: Array) -> None:
    """Write these rows' codes of one column where a dense column would have them."""
    if sparse is not None:
        start, stop = sparse.column_starts[column], sparse.column_starts[column + 1]
        is_searched, zero = stop - start > SEARCH_COST * len(rows), sparse.zero_codes[column]
        is_crowded = not is_searched and len(rows) > 0 and rows[-1] - rows[0] < 16 * len(rows)
        if is_crowded:  # filling the rows between them too is quicker
            for row in range(u(rows[0]), u(rows[-1] + 1)):
                codes[row] = zero
        else:
            for row in rows:
                at = stored_at(sparse, column, row) if is_searched else -1
                codes[row] = zero if at < 0 else sparse.codes[u(at)]
        for at in range(start, start if is_searched else stop):
            codes[sparse.rows[u(at)]] = sparse.codes[u(at)]
