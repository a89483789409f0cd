"""Screening for nodes of a few rows, which are most of a deep tree.

Searched alone, a column of such a node is a chain of short steps that each wait for the one before. Here many columns
take each step together, with a row's rank in the node as its bin.
"""

from ensemblekit.contracts.arrays import Array, Ints
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.grid import EXPONENT_BITS
from ensemblekit.kernels.intrinsics import (
    add_to_quad,
    bits_as_float,
    bytes_below,
    float_as_bits,
    load_bytes,
    load_quad,
    store_bytes,
)
from ensemblekit.trees.columns import add_cell
from ensemblekit.trees.cuts import random_code, score_cuts
from ensemblekit.trees.draws import FOR_CUT, uniform
from ensemblekit.trees.state import COUNT, FEW_ROWS, GROUP, QUAD, Growth, Scratch


@helper
def screen_small_node(growth: Growth, scratch: Scratch, node: int, n_lanes: int, n_outputs: int) -> None:
    """Bound the gain of each of the usual draws, from the gathered rows."""
    rules, n_rows, running = growth.rules, int(scratch.total[COUNT]), scratch.running
    for first in range(0, rules.tries, GROUP):
        columns = growth.draws[node & 1][first : min(first + GROUP, rules.tries)]
        size, bounds = len(columns), scratch.bounds[first:]
        _gather_codes(growth.table.by_column, columns, scratch, n_rows)
        _rank_row(scratch, FEW_ROWS, n_rows)
        for draw in range(size):  # levels and missing values have other cuts than those of their order
            is_special = growth.table.is_categorical[u(columns[draw])] | (scratch.ranks[FEW_ROWS * GROUP + draw] > 0)
            bounds[draw] = bits_as_float(EXPONENT_BITS * is_special)
        for draw in range(size if rules.random_cuts else 0):
            _cut_at_random(scratch.group[draw:], n_rows, uniform(rules.seed, node, first + draw, FOR_CUT))
        for k in range(n_rows):
            _rank_row(scratch, k, n_rows)
        _sum_by_rank(scratch, n_rows, size, n_lanes, rules.n_classes > 2)
        score_cuts(rules, scratch, 0, (n_rows - 1) * size, n_lanes, n_outputs)
        least, most = float(rules.min_rows_leaf), float(n_rows - rules.min_rows_leaf)
        for cuts in range(0, (n_rows - 1) * size, size):
            for draw in range(size):
                count, gain = running[u((cuts + draw) * n_lanes + COUNT)], scratch.gains[u(cuts + draw)]
                gain = bits_as_float(float_as_bits(gain) * ((least <= count) & (count <= most)))
                bounds[draw] = gain if gain > bounds[draw] else bounds[draw]


@inlined
def _gather_codes(by_column: Array, columns: Ints, scratch: Scratch, n_rows: int) -> None:
    for k in range(n_rows):
        row, own = scratch.rows[k], scratch.group[k * GROUP :]
        for draw in range(len(columns)):
            own[draw] = by_column[u(columns[draw]), row]


@inlined
def _cut_at_random(codes: Array, n_rows: int, luck: float) -> None:
    """Leave a column of the group only the cut that the search will draw."""
    lowest, highest = 255, 0
    for at in range(0, n_rows * GROUP, GROUP):
        lowest, highest = min(lowest, codes[u(at)]), max(highest, codes[u(at)])
    last_left = random_code(lowest, highest, luck)
    for at in range(0, n_rows * GROUP, GROUP):
        codes[u(at)] = codes[u(at)] > last_left


@inlined
def _rank_row(scratch: Scratch, k: int, n_rows: int) -> None:
    """In each column, how many rows have a lower code. The row after the last has ones, so it counts the missing."""
    own = load_bytes(scratch.group, k * GROUP)
    ranks = own - own
    for other in range(n_rows):
        ranks = ranks + bytes_below(load_bytes(scratch.group, other * GROUP), own)
    store_bytes(scratch.ranks, k * GROUP, ranks)


@inlined
def _sum_by_rank(scratch: Scratch, n_rows: int, size: int, n_lanes: int, by_class: bool) -> None:
    """Running sums by rank and then by column."""
    running = scratch.running
    for lane in range(n_rows * size * n_lanes):
        running[lane] = 0.0
    for k in range(n_rows):
        ranks = scratch.ranks[k * GROUP :]
        if n_lanes == QUAD:  # the usual case, with its sizes known to the compiler
            cell = load_quad(scratch.cells, k * QUAD)
            for draw in range(size):
                add_to_quad(running, (ranks[draw] * size + draw) * QUAD, cell)
        else:
            for draw in range(size):
                add_cell(running, ranks[draw] * size + draw, scratch, k, n_lanes, by_class)
    for at in range((n_rows - 2) * size * n_lanes // QUAD):
        add_to_quad(running, at * QUAD + size * n_lanes, load_quad(running, at * QUAD))
