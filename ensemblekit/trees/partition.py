"""Moving a node's rows to its children."""

from ensemblekit.contracts.arrays import Array
from ensemblekit.kernels import inlined, u
from ensemblekit.trees.routing import OBLIQUE, is_above, is_beyond, is_in_set
from ensemblekit.trees.sparse import spread_column
from ensemblekit.trees.state import NONE, Growth, Scratch


@inlined
def partition_rows(growth: Growth, scratch: Scratch, node: int, shard: int) -> None:
    """Copy one shard's rows to the other half of the buffer: left ones from the front, right ones from the back."""
    table, nodes, info = growth.table, growth.nodes, growth.nodes.info[node]
    start, stop, rule = nodes.spans[node, shard, 0], nodes.spans[node, shard, 1], info.rule
    source, target = growth.rows[info.depth & 1, shard], growth.rows[~info.depth & 1, shard]
    spread_column(table.sparse, info.column, source[start:stop], scratch.codes)
    codes = table.by_column[max(info.column, 0)] if table.sparse is None else scratch.codes
    ends = start, stop - 1
    if info.column == OBLIQUE:
        plane = nodes.planes[node]
        for k in range(start, stop):
            goes_right = is_beyond(table.centres, plane, table.by_column, table.first_cell, source[u(k)])
            ends = _place(target, ends, source[u(k)], goes_right)
    elif rule < 0:
        for k in range(start, stop):
            ends = _place(target, ends, source[u(k)], is_in_set(nodes.level_sets, node, codes[u(source[u(k)])]))
    else:
        for k in range(start, stop):
            ends = _place(target, ends, source[u(k)], is_above(codes, source[u(k)], rule))
    left, right = nodes.spans[info.child, shard], nodes.spans[info.child + 1, shard]
    left[0], left[1], right[0], right[1] = start, ends[0], ends[0], stop


@inlined
def _place(target: Array, ends: tuple[int, int], row: int, goes_right: bool) -> tuple[int, int]:
    """Write at both ends and advance one, which needs no branch."""
    target[u(ends[0])] = target[u(ends[1])] = row
    return ends[0] + 1 - goes_right, ends[1] - goes_right


@inlined
def record_leaves(growth: Growth, n_nodes: int, shard: int) -> None:
    for node in range(n_nodes):
        info, span = growth.nodes.info[node], growth.nodes.spans[node, shard]
        if info.child == NONE:
            rows, leaf = growth.rows[info.depth & 1, shard], ~info.number
            for k in range(span[0], span[1]):
                growth.leaves[u(rows[u(k)])] = leaf
