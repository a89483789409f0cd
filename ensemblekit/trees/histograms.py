"""Stored histograms: for every column of a large node, the packed sum of the rows at or below each code.

Only the smaller of two siblings is summed from its rows; the larger is their parent minus that.
"""

from ensemblekit.contracts.arrays import Ints
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.grid import as_steps
from ensemblekit.kernels.intrinsics import add_to_pair, load_pair, pair, prefetch, store_pair
from ensemblekit.trees.cells import PAIR, with_count
from ensemblekit.trees.entries import grid_of
from ensemblekit.trees.node_view import View
from ensemblekit.trees.packing import Packing
from ensemblekit.trees.sparse import SparseCodes
from ensemblekit.trees.state import COUNT, NONE, OUTPUTS, WEIGHT, Growth, Scratch
from ensemblekit.trees.summing import BYTE_LANES

LINE_LANES = 8  # in a cache line


@inlined
def column_lanes(growth: Growth, column: int) -> slice:
    """Where a column lies in a stored histogram."""
    return slice(growth.table.first_cell[u(column)] * PAIR, growth.table.first_cell[u(column + 1)] * PAIR)


@inlined
def prefetch_column(growth: Growth, slot: int, column: int) -> None:
    lanes = column_lanes(growth, column)
    for lane in range(lanes.start, lanes.stop, LINE_LANES):
        prefetch(growth.histograms[u(slot)], lane)


@inlined
def complete_columns(growth: Growth, smaller: int, larger: int, partials: Ints, task: int, n_tasks: int) -> None:
    """A column that has no cut in a node has none below it. In sparse data that is soon true of most."""
    info = growth.nodes.info
    own, parents = (
        growth.is_spent[info[smaller].slot],
        growth.is_spent[info[smaller if larger == NONE else larger].slot],
    )
    for column in growth.columns:
        if n_tasks == 1 or growth.owners[u(column)] == task:
            is_spent = (larger != NONE) & parents[u(column)]
            if own[u(column)] != is_spent:  # a needless write would take the line from the other tasks' caches
                own[u(column)] = is_spent
            if not is_spent:
                _complete_column(growth, column, smaller, larger, partials)


@inlined
def _complete_column(growth: Growth, column: int, smaller: int, larger: int, partials: Ints) -> None:
    """Add up the tasks' sums for one column of the smaller sibling, and take them from what was the parent's."""
    packing, info, lanes = growth.table.by_row, growth.nodes.info, column_lanes(growth, column)
    cells = by_code = growth.histograms[info[smaller].slot][lanes]
    if packing.n_words:
        byte, lowest = packing.byte[column], packing.lowest[column]
        for code in range(lowest):
            store_pair(cells, code * PAIR, pair(0, 0))
        cells = by_code = cells[lowest * PAIR :]
        if len(partials) == 1 and packing.sizes[byte] * PAIR == len(cells):
            by_code = partials[0][byte * BYTE_LANES :]
        else:
            _unpack(packing, column, partials, cells)
    _collect_sparse(growth.table.sparse, growth, column, smaller, partials, cells)
    # A root has no sibling: what is taken from its own cells is overwritten at once.
    others = growth.histograms[info[smaller if larger == NONE else larger].slot][lanes.stop - len(cells) :]
    total = pair(0, 0)
    for code in range(len(cells) // PAIR):
        total = total + load_pair(by_code, code * PAIR)
        store_pair(others, code * PAIR, load_pair(others, code * PAIR) - total)
        store_pair(cells, code * PAIR, total)


@inlined
def _unpack(packing: Packing, column: int, partials: Ints, cells: Ints) -> None:
    byte, stride, radix = packing.byte[column], packing.stride[column], len(cells) // PAIR
    for lane in range(len(cells)):
        cells[lane] = 0
    for task in range(len(partials)):
        part = partials[task][byte * BYTE_LANES :]
        for high in range(0, packing.sizes[byte], stride * radix):  # every setting of the byte's other digits
            for first in range(high, high + stride):
                for digit in range(radix):
                    add_to_pair(cells, digit * PAIR, load_pair(part, (first + digit * stride) * PAIR))


@inlined
def _collect_sparse(
    sparse: SparseCodes | None, growth: Growth, column: int, node: int, partials: Ints, cells: Ints
) -> None:
    """The cell of zero is what the stored values leave of the node's total."""
    if sparse is not None:
        start, total, grid = growth.table.first_cell[u(column)] * PAIR, growth.nodes.totals[node], grid_of(growth)
        weight = with_count(int(total[COUNT]), as_steps(total[WEIGHT], grid.weight_rounder), grid)
        rest = pair(weight, as_steps(total[OUTPUTS], grid.response_rounder))
        for at in range(0, len(cells), PAIR):
            cell = load_pair(partials[0], start + at)
            for task in range(1, len(partials)):
                cell = cell + load_pair(partials[task], start + at)
            store_pair(cells, at, cell)
            rest = rest - cell
        add_to_pair(cells, sparse.zero_codes[column] * PAIR, rest)


@inlined
def copy_stored_column(growth: Growth, scratch: Scratch, view: View, slot: int, column: int, base: int) -> None:
    """Copy a column's cells to the scratch histogram, and flag the filled ones."""
    if not growth.rules.stores_pairs:
        _copy_wide_column(growth, scratch, view, slot, column, base)
        return
    cells, n_filled, before = growth.histograms[u(slot)][column_lanes(growth, column)], 0, pair(0, 0)
    for code in range(len(cells) // PAIR):
        store_pair(scratch.histogram, (base + code) * PAIR, load_pair(cells, code * PAIR) - before)
        before, is_filled = load_pair(cells, code * PAIR), scratch.histogram[u((base + code) * PAIR)] != 0
        scratch.flags[u(base + code)], n_filled = is_filled, n_filled + is_filled
    if n_filled == 1:
        growth.is_spent[u(slot), u(column)] = True


@helper
def _copy_wide_column(growth: Growth, scratch: Scratch, view: View, slot: int, column: int, base: int) -> None:
    """From the plain sums that `sharing` stores for many outputs."""
    first_cell, n_outputs = growth.table.first_cell, growth.rules.n_outputs
    for code in range(first_cell[column + 1] - first_cell[column]):
        cell, at = growth.histograms[slot][(first_cell[column] + code) * (1 + n_outputs) :], (base + code) * view.width
        scratch.flags[base + code], scratch.histogram[at] = cell[0] != 0, cell[0]
        for output in range(n_outputs):
            if scratch.lane_of_output[output] < view.width:
                scratch.histogram[at + scratch.lane_of_output[output]] += cell[1 + output]
