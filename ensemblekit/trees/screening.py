"""A quick upper bound on what each column of a stored histogram can gain, so that few are searched in full.

The bound is the top gain of the cuts that leave enough rows on both sides. Whatever else a search considers, such as a
constraint or a random cut, can only lower it.
"""

import numpy as np

from ensemblekit.contracts.arrays import Ints
from ensemblekit.kernels import inlined, u
from ensemblekit.kernels.intrinsics import call_address, choose
from ensemblekit.trees.cells import PAIR, with_count
from ensemblekit.trees.entries import grid_of
from ensemblekit.trees.histograms import column_lanes, is_spent, mark_spent
from ensemblekit.trees.state import COUNT, Growth, Scratch

MARGIN = 1 + 1e-8  # the search does the same sums, but the compiler may round them differently


@inlined
def gain_bound(growth: Growth, scratch: Scratch, slot: int, column: int) -> float:
    """-inf if the column has no cut, and inf where there is no quick bound."""
    cells, grid = growth.histograms[slot][column_lanes(growth, column)], grid_of(growth)
    if growth.table.is_categorical[u(column)] or growth.rules.random_cuts:
        return np.inf
    if is_spent(cells):
        return -np.inf
    least = with_count(growth.rules.min_rows_leaf, 0, grid)
    most = with_count(int(scratch.total[COUNT]) - growth.rules.min_rows_leaf + 1, 0, grid)
    bound = _top_gain(growth, scratch, cells, 0, 0, least, most)
    if cells[0]:  # missing values may also go right
        bound = max(bound, _top_gain(growth, scratch, cells, cells[0], cells[1], least, most))
    if bound == -np.inf:
        mark_spent(cells)
    return bound


@inlined
def _top_gain(
    growth: Growth, scratch: Scratch, cells: Ints, less: int, less_response: int, least: int, most: int
) -> float:
    """Over the cuts whose left side, less the given cell, has a packed count from `least` to below `most`."""
    first, stop = _first_at_least(cells, less, least), _first_at_least(cells, less, most)
    if first >= stop:
        return -np.inf
    rules, given = growth.rules, (cells[u(first * PAIR) :], stop - first, less, less_response)
    call_address(rules.screen, (*given, growth.scales, rules.weight_bits, scratch.total, rules.settings, scratch.gains))
    top = float(scratch.gains[0])
    return top * MARGIN if top < np.inf else np.inf


@inlined
def _first_at_least(cells: Ints, less: int, packed: int) -> int:
    """A binary search without branches."""
    at, remaining = 0, len(cells) // PAIR
    while remaining > 1:
        half = remaining >> 1
        at = choose(cells[u((at + half - 1) * PAIR)] - less < packed, at + half, at)
        remaining -= half
    return int(at + (cells[u(at * PAIR)] - less < packed))
