"""One column's cells, summed straight from a node's rows.

This serves small nodes, nodes that try few columns, and responses too wide for a stored histogram.
Its cost follows the node's rows and classes, not the number of bins.
"""

from ensemblekit.contracts.arrays import Array, Floats
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.intrinsics import add_to_quad, holds_bytes, load_quad, lowest_bit, quad, store_quad, take_flags
from ensemblekit.trees.cells import PAIR, as_quad, count_in, response_in, weight_in
from ensemblekit.trees.entries import grid_of
from ensemblekit.trees.sparse import SEARCH_COST, SparseCodes, stored_at
from ensemblekit.trees.state import COUNT, OUTPUTS, QUAD, WEIGHT, Growth, Scratch


@inlined
def own_outputs(growth: Growth, scratch: Scratch, node: int) -> tuple[int, int]:
    """Copy the node's total to the scratch, leaving out absent classes. Return the numbers of outputs and lanes."""
    total, n_outputs = growth.nodes.totals[node], growth.rules.n_outputs
    if growth.rules.n_classes <= 2:
        for lane in range(len(total)):
            scratch.total[lane] = total[lane]
        return n_outputs, len(total)
    scratch.total[COUNT], scratch.total[WEIGHT] = total[COUNT], total[WEIGHT]
    lane = OUTPUTS
    for label in range(n_outputs):
        is_present = total[u(OUTPUTS + label)] > 0
        scratch.total[u(lane)] = total[u(OUTPUTS + label)]
        scratch.lane_of_class[label] = lane if is_present else OUTPUTS
        lane += is_present
    n_lanes = (lane + QUAD - 1) & -QUAD
    for padding in range(lane, n_lanes):
        scratch.total[u(padding)] = 0.0
    return lane - OUTPUTS, n_lanes


@inlined
def gather_node(growth: Growth, scratch: Scratch, node: int, n_lanes: int) -> None:
    """Copy the node's rows and their cells to the scratch."""
    entries, spans, cells = growth.entries, growth.nodes.spans[node], scratch.cells
    n_rows, grid = 0, grid_of(growth)
    for shard in range(len(spans)):
        rows = growth.rows[shard]
        for k in range(spans[shard, 0], spans[shard, 1]):
            scratch.rows[u(n_rows)] = row = u(rows[u(k)])
            if growth.table.sparse is not None:
                scratch.positions[row] = n_rows
            weight = weight_in(entries[row, 0], grid)
            if growth.rules.n_classes > 2:
                scratch.lanes[u(n_rows)] = lane = scratch.lane_of_class[u(entries[row, 1])]
                first = weight_in(entries[row, 0] & -int(lane == OUTPUTS), grid)  # with no branch
                store_quad(cells, n_rows * QUAD, as_quad(1.0, weight, first))
            elif entries.shape[1] == PAIR:
                store_quad(cells, n_rows * QUAD, as_quad(1.0, weight, response_in(entries[row, 1], grid)))
            else:
                store_quad(cells, (n_rows + 1) * n_lanes - QUAD, quad(0.0, 0.0, 0.0, 0.0))
                cells[u(n_rows * n_lanes + COUNT)], cells[u(n_rows * n_lanes + WEIGHT)] = 1.0, weight
                for output in range(1, entries.shape[1]):
                    cells[u(n_rows * n_lanes + WEIGHT + output)] = response_in(entries[row, output], grid)
            n_rows += 1


@inlined
def sum_column(
    sparse: SparseCodes | None, scratch: Scratch, column: int, codes: Array, n_bins: int, n_lanes: int, by_class: bool
) -> int:
    """Sum the gathered rows by code, into `scratch.filled` and `scratch.running`. Return the number of filled codes."""
    rows, flags = scratch.rows[: int(scratch.total[COUNT])], scratch.flags
    is_narrow = holds_bytes(codes) or n_bins < 8 * len(rows) ** 2
    if sparse is not None:
        _add_stored_rows(sparse, scratch, column, n_lanes, by_class)
        _fill_zero_cell(scratch, sparse.zero_codes[column], _take_filled(scratch, n_bins, False), n_lanes)
    elif n_lanes == QUAD:  # the usual case, with its sizes known to the compiler
        for k in range(len(rows)):
            _add_row(scratch, k, codes[rows[k]], QUAD, False)
        if is_narrow:
            return _take_filled(scratch, n_bins, True)
    elif by_class:
        for k in range(len(rows)):
            _add_row(scratch, k, codes[rows[k]], n_lanes, True)
    else:
        for k in range(len(rows)):
            _add_row(scratch, k, codes[rows[k]], n_lanes, False)
    n_filled = 0
    if is_narrow or sparse is not None:
        n_filled = _take_filled(scratch, n_bins, False)
    else:  # sorting a few codes beats looking through very many flags
        for row in rows:
            scratch.gains[u(n_filled)] = codes[row]
            n_filled += flags[codes[row]]
            flags[codes[row]] = 0
        for i in range(n_filled):
            scratch.filled[u(place_among(scratch.gains[:n_filled], i))] = scratch.gains[i]
    drain(scratch, n_filled, n_lanes)
    return n_filled


@helper
def read_wide_column(growth: Growth, scratch: Scratch, node: int, column: int, n_lanes: int) -> int:
    """`sum_column` for rows that several processes share, from the histogram that they have added up."""
    total, first_cell, grid = growth.nodes.totals[node], growth.table.first_cell, grid_of(growth)
    cells, n_outputs, n_filled = growth.histograms[growth.nodes.info[node].slot], growth.rules.n_outputs, 0
    for code in range(first_cell[column + 1] - first_cell[column]):
        cell, at = cells[(first_cell[column] + code) * (1 + n_outputs) :], code * n_lanes
        scratch.filled[n_filled] = code
        n_filled += cell[0] != 0
        scratch.histogram[at + COUNT], scratch.histogram[at + WEIGHT] = (
            count_in(cell[0], grid),
            weight_in(cell[0], grid),
        )
        for output in range(n_outputs):
            if not growth.rules.n_classes or total[OUTPUTS + output] > 0:
                scratch.histogram[at + OUTPUTS] = response_in(cell[1 + output], grid)
                at += 1
    drain(scratch, n_filled, n_lanes)
    return n_filled


@inlined
def _add_row(scratch: Scratch, k: int, code: int, n_lanes: int, by_class: bool) -> None:
    scratch.flags[u(code)] = 1
    add_cell(scratch.histogram, code, scratch, k, n_lanes, by_class)


@inlined
def add_cell(histogram: Floats, code: int, scratch: Scratch, k: int, n_lanes: int, by_class: bool) -> None:
    """Add the k-th gathered row to a cell."""
    cells, at = scratch.cells, code * n_lanes
    if by_class and n_lanes > QUAD:
        weight = cells[u(k * QUAD + WEIGHT)]
        histogram[u(at + COUNT)] += 1.0
        histogram[u(at + WEIGHT)] += weight
        histogram[u(at + scratch.lanes[u(k)])] += weight
    else:
        for lane in range(0, n_lanes, QUAD):
            add_to_quad(histogram, at + lane, load_quad(cells, k * n_lanes + lane))


@helper
def _add_stored_rows(sparse: SparseCodes, scratch: Scratch, column: int, n_lanes: int, by_class: bool) -> None:
    """Find the rows that both the node and the column have, from whichever side is quicker."""
    start, stop, n_rows = sparse.column_starts[column], sparse.column_starts[column + 1], int(scratch.total[COUNT])
    if stop - start > SEARCH_COST * n_rows:
        for k in range(n_rows):
            at = stored_at(sparse, column, scratch.rows[k])
            if at >= 0:
                _add_row(scratch, k, sparse.codes[at], n_lanes, by_class)
    else:
        for at in range(start, stop):
            k = scratch.positions[sparse.rows[u(at)]]
            if k < n_rows and scratch.rows[k] == sparse.rows[u(at)]:  # else the position is another node's
                _add_row(scratch, k, sparse.codes[u(at)], n_lanes, by_class)


@helper
def _fill_zero_cell(scratch: Scratch, zero_code: int, n_filled: int, n_lanes: int) -> None:
    """Give the cell of zero what the others leave of the total, and flag them all again."""
    for lane in range(0, n_lanes, QUAD):
        rest = load_quad(scratch.total, lane)
        for i in range(n_filled):
            rest = rest - load_quad(scratch.histogram, scratch.filled[i] * n_lanes + lane)
            scratch.flags[scratch.filled[i]] = 1
        add_to_quad(scratch.histogram, zero_code * n_lanes + lane, rest)
    scratch.flags[zero_code] = scratch.histogram[zero_code * n_lanes + COUNT] > 0


@inlined
def _take_filled(scratch: Scratch, n_bins: int, drains_quads: bool) -> int:
    """List the flagged codes and clear the flags. Cells of four lanes can be drained on the way."""
    n_filled, total = 0, quad(0.0, 0.0, 0.0, 0.0)
    for first in range(0, n_bins, 64):
        bits = take_flags(scratch.flags, first)
        while bits:
            scratch.filled[u(n_filled)] = code = first + lowest_bit(bits)
            if drains_quads:
                total = _move_cell(scratch, code * QUAD, n_filled * QUAD, total)
            n_filled += 1
            bits &= bits - 1
    return n_filled


@inlined
def drain(scratch: Scratch, n_filled: int, n_lanes: int) -> None:
    """Empty the scratch histogram into running sums, in the order of the filled codes."""
    for lane in range(0, n_lanes, QUAD):
        total = quad(0.0, 0.0, 0.0, 0.0)
        for i in range(n_filled):
            total = _move_cell(scratch, scratch.filled[i] * n_lanes + lane, i * n_lanes + lane, total)


@inlined
def _move_cell(scratch: Scratch, at: int, to: int, total: float) -> float:
    moved: float = total + load_quad(scratch.histogram, at)
    store_quad(scratch.running, to, moved)
    store_quad(scratch.histogram, at, quad(0.0, 0.0, 0.0, 0.0))
    return moved


@inlined
def undo_drain(scratch: Scratch, n_filled: int, n_lanes: int) -> None:
    for lane in range(0, n_lanes, QUAD):
        before = quad(0.0, 0.0, 0.0, 0.0)
        for i in range(n_filled):
            total = load_quad(scratch.running, i * n_lanes + lane)
            store_quad(scratch.histogram, scratch.filled[i] * n_lanes + lane, total - before)
            before = total


@inlined
def place_among(keys: Floats, index: int) -> int:
    """Where one of some distinct keys comes in their order. For a few hundred, counting beats a sort's branches."""
    place, own = 0, keys[index]
    for i in range(len(keys)):
        place += keys[i] < own
    return place
