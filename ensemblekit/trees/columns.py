"""One column's cells, summed straight from a node's rows.

This serves small nodes, nodes that try few columns, and responses too wide for a stored histogram.
Its cost follows the node's rows and classes, not the number of bins.
"""

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.intrinsics import load_quad, lowest_bit, quad, store_quad, take_flags
from ensemblekit.trees.entries import store_cell
from ensemblekit.trees.histograms import add_to_cell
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
    return lane - OUTPUTS, (lane + QUAD - 1) & -QUAD


@inlined
def gather_node(growth: Growth, scratch: Scratch, node: int, n_lanes: int) -> None:
    """Copy the node's rows and their cells to the scratch."""
    entries, spans, cells = growth.entries, growth.nodes.spans[node], scratch.cells
    n_rows = 0
    for shard in range(len(spans)):
        rows = growth.rows[growth.nodes.info[node].depth & 1, shard]
        for k in range(spans[shard, 0], spans[shard, 1]):
            scratch.rows[u(n_rows)] = row = u(rows[u(k)])
            weight, response = entries[row, 0], entries[row, 1]
            if growth.rules.n_classes > 2:
                scratch.lanes[u(n_rows)] = lane = scratch.lane_of_class[u(int(response))]
                store_cell(cells, n_rows * QUAD, weight, weight * (lane == OUTPUTS))
            elif entries.shape[1] == 2:
                store_cell(cells, n_rows * QUAD, weight, response)
            else:
                cells[u(n_rows * n_lanes + COUNT)] = 1.0
                for lane in range(WEIGHT, n_lanes):
                    cells[u(n_rows * n_lanes + lane)] = entries[row, u(lane - 1)] if lane <= entries.shape[1] else 0.0
            n_rows += 1


@inlined
def sum_column(scratch: Scratch, codes: Array, n_bins: int, n_rows: int, n_lanes: int, by_class: bool) -> int:
    """Sum the gathered rows into the scratch histogram, list the filled codes, and return their number."""
    histogram, rows, cells, flags = scratch.histogram, scratch.rows, scratch.cells, scratch.flags
    if n_lanes == QUAD:
        for k in range(n_rows):
            code = codes[u(rows[k])]
            add_to_cell(histogram, code * QUAD, load_quad(cells, k * QUAD))
            flags[u(code)] = 1
    else:
        for k in range(n_rows):
            code = codes[u(rows[k])]
            at, flags[u(code)] = code * n_lanes, 1
            if by_class:
                weight = cells[u(k * QUAD + WEIGHT)]
                histogram[u(at + COUNT)] += 1.0
                histogram[u(at + WEIGHT)] += weight
                histogram[u(at + scratch.lanes[k])] += weight
            else:
                for lane in range(0, n_lanes, QUAD):
                    add_to_cell(histogram, at + lane, load_quad(cells, k * n_lanes + lane))
    n_filled = 0
    if codes.itemsize > 1 and n_bins > 256 * n_rows:  # sorting a few codes beats looking through very many flags
        for k in range(n_rows):
            code = codes[u(rows[k])]
            scratch.filled[u(n_filled)] = scratch.gains[u(n_filled)] = code
            n_filled += flags[u(code)]
            flags[u(code)] = 0
        sort_by_key(scratch.filled, scratch.gains, n_filled)
        return n_filled
    for first in range(0, n_bins, 64):
        bits = take_flags(flags, first)
        while bits:
            scratch.filled[u(n_filled)] = first + lowest_bit(bits)
            n_filled += 1
            bits &= bits - 1
    return n_filled


@inlined
def clear_column(scratch: Scratch, n_filled: int, n_lanes: int) -> None:
    for lane in range(0, n_lanes, QUAD):
        for i in range(n_filled):
            store_quad(scratch.histogram, scratch.filled[i] * n_lanes + lane, quad(0.0, 0.0, 0.0, 0.0))


@helper
def sort_by_key(items: Ints, keys: Floats, size: int) -> None:
    """Shell sort, in place: numba's own sorts allocate. Equal keys are ordered by item."""
    gap = 1
    while gap * 6 < size:
        gap = gap * 3 + 1
    while gap:
        for i in range(gap, size):
            item, key, j = items[u(i)], keys[u(i)], i
            while j >= gap and (keys[u(j - gap)] > key or (keys[u(j - gap)] == key and items[u(j - gap)] > item)):
                items[u(j)], keys[u(j)] = items[u(j - gap)], keys[u(j - gap)]
                j -= gap
            items[u(j)], keys[u(j)] = item, key
        gap //= 3
