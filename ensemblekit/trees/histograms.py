"""Stored histograms: the cells of every column of a large node.

Only the smaller of two siblings is summed from its rows; the larger is their parent minus that.
"""

from ensemblekit.contracts.arrays import Array, Floats
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.intrinsics import add_to_quad, float_as_bits, load_quad, prefetch, quad, store_quad
from ensemblekit.trees.entries import store_cell
from ensemblekit.trees.packing import Packing
from ensemblekit.trees.sparse import SparseCodes, add_sparse_rows, fill_zero_cell
from ensemblekit.trees.state import BLOCK, BLOCK_PITCH, BYTE_CELLS, COUNT, NONE, QUAD, TILE_WORDS, Growth, Scratch

AHEAD = 32  # rows between asking memory for a row and using it
BYTE_LANES = BYTE_CELLS * QUAD


@inlined
def is_divided_by_rows(growth: Growth, node: int) -> bool:
    """Whether each task sums all columns of its own rows, rather than its own columns of all rows.

    The first has partial histograms to add up afterwards; the second has every task fetch every row.
    """
    return bool(growth.nodes.totals[node, COUNT] >= growth.min_rows_divided)


@helper
def sum_rows(growth: Growth, scratch: Scratch, node: int, task: int, n_tasks: int) -> None:
    """Sum this task's share of the node into its partial histogram."""
    spans, packing, partial = growth.nodes.spans[node], growth.table.by_row, growth.partials[task]
    shards, first_byte, stop_byte = range(task, len(spans), n_tasks), 0, len(packing.sizes)
    if n_tasks > 1 and not is_divided_by_rows(growth, node):
        shards, first_byte, stop_byte = range(len(spans)), growth.byte_shares[task], growth.byte_shares[task + 1]
    for byte in range(first_byte, stop_byte):
        for lane in range(packing.sizes[byte] * QUAD):
            partial[u(byte * BYTE_LANES + lane)] = 0.0
    for lane in range(0 if packing.n_words else len(partial)):
        partial[lane] = 0.0
    stop_word = (stop_byte + QUAD - 1) // QUAD
    for shard in shards:
        rows = growth.rows[shard][spans[shard, 0] : spans[shard, 1]]
        add_sparse_rows(growth.table.sparse, rows, growth.entries, partial)
        for first_word in range(first_byte // QUAD, stop_word, TILE_WORDS):
            for start in range(0, len(rows), BLOCK):
                words = packing.words[first_word:]
                if stop_word - first_word <= TILE_WORDS // 2:  # a constant count unrolls
                    _gather_block(growth, rows, start, words, TILE_WORDS // 2, scratch)
                else:
                    _gather_block(growth, rows, start, words, TILE_WORDS, scratch)
                for word in range(first_word, min(first_word + TILE_WORDS, stop_word)):
                    if growth.used_words[word]:
                        codes = scratch.words[(word - first_word) * BLOCK_PITCH :][: min(BLOCK, len(rows) - start)]
                        _add_four_bytes(partial[word * QUAD * BYTE_LANES :], codes, scratch.cells)


@inlined
def _gather_block(growth: Growth, rows: Array, start: int, by_row: Array, n_copied: int, scratch: Scratch) -> None:
    """Copy scattered rows to where they can be read in sequence, four bytes at a time."""
    entries, n_words = growth.entries, growth.table.by_row.n_words
    quarter = len(rows) >> 2 if growth.is_sorted else 0
    for k in range(min(BLOCK, len(rows) - start)):
        coming = _in_turn(rows, min(start + k + AHEAD, len(rows) - 1), quarter)
        prefetch(by_row, coming * n_words)
        if n_copied == TILE_WORDS:  # shorter rows seldom straddle two cache lines
            prefetch(by_row, coming * n_words + n_copied - 1)
        prefetch(entries, coming * 2)
        row = _in_turn(rows, start + k, quarter)
        store_cell(scratch.cells, k * QUAD, entries[u(row), 0], entries[u(row), 1])
        for word in range(n_copied):  # what it reads past the row's end goes unused
            scratch.words[u(word * BLOCK_PITCH + k)] = by_row[u(row * n_words + word)]


@inlined
def _in_turn(rows: Array, position: int, quarter: int) -> int:
    """Take rows from four distant places in turn. Neighbours in sorted data hit the same cells, and wait for them."""
    if quarter and position < 4 * quarter:
        position = (position & 3) * quarter + (position >> 2)
    return int(rows[u(position)])


@inlined
def _add_four_bytes(partial: Floats, codes: Array, cells: Floats) -> None:
    """Four bytes' cells fit in the first-level cache; a whole histogram doesn't."""
    for k in range(len(codes)):
        word, cell = codes[k], load_quad(cells, k * QUAD)
        for byte in range(4):
            add_to_quad(partial, byte * BYTE_LANES + (word >> 8 * byte & 255) * QUAD, cell)


@inlined
def complete_column(growth: Growth, column: int, smaller: int, larger: int, partials: Floats) -> None:
    """Add up the tasks' sums for one column of the smaller sibling, and take them from what was the parent's."""
    table, info = growth.table, growth.nodes.info
    start, n_bins = table.first_cell[u(column)] * QUAD, table.first_cell[u(column + 1)] - table.first_cell[u(column)]
    cells = growth.histograms[info[smaller].slot][start:]
    if table.by_row.n_words:
        _unpack(growth.table.by_row, column, n_bins, partials, cells)
    _collect_sparse(table.sparse, growth, column, smaller, partials, cells)
    if larger != NONE:
        parent = growth.histograms[info[larger].slot][start:]
        for code in range(n_bins):
            store_quad(parent, code * QUAD, load_quad(parent, code * QUAD) - load_quad(cells, code * QUAD))


@inlined
def _unpack(packing: Packing, column: int, n_bins: int, partials: Floats, cells: Floats) -> None:
    zero = quad(0.0, 0.0, 0.0, 0.0)
    byte, lowest, stride = packing.byte[column], packing.lowest[column], packing.stride[column]
    size, radix = packing.sizes[byte], n_bins - lowest
    for code in range(lowest):
        store_quad(cells, code * QUAD, zero)
    own = cells[lowest * QUAD :]
    for task in range(len(partials)):
        part = partials[task][byte * BYTE_LANES :]
        for digit in range(radix):
            store_quad(
                own,
                digit * QUAD,
                load_quad(part, digit * stride * QUAD) + (load_quad(own, digit * QUAD) if task else zero),
            )
        for other in range(1, size // radix):  # every other setting of the byte's remaining digits
            first = other // stride * stride * radix + other % stride
            for digit in range(radix):
                add_to_quad(own, digit * QUAD, load_quad(part, (first + digit * stride) * QUAD))


@inlined
def _collect_sparse(
    sparse: SparseCodes | None, growth: Growth, column: int, node: int, partials: Floats, cells: Floats
) -> None:
    if sparse is not None:
        start, stop = growth.table.first_cell[u(column)], growth.table.first_cell[u(column + 1)]
        for code in range(stop - start):
            total = load_quad(partials[0], (start + code) * QUAD)
            for task in range(1, len(partials)):
                total = total + load_quad(partials[task], (start + code) * QUAD)
            store_quad(cells, code * QUAD, total)
        fill_zero_cell(cells, stop - start, sparse.zero_codes[column], growth.nodes.totals[node])


@inlined
def read_column(cells: Floats, n_bins: int, scratch: Scratch) -> int:
    """Put a column's filled codes and their running sums in the scratch, and return their number."""
    n_filled, total = 0, quad(0.0, 0.0, 0.0, 0.0)
    for code in range(n_bins):
        total = total + load_quad(cells, code * QUAD)
        store_quad(scratch.running, n_filled * QUAD, total)
        scratch.filled[u(n_filled)] = code
        n_filled += float_as_bits(cells[u(code * QUAD + COUNT)]) != 0
    return n_filled
