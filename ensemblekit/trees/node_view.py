"""A node as a search sees it: its total, its limits and its rows, with only the classes that it has."""

import math
from typing import NamedTuple

import numba

from ensemblekit.kernels import inlined, u
from ensemblekit.kernels.grid import as_steps, from_steps
from ensemblekit.kernels.intrinsics import ReferenceType, load_pair, pair, quad, store_pair, store_quad
from ensemblekit.trees.cells import PAIR, QUAD, Grid, cell_width, steps_in, with_count
from ensemblekit.trees.entries import grid_of
from ensemblekit.trees.state import COUNT, NONE, OUTPUTS, WEIGHT, Growth, Scratch


class View(NamedTuple):
    """The rest is in the scratch."""

    node: int
    best: int  # the row of the nodes' arrays that takes the best split
    n_rows: int
    n_outputs: int
    width: int  # of its cells
    by_class: bool  # whether a gathered row names its class's lane, instead of filling a whole cell
    packed: int  # its count and weight
    least_count: int  # that a child needs, packed
    least_steps: int  # and its least weight
    grid: Grid


VIEW_REFERENCE = ReferenceType(numba.typeof(View(0, 0, 0, 0, 0, False, 0, 0, 0, Grid(0.0, 0.0, 0))))


@inlined
def view_node(growth: Growth, scratch: Scratch, node: int, best: int) -> View:
    """Also copy the node's total to the scratch, leaving out absent classes."""
    rules, total, grid, n_outputs = growth.rules, growth.nodes.totals[node], grid_of(growth), 0
    scratch.total[COUNT], scratch.total[WEIGHT] = total[COUNT], total[WEIGHT]
    for output in range(rules.n_outputs):
        is_present = (rules.n_classes <= 2) | (total[u(OUTPUTS + output)] > 0)
        scratch.total[u(OUTPUTS + n_outputs)] = total[u(OUTPUTS + output)]
        scratch.lane_of_output[output] = 1 + n_outputs * is_present
        n_outputs += is_present
    n_rows, width = int(total[COUNT]), cell_width(n_outputs, rules.n_classes > 0)
    packed = scratch.whole[0] = with_count(n_rows, as_steps(total[WEIGHT], grid.weight_rounder), grid)
    for lane in range(1, width):
        scratch.whole[lane] = (
            as_steps(scratch.total[u(WEIGHT + lane)], grid.response_rounder) if lane <= n_outputs else 0
        )
    return View(
        node,
        best,
        n_rows,
        n_outputs,
        width,
        rules.n_classes > 0 and width > PAIR,
        packed,
        with_count(min(rules.min_rows_leaf, n_rows), 0, grid),
        max(1, math.ceil(min(rules.min_weight_leaf, total[WEIGHT]) / from_steps(1, grid.weight_rounder))),
        grid,
    )


@inlined
def is_enough(view: View, packed: int) -> bool:
    """Whether these rows may be a child."""
    return (packed >= view.least_count) & (steps_in(packed, view.grid) >= view.least_steps)


@inlined
def is_allowed(view: View, left: int) -> bool:
    return is_enough(view, left) & is_enough(view, view.packed - left)


@inlined
def release_rows(growth: Growth, scratch: Scratch, view: View) -> None:
    for k in range(0 if growth.table.sparse is None else view.n_rows):
        scratch.positions[scratch.rows[k]] = NONE


@inlined
def gather_rows(growth: Growth, scratch: Scratch, view: View) -> None:
    """Copy the node's rows and their entries to the scratch."""
    entries, spans, cells, n_rows = growth.entries, growth.nodes.spans[view.node], scratch.cells, 0
    for shard in range(len(spans)):
        rows = growth.rows[shard]
        for k in range(spans[shard, 0], spans[shard, 1]):
            scratch.rows[u(n_rows)] = row = u(rows[u(k)])
            if growth.table.sparse is not None:
                scratch.positions[row] = n_rows
            if growth.rules.n_classes > 2:
                packed, lane = entries[row, 0], scratch.lane_of_output[u(entries[row, 1])]
                second = lane if view.by_class else steps_in(packed, view.grid) & -int(lane == 1)
                store_pair(cells, n_rows * PAIR, pair(packed, second))
            elif view.width == PAIR:
                store_pair(cells, n_rows * PAIR, load_pair(entries, row * PAIR))
            else:
                store_quad(cells, (n_rows + 1) * view.width - QUAD, quad(0, 0, 0, 0))
                for lane in range(entries.shape[1]):
                    cells[u(n_rows * view.width + lane)] = entries[row, lane]
            n_rows += 1
