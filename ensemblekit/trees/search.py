"""The best split of a node, among the columns drawn for it.

Alone, a short column is a chain of small steps that each wait for the one before. So columns wait in two batches, and
take each step together: *pending* ones in the scratch histogram, and *ready* ones as running sums.
"""

from typing import Any

import numpy as np

from ensemblekit.data.coding import MISSING
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.intrinsics import call_address, holds_bytes, load_pair, reference_to, store_pair
from ensemblekit.trees.candidates import try_batch, try_column
from ensemblekit.trees.cells import PAIR
from ensemblekit.trees.columns import (
    add_columns,
    add_sparse_column,
    drain,
    gather_codes,
    sort_flagged,
    sum_sides,
    take_flagged,
)
from ensemblekit.trees.cuts import random_code
from ensemblekit.trees.draws import FOR_CUT, uniform
from ensemblekit.trees.histograms import column_lanes, copy_stored_column, prefetch_column
from ensemblekit.trees.levels import order_levels
from ensemblekit.trees.node_view import View, gather_rows, is_allowed, release_rows, view_node
from ensemblekit.trees.planes import PLANE_BINS, bin_projections
from ensemblekit.trees.routing import OBLIQUE
from ensemblekit.trees.state import FLAG_RUN, NONE, PENDING_LANES, READY_LANES, SHORT_COLUMN, WEIGHT, Growth, Scratch

CACHED_LANES = 1 << 14  # a larger histogram has left the core's own cache by the time that it is searched


@helper
def search_node(
    growth: Growth, scratch: Scratch, node: int, best: int, first_rank: int, stop_rank: int, task: int, n_tasks: int
) -> None:
    """Try this task's share of a range of the node's draws, and keep the best split in the row `best` of the nodes."""
    rules, found, view = growth.rules, growth.nodes.info[best], reference_to(view_node(growth, scratch, node, best))
    slot, found.gain = growth.nodes.info[node].slot, -np.inf
    if slot == NONE:
        gather_rows(growth, scratch, view)
    is_screened = slot == NONE and first_rank == 0 and view.width == PAIR and 2 < view.n_rows <= rules.max_rows_screened
    if is_screened:
        call_address(rules.screen, (growth, scratch, view))
    takes_first = first_rank > 0 or view.n_rows == 2  # past the usual draws any will do; two rows have only one
    rank, n_pending, n_ready, base, size = first_rank, 0, 0, 0, 0
    while True:
        rank = _next_draw(growth, scratch, node, rank, stop_rank, is_screened, task, n_tasks)
        is_last = takes_first or rank == stop_rank
        if n_pending and (is_last or rules.plane_size or base * view.width > PENDING_LANES):
            _try_pending(growth, scratch, view, scratch.pending[:n_pending])
            n_pending = base = 0
        if n_ready and (is_last or size * view.width > READY_LANES):
            try_batch(growth, scratch, view, scratch.ready_cells, scratch.in_order, scratch.ready[:n_ready], False)
            n_ready = size = 0
        if rank == stop_rank or (takes_first and found.gain > -np.inf):
            break
        column = OBLIQUE if rules.plane_size else growth.draws[node & 1, u(rank)]
        is_ordered, n_cells, code = column == OBLIQUE or not growth.table.is_categorical[u(column)], NONE, 0
        if is_ordered and slot != NONE and rules.stores_pairs and not rules.random_cuts:
            n_cells = _take_stored(growth, scratch, view, slot, column, rank, size)
        elif is_ordered and slot == NONE and rules.draws_cuts_first:
            n_cells, code = _draw_cut(growth, scratch, view, column, rank, size)
        if n_cells > 0:
            _describe(scratch.ready[u(n_ready)], column, rank, size - code, size, size + n_cells)
            n_ready, size = n_ready + 1, size + n_cells
        n_bins = _add_pending(growth, scratch, view, slot, column, rank, base) if n_cells == NONE else 0
        if n_bins:
            _describe(scratch.pending[u(n_pending)], column, rank, base, 0, n_bins)
            n_pending, base = n_pending + 1, base + (n_bins + FLAG_RUN - 1 & -FLAG_RUN)
        rank += 1
    if slot == NONE:
        release_rows(growth, scratch, view)


@inlined
def _next_draw(
    growth: Growth, scratch: Scratch, node: int, first: int, stop: int, is_screened: bool, task: int, n_tasks: int
) -> int:
    """The first draw in the range that is this task's and may have a cut, or else `stop`."""
    if growth.rules.plane_size:
        return min(first + (task - first) % n_tasks, stop)
    slot, constant, draws = growth.nodes.info[node].slot, growth.nodes.info[node].constant, growth.draws[node & 1]
    for rank in range(first, stop):
        column = draws[u(rank)]
        if (n_tasks > 1 and growth.owners[u(column)] != task) or (is_screened and scratch.bounds[u(rank)] == -np.inf):
            continue
        has_none = (constant & _bit_of(column)) != 0 if slot == NONE else growth.is_spent[u(slot), u(column)]
        if not has_none and _may_interact(growth, node, column):
            return rank
    return stop


@inlined
def _bit_of(column: int) -> int:
    return int(u(column) < 64) << (column & 63)


@inlined
def _may_interact(growth: Growth, node: int, column: int) -> bool:
    sets = growth.rules.interactions
    shared = sets.shape[1] == 0
    for word in range(sets.shape[1]):
        shared |= (sets[column, word] & growth.nodes.interactions[node, word]) != 0
    return bool(shared)


@inlined
def _describe(segment: Any, column: int, rank: int, base: int, start: int, stop: int) -> None:
    segment.column, segment.rank, segment.base, segment.start, segment.stop = column, rank, base, start, stop


@inlined
def _take_stored(growth: Growth, scratch: Scratch, view: View, slot: int, column: int, rank: int, size: int) -> int:
    """Try a long column where it is, or copy a short one to the ready cells. Return how many were copied."""
    cells = growth.histograms[u(slot)][column_lanes(growth, column)]
    n_cells, has_cuts = len(cells) // PAIR, False
    if n_cells > SHORT_COLUMN or cells[0]:
        if growth.histograms.shape[1] > CACHED_LANES and rank + 1 < growth.rules.tries:
            prefetch_column(growth, slot, growth.draws[view.node & 1, u(rank + 1)])
        has_cuts, n_cells = try_column(growth, scratch, view, column, rank, cells, scratch.in_order[:n_cells]), 0
    for code in range(n_cells):
        store_pair(scratch.ready_cells, (size + code) * PAIR, load_pair(cells, code * PAIR))
        has_cuts |= is_allowed(view, cells[code * PAIR])
    if not has_cuts:
        growth.is_spent[u(slot), u(column)] = True
    return n_cells * has_cuts


@inlined
def _draw_cut(growth: Growth, scratch: Scratch, view: View, column: int, rank: int, size: int) -> tuple[int, int]:
    """Sum a random cut into the ready cells. Return their number, or NONE if it needs a histogram, and its code."""
    lowest, highest = gather_codes(scratch, growth.table.by_column[u(column)], view.n_rows)
    if lowest == highest:
        growth.nodes.info[view.node].constant |= _bit_of(column)
        return 0, 0
    if lowest == MISSING:
        return NONE, 0
    code = random_code(lowest, highest, uniform(growth.targets.seed, view.node, rank, FOR_CUT))
    sum_sides(scratch, view, code, scratch.ready_cells[u(size * view.width) :])
    return 2, code


@inlined
def _add_pending(growth: Growth, scratch: Scratch, view: View, slot: int, column: int, rank: int, base: int) -> int:
    """Return the column's number of bins, or 0 if it has no cut. A stored or sparse one is added at once."""
    table = growth.table
    if column == OBLIQUE:
        bin_projections(table.centres, growth, scratch, view.node, rank)
    n_bins = PLANE_BINS if column == OBLIQUE else int(table.first_cell[u(column + 1)] - table.first_cell[u(column)])
    if slot != NONE:
        copy_stored_column(growth, scratch, view, slot, column, base)
    elif table.sparse is not None:
        return n_bins if add_sparse_column(table.sparse, scratch, view, column, base) else 0
    return n_bins


@inlined
def _try_pending(growth: Growth, scratch: Scratch, view: View, segments: Any) -> None:
    """Turn the pending columns into running sums, in one list, and try them. Until then `stop` counts their bins."""
    table, width, n_filled, constant = growth.table, view.width, 0, 0
    if table.sparse is None and growth.nodes.info[view.node].slot == NONE:
        add_columns(scratch, view, scratch.codes if growth.rules.plane_size else table.by_column, segments)
    for own in segments:
        own.start, n_bins = n_filled, own.stop
        if not holds_bytes(table.by_column) and table.sparse is None and n_bins > max(256, 8 * view.n_rows**2):
            rows = scratch.rows[: view.n_rows]
            n_filled = sort_flagged(scratch, table.by_column[own.column], rows, own.base, n_filled)
        else:
            n_filled = take_flagged(scratch, own.base, n_bins, n_filled)
        own.stop = n_filled
        constant |= _bit_of(own.column) * (own.stop - own.start == 1)
        if own.column != OBLIQUE and table.is_categorical[u(own.column)] and own.stop - own.start > 2:
            prior = growth.rules.level_smoothing * growth.nodes.totals[0, WEIGHT]
            order_levels(scratch, view, scratch.filled[u(own.start) : u(own.stop)], own.base, prior)
        for lane in range(0, width if own.start else 0, PAIR):  # so that the sum starts again from 0
            at = scratch.filled[u(own.start)] * width + lane
            store_pair(scratch.histogram, at, load_pair(scratch.histogram, at) - load_pair(scratch.whole, lane))
    if constant:  # tasks may overwrite each other's bits, which only costs time
        growth.nodes.info[view.node].constant |= constant
    drain(scratch, n_filled, width)
    try_batch(growth, scratch, view, scratch.running, scratch.filled, segments, growth.rules.random_cuts)
