"""Summing a node's rows into the tasks' partial histograms. Most of a large fit's time is spent here."""

from ensemblekit.contracts.arrays import Array, Ints
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.intrinsics import add_to_pair, load_pair, prefetch, store_pair
from ensemblekit.trees.cells import PAIR
from ensemblekit.trees.sparse import add_sparse_rows
from ensemblekit.trees.state import AHEAD, BLOCK, BYTE_CELLS, COUNT, HALF_TILE, TILE_WORDS, WORD, Growth, Scratch

BYTE_LANES = BYTE_CELLS * PAIR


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
        for lane in range(packing.sizes[byte] * PAIR):
            partial[u(byte * BYTE_LANES + lane)] = 0
    first_cell = growth.table.first_cell
    for column in growth.columns[: 0 if packing.n_words else len(growth.columns)]:  # no other column is read
        for lane in range(first_cell[u(column)] * PAIR, first_cell[u(column + 1)] * PAIR):
            partial[u(lane)] = 0
    stop_word = (stop_byte + WORD - 1) // WORD
    for shard in shards:
        rows = growth.rows[shard][spans[shard, 0] : spans[shard, 1]]
        add_sparse_rows(growth.table.sparse, rows, growth.entries, partial)
        for first_word in range(first_byte // WORD, stop_word, TILE_WORDS):
            n_words = min(TILE_WORDS, stop_word - first_word)
            for start in range(0, len(rows), BLOCK):
                size = _gather_block(growth, rows, start, packing.words[first_word:], n_words > HALF_TILE, scratch)
                for word in range(n_words):
                    codes = scratch.words[word // HALF_TILE * HALF_TILE * BLOCK + word % HALF_TILE :]
                    own = partial[(first_word + word) * WORD * BYTE_LANES :]
                    if growth.used_bytes[first_word + word] > 2:  # each constant compiles to a loop of its own
                        _add_bytes(own, codes, scratch.packed, size, True)
                    elif growth.used_bytes[first_word + word]:
                        _add_bytes(own, codes, scratch.packed, size, False)


@inlined
def _gather_block(growth: Growth, rows: Array, start: int, by_row: Array, is_whole: bool, scratch: Scratch) -> int:
    """Copy a block's entries, and one or both halves of a tile of its codes, to where they can be read in sequence."""
    entries, n_words, size = growth.entries, growth.table.by_row.n_words, min(BLOCK, len(rows) - start)
    _list_in_turn(rows, start, min(start + BLOCK + AHEAD, len(rows)), scratch.block)
    for k in range(size):
        row, coming = scratch.block[k], scratch.block[k + AHEAD]
        prefetch(by_row, coming * n_words)
        prefetch(entries, coming * PAIR)
        store_pair(scratch.packed, k * PAIR, load_pair(entries, row * PAIR))
        store_pair(scratch.words, k * HALF_TILE, load_pair(by_row, row * n_words))  # past the row's end goes unused
        if is_whole:
            prefetch(by_row, coming * n_words + TILE_WORDS - 1)
            store_pair(scratch.words, (BLOCK + k) * HALF_TILE, load_pair(by_row, row * n_words + HALF_TILE))
    return size


@inlined
def _list_in_turn(rows: Array, start: int, stop: int, block: Array) -> None:
    """Take rows from four distant places in turn. Neighbours in sorted data hit the same cells, and wait for them."""
    quarter, own = len(rows) >> 2, rows[start >> 2 :]
    for k in range(stop - start >> 2):
        for place in range(4):
            block[4 * k + place] = own[u(k + place * quarter)]
    for position in range(stop & -4, stop):
        block[u(position - start)] = rows[u(position)]


@inlined
def _add_bytes(partial: Ints, codes: Array, entries: Ints, size: int, is_whole: bool) -> None:
    """All four of a word's bytes, or the first two. Their cells fit in the first-level cache; a histogram doesn't."""
    for k in range(size):
        word, entry = codes[k * HALF_TILE], load_pair(entries, k * PAIR)
        for byte in range(WORD):
            if byte < 2 or is_whole:
                add_to_pair(partial, byte * BYTE_LANES + (word >> 8 * byte & 255) * PAIR, entry)
