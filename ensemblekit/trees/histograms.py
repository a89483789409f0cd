"""Stored histograms: the cells of every column of a large node.

Only the smaller of two siblings is summed from its rows; the larger is their parent minus that.
"""

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.intrinsics import load_quad, prefetch, store_quad
from ensemblekit.trees.entries import store_cell
from ensemblekit.trees.state import BLOCK, BLOCK_PITCH, COUNT, NONE, QUAD, TILE_WORDS, Growth, Scratch

AHEAD = 24  # rows between asking memory for a row and using it


@helper
def fill_histogram(growth: Growth, scratch: Scratch, node: int, task: int, n_tasks: int) -> None:
    """Sum this task's shards of the node: task 0 into the node's slot, the others into their own."""
    info, spans, table = growth.nodes.info[node], growth.nodes.spans[node], growth.table
    histogram = growth.histograms[-task if task else info.slot]
    for i in range(len(histogram)):
        histogram[i] = 0.0
    for shard in range(task, len(spans), n_tasks):
        rows = growth.rows[info.depth & 1, shard][spans[shard, 0] : spans[shard, 1]]
        for start in range(0, len(rows), BLOCK):
            for first_word in range(0, table.n_words, TILE_WORDS):
                by_row = table.by_row[first_word:]
                _gather_block(rows[start:], growth.entries, by_row, table.n_words, scratch.cells, scratch.words)
                for word in range(first_word, min(first_word + TILE_WORDS, table.n_words)):
                    if growth.used_words[word]:
                        codes = scratch.words[(word - first_word) * BLOCK_PITCH :][: min(BLOCK, len(rows) - start)]
                        _add_four_columns(histogram, table.first_cell[word * QUAD :], codes, scratch.cells)


@helper
def _gather_block(rows: Array, entries: Floats, by_row: Array, n_words: int, cells: Floats, words: Array) -> None:
    """Copy scattered rows to where they can be read in sequence, four columns at a time."""
    for k in range(min(BLOCK, len(rows))):
        coming = rows[u(min(k + AHEAD, len(rows) - 1))]
        prefetch(by_row, coming * n_words)
        prefetch(by_row, coming * n_words + TILE_WORDS - 1)
        prefetch(entries, coming * 2)
        row = rows[u(k)]
        store_cell(cells, k * QUAD, entries[u(row), 0], entries[u(row), 1])
        for word in range(TILE_WORDS):  # a fixed count unrolls; what it reads past the row's end goes unused
            words[u(word * BLOCK_PITCH + k)] = by_row[u(row * n_words + word)]


@helper
def _add_four_columns(histogram: Floats, first_cell: Ints, codes: Array, cells: Floats) -> None:
    """Four columns' cells fit in the first-level cache; a whole histogram doesn't."""
    first, second = histogram[first_cell[0] * QUAD :], histogram[first_cell[1] * QUAD :]
    third, fourth = histogram[first_cell[2] * QUAD :], histogram[first_cell[3] * QUAD :]
    for k in range(len(codes)):
        word, cell = codes[k], load_quad(cells, k * QUAD)
        add_to_cell(first, (word & 255) * QUAD, cell)
        add_to_cell(second, (word >> 8 & 255) * QUAD, cell)
        add_to_cell(third, (word >> 16 & 255) * QUAD, cell)
        add_to_cell(fourth, (word >> 24) * QUAD, cell)


@inlined
def add_to_cell(cells: Floats, at: int, addend: float) -> None:
    store_quad(cells, at, load_quad(cells, at) + addend)


@inlined
def complete_column(growth: Growth, column: int, summed_slot: int, parent_slot: int, n_tasks: int) -> None:
    """Add up the tasks' sums for one column, and turn the parent's cells into the sibling's."""
    start, stop = growth.table.first_cell[column] * QUAD, growth.table.first_cell[column + 1] * QUAD
    summed = growth.histograms[summed_slot]
    for task in range(1, n_tasks):
        part = growth.histograms[-task]
        for at in range(start, stop, QUAD):
            add_to_cell(summed, at, load_quad(part, at))
    if parent_slot != NONE:
        parent = growth.histograms[parent_slot]
        for at in range(start, stop, QUAD):
            store_quad(parent, at, load_quad(parent, at) - load_quad(summed, at))


@inlined
def list_filled(cells: Floats, n_bins: int, filled: Ints) -> int:
    """Write the codes that have rows into `filled`, and return their number."""
    n_filled = 0
    for code in range(n_bins):
        filled[u(n_filled)] = code
        n_filled += cells[u(code * QUAD + COUNT)] > 0
    return n_filled
