"""The jobs that growing a tree consists of, each divided into one task per thread."""

from collections.abc import Callable
from threading import Lock
from typing import Any

import numba

from ensemblekit.kernels import inlined
from ensemblekit.kernels.compiling import compile_apart
from ensemblekit.kernels.intrinsics import ReferenceType
from ensemblekit.trees.entries import enter_rows, measure
from ensemblekit.trees.histograms import complete_columns
from ensemblekit.trees.node_view import VIEW_REFERENCE
from ensemblekit.trees.partition import partition_rows, record_leaves
from ensemblekit.trees.search import search_node
from ensemblekit.trees.small_nodes import screen_small_node
from ensemblekit.trees.state import NONE, ROWS_PER_TASK, Growth, Scratch
from ensemblekit.trees.summing import is_divided_by_rows, sum_rows

#: The kinds of job. Each comes with two numbers, `first` and `second`.
MEASURE, ENTER, SPLIT, SEARCH, SEARCH_ONLY, SEARCH_ON, RECORD = range(7)

_compiled: dict[Any, Any] = {}
_compiling = Lock()


def task_address(growth: Growth, scratch: Scratch) -> int:
    return _address(_do_task, growth, scratch, *[numba.int64] * 5)


def screen_address(growth: Growth, scratch: Scratch) -> int:
    """Apart from the tasks, because most boosters have no node small enough to screen."""
    return _address(screen_small_node, growth, scratch, VIEW_REFERENCE)


def _address(function: Callable[..., None], growth: Growth, scratch: Scratch, *others: Any) -> int:
    """Of the function compiled for this kind of table."""
    key = function, growth.table.sparse is None, growth.table.centres is None, scratch.codes.dtype
    with _compiling:
        if key not in _compiled:
            references = ReferenceType(numba.typeof(growth)), ReferenceType(numba.typeof(scratch))
            _compiled[key] = compile_apart(function, (*references, *others), "")
    return int(_compiled[key].address)


@inlined
def own_row(growth: Growth, task: int, node: int) -> int:
    """The row of the nodes' arrays in which a task leaves its result for one of two siblings."""
    return len(growth.nodes.info) - ROWS_PER_TASK * (task + 1) + (node & 1)


@inlined
def further_tries(growth: Growth, n_tried: int) -> int:
    """Where the next run of draws ends, for a node that these couldn't split."""
    return int(min(2 * n_tried + 16, growth.rules.most_tries))


def _do_task(growth: Growth, scratch: Scratch, kind: int, first: int, second: int, task: int, n_tasks: int) -> None:
    """Searches are divided by column, and all else by shard.

    - SPLIT partitions the node `first`, if any, whose smaller child is `second`.
    - SEARCH tries the usual draws for the smaller sibling `first` and the larger one `second`, if any.
    - SEARCH_ONLY does so where their histograms are already complete.
    - SEARCH_ON tries further draws for `first`, from number `second` on.
    - RECORD notes each row's leaf, in a tree of `first` nodes.
    """
    info, rules = growth.nodes.info, growth.rules
    if kind in (SEARCH, SEARCH_ONLY, SEARCH_ON):
        if kind == SEARCH and info[first].slot != NONE:
            partials = growth.partials[:n_tasks]
            if not is_divided_by_rows(growth, first):
                sum_rows(growth, scratch, first, task, n_tasks)
                partials = growth.partials[task : task + 1]
            complete_columns(growth, first, second, partials, task, n_tasks)
        first_rank, stop_rank = (0, rules.tries) if kind != SEARCH_ON else (second, further_tries(growth, second))
        for node in (first, NONE if kind == SEARCH_ON else second):
            if node != NONE and info[node].is_open:
                best = node if n_tasks == 1 else own_row(growth, task, node)
                search_node(growth, scratch, node, best, first_rank, stop_rank, task, n_tasks)
        return
    for shard in range(task, len(growth.rows), n_tasks):
        if kind == MEASURE:
            measure(growth, shard, growth.nodes.totals[own_row(growth, shard, 0)])
        elif kind == ENTER:
            enter_rows(growth, shard, growth.nodes.totals[own_row(growth, shard, 0)])
        elif kind == RECORD:
            record_leaves(growth, first, shard)
        elif first != NONE:
            partition_rows(growth, scratch, first, second, shard)
    if kind == SPLIT and info[second].slot != NONE and is_divided_by_rows(growth, second):
        sum_rows(growth, scratch, second, task, n_tasks)
