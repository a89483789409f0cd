"""Moving a node's rows to its children."""

from ensemblekit.contracts.arrays import Array
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.intrinsics import prefetch
from ensemblekit.trees.routing import OBLIQUE, is_above, is_beyond, is_in_set
from ensemblekit.trees.sparse import spread_column
from ensemblekit.trees.state import NONE, Growth, Scratch

RUN, AHEAD = 16, 1024  # every so many rows, the codes this many rows on are asked for


@helper
def partition_rows(growth: Growth, scratch: Scratch, node: int, smaller: int, shard: int) -> None:
    """The larger child's rows close up in place, and the smaller one's follow them. Both stay in order."""
    table, nodes, info = growth.table, growth.nodes, growth.nodes.info[node]
    start, stop, rule = nodes.spans[node, shard, 0], nodes.spans[node, shard, 1], info.rule
    rows, aside, left_is_smaller = growth.rows[shard][start:stop], scratch.rows, smaller == info.child
    spread_column(table.sparse, info.column, rows, scratch.codes)
    codes = table.by_column[max(info.column, 0)] if table.sparse is None else scratch.codes
    n_aside = 0
    if info.column == OBLIQUE:
        for k in range(len(rows)):
            goes_right = is_beyond(table.centres, nodes.planes[node], table.by_column, table.first_cell, rows[k])
            n_aside = _place(rows, k, aside, n_aside, goes_right != left_is_smaller)
    elif rule < 0:
        goes_aside = scratch.filled  # a look-up by code is quicker than a bit of the set
        for code in range(min(table.first_cell[info.column + 1] - table.first_cell[info.column], 256)):
            goes_aside[code] = is_in_set(nodes.level_sets, node, code) != left_is_smaller
        for k in range(len(rows)):
            n_aside = _place(rows, k, aside, n_aside, goes_aside[codes[rows[k]]])
    else:
        for run in range(0, len(rows), RUN):
            prefetch(codes, rows[u(min(run + AHEAD, len(rows) - 1))])
            for k in range(run, min(run + RUN, len(rows))):
                n_aside = _place(rows, k, aside, n_aside, is_above(codes, rows[u(k)], rule) != left_is_smaller)
    tail = rows[len(rows) - n_aside :]
    for k in range(n_aside):
        tail[k] = aside[k]
    front, back = nodes.spans[2 * info.child + 1 - smaller, shard], nodes.spans[smaller, shard]
    front[0], front[1], back[0], back[1] = start, stop - n_aside, stop - n_aside, stop


@inlined
def _place(rows: Array, k: int, aside: Array, n_aside: int, goes_aside: bool) -> int:
    """Write to both places and advance one, which needs no branch."""
    rows[u(k - n_aside)] = aside[u(n_aside)] = rows[u(k)]
    return n_aside + goes_aside


@inlined
def record_leaves(growth: Growth, n_nodes: int, shard: int) -> None:
    rows = growth.rows[shard]
    for node in range(n_nodes):
        info, span = growth.nodes.info[node], growth.nodes.spans[node, shard]
        if info.child == NONE:
            leaf = ~info.number
            for k in range(span[0], span[1]):
                growth.leaves[rows[u(k)]] = leaf
