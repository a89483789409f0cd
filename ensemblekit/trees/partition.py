"""Moving a node's rows to its children."""

import numpy as np

from ensemblekit.contracts.arrays import Array
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.intrinsics import count_bits, prefetch, store_reordered, take_flags
from ensemblekit.trees.routing import OBLIQUE, is_above, is_beyond, is_in_set
from ensemblekit.trees.sparse import spread_column
from ensemblekit.trees.state import NONE, Growth, Scratch

RUN, AHEAD = 256, 1024  # rows are flagged a run at a time, while the codes this many rows on are asked for
#: For each byte, the positions of its set bits and then of the others.
SET_BITS_FIRST = (
    np.argsort(~np.arange(256)[:, None] >> np.arange(8) & 1, kind="stable").astype(np.uint8).view(np.int64)[:, 0]
)


@helper
def partition_rows(growth: Growth, scratch: Scratch, node: int, smaller: int, shard: int) -> None:
    """The larger child's rows close up in place, and the smaller one's follow them. Both stay in order."""
    table, nodes, info = growth.table, growth.nodes, growth.nodes.info[node]
    start, stop, rule = nodes.spans[node, shard, 0], nodes.spans[node, shard, 1], info.rule
    rows, aside, left_is_smaller = growth.rows[shard][start:stop], scratch.rows, smaller == info.child
    spread_column(table.sparse, info.column, rows, scratch.codes[0])
    codes = table.by_column[max(info.column, 0)] if table.sparse is None else scratch.codes[0]
    goes_right, level_goes_right, n_aside = scratch.flags, scratch.filled, 0
    for code in range(min(table.first_cell[info.column + 1] - table.first_cell[info.column], 256) if rule < 0 else 0):
        level_goes_right[code] = is_in_set(nodes.level_sets, node, code)  # quicker to look up than a bit
    for first in range(0, len(rows), RUN):
        run = rows[first : first + RUN]
        for k in range(first + AHEAD, min(first + AHEAD + RUN, len(rows)), 16):
            prefetch(codes, rows[u(k)])
        if info.column == OBLIQUE:
            for k in range(len(run)):
                goes_right[k] = is_beyond(table.centres, nodes.planes[node], table.by_column, table.first_cell, run[k])
        elif rule < 0:
            for k in range(len(run)):
                goes_right[k] = level_goes_right[codes[run[k]]]
        else:
            for k in range(len(run)):
                goes_right[k] = is_above(codes, run[k], rule)
        n_aside = _place(rows, first, len(run), goes_right, left_is_smaller, aside, n_aside)
    tail = rows[len(rows) - n_aside :]
    for k in range(n_aside):
        tail[k] = aside[k]
    front, back = nodes.spans[2 * info.child + 1 - smaller, shard], nodes.spans[smaller, shard]
    front[0], front[1], back[0], back[1] = start, stop - n_aside, stop - n_aside, stop


@inlined
def _place(rows: Array, first: int, size: int, flags: Array, is_inverted: bool, aside: Array, n_aside: int) -> int:
    """Move the flagged rows of a run aside and close up the others, eight at a time. This clears the flags."""
    for at in range(0, size - 63, 64):
        bits = take_flags(flags, at) ^ -int(is_inverted)
        for k in range(first + at, first + at + 64, 8):
            store_reordered(aside, n_aside, rows[u(k) :], SET_BITS_FIRST[bits & 255])
            store_reordered(rows, k - n_aside, rows[u(k) :], SET_BITS_FIRST[~bits & 255])
            n_aside, bits = n_aside + count_bits(bits & 255), bits >> 8
    for at in range(size & -64, size):  # write to both places and advance one, which needs no branch
        rows[u(first + at - n_aside)] = aside[u(n_aside)] = rows[u(first + at)]
        n_aside, flags[u(at)] = n_aside + (flags[u(at)] ^ is_inverted), 0
    return n_aside


@inlined
def record_leaves(growth: Growth, n_nodes: int, shard: int) -> None:
    rows = growth.rows[shard]
    for node in range(n_nodes):
        info, span = growth.nodes.info[node], growth.nodes.spans[node, shard]
        if info.child == NONE:
            leaf = ~info.number
            for k in range(span[0], span[1]):
                if len(growth.leaves):
                    growth.leaves[rows[u(k)]] = leaf
                else:
                    growth.short_leaves[rows[u(k)]] = leaf
