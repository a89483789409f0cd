"""The best split of a node, among the columns drawn for it."""

from typing import Any

import numpy as np

from ensemblekit.contracts.arrays import Floats
from ensemblekit.data.coding import MISSING
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.grid import EXPONENT_BITS
from ensemblekit.kernels.intrinsics import choose, float_as_bits
from ensemblekit.trees.columns import gather_node, own_outputs, read_wide_column, sum_column
from ensemblekit.trees.cuts import (
    allowed_cuts,
    child_values,
    first_cut_near,
    leave_out_first,
    middle_code,
    order_levels,
    random_cut,
    rounded,
    score_cuts,
    top_gain,
    write_level_set,
)
from ensemblekit.trees.draws import FOR_CUT, uniform
from ensemblekit.trees.entries import grid_of
from ensemblekit.trees.histograms import column_lanes, read_column
from ensemblekit.trees.planes import PLANE_BINS, bin_projections, keep_plane
from ensemblekit.trees.routing import OBLIQUE, ordered_rule
from ensemblekit.trees.screening import gain_bound
from ensemblekit.trees.small_nodes import screen_small_node
from ensemblekit.trees.state import COUNT, NOISE, NONE, OUTPUTS, QUAD, WEIGHT, Growth, Scratch

FREE_LEVELS, LEAST_KEPT = 2, 0.1


@helper
def search_node(
    growth: Growth, scratch: Scratch, node: int, best: int, first_rank: int, stop_rank: int, task: int, n_tasks: int
) -> None:
    """Try this task's share of a range of the node's draws, and keep the best split in the row `best` of the nodes."""
    table, rules, info = growth.table, growth.rules, growth.nodes.info
    draws, slot, n_rows = growth.draws[node & 1], info[node].slot, int(growth.nodes.totals[node, COUNT])
    n_outputs, n_lanes = own_outputs(growth, scratch, node)
    info[best].gain, likeliest, is_screened = -np.inf, first_rank, slot != NONE and rules.screen != 0
    if is_screened:
        for rank in range(first_rank, stop_rank):
            is_own = _is_own(growth, draws[u(rank)], rank, task, n_tasks)
            scratch.bounds[u(rank)] = gain_bound(growth, scratch, slot, draws[u(rank)]) if is_own else -np.inf
    elif slot == NONE:
        gather_node(growth, scratch, node, n_lanes)
        if is_screened := 2 < n_rows <= rules.max_rows_screened and first_rank == 0:
            screen_small_node(growth, scratch, node, n_lanes, n_outputs)
    if is_screened and first_rank == 0:  # past the usual draws, the first that splits is taken
        likeliest = _likeliest(scratch.bounds[:stop_rank])
    for turn in range(first_rank, stop_rank):
        rank = likeliest if turn == first_rank else turn - (turn <= likeliest)
        column = OBLIQUE if rules.plane_size else draws[u(rank)]
        if not _is_own(growth, column, rank, task, n_tasks):
            continue
        bound = scratch.bounds[u(rank)] if is_screened else np.inf
        if bound < np.inf and not _would_win(bound, rank, info[best]):
            continue
        if column == OBLIQUE:
            bin_projections(table.centres, growth, scratch, node, rank)
            codes, n_bins = scratch.codes, PLANE_BINS
        elif _may_interact(growth, node, column):
            codes = table.by_column[u(min(column, len(table.by_column) - 1))]
            n_bins = table.first_cell[u(column + 1)] - table.first_cell[u(column)]
        else:
            continue
        if slot == NONE:
            n_filled = sum_column(table.sparse, scratch, column, codes, n_bins, n_lanes, rules.n_classes > 2)
        elif not rules.screen:
            n_filled = read_wide_column(growth, scratch, node, column, n_lanes)
        else:
            n_filled = read_column(growth.histograms[slot][column_lanes(growth, column)], grid_of(growth), scratch)
        # Sparse data has very many columns of two values, most too lopsided to split.
        if n_filled > 2 or (
            n_filled == 2 and rules.min_rows_leaf <= scratch.running[COUNT] <= n_rows - rules.min_rows_leaf
        ):
            _try_column(growth, scratch, node, best, column, rank, bound, n_filled, n_outputs, n_lanes)
        # Past the usual draws any split will do, and all splits of two rows are the same.
        if info[best].gain > -np.inf and (first_rank > 0 or (n_rows == 2 and slot == NONE)):
            break


@inlined
def _is_own(growth: Growth, column: int, rank: int, task: int, n_tasks: int) -> bool:
    return n_tasks == 1 or task == (rank % n_tasks if column == OBLIQUE else growth.owners[u(column)])


@inlined
def _likeliest(bounds: Floats) -> int:
    """The draw to try first: after it, most others can be skipped."""
    likeliest, highest = 0, 0
    for rank in range(len(bounds)):
        # Positive floats order as their bits do, which needs no branch. Rounding makes an infinite bound NaN.
        own = float_as_bits(rounded(bounds[rank]))
        is_higher = (own > highest) & (own < EXPONENT_BITS)
        likeliest, highest = choose(is_higher, rank, likeliest), choose(is_higher, own, highest)
    return likeliest


@inlined
def _would_win(gain: float, rank: int, found: Any) -> bool:
    return bool((rounded(gain) > found.gain) | ((rounded(gain) == found.gain) & (rank < found.rank)))


@inlined
def _may_interact(growth: Growth, node: int, column: int) -> bool:
    sets = growth.rules.interactions
    shared = sets.shape[1] == 0
    for word in range(sets.shape[1]):
        shared |= (sets[column, word] & growth.nodes.interactions[node, word]) != 0
    return bool(shared)


@inlined
def _try_column(
    growth: Growth,
    scratch: Scratch,
    node: int,
    best: int,
    column: int,
    rank: int,
    bound: float,
    n_filled: int,
    n_outputs: int,
    n_lanes: int,
) -> None:
    rules, nodes, filled, total = growth.rules, growth.nodes, scratch.filled, scratch.total
    is_categorical = column != OBLIQUE and growth.table.is_categorical[u(column)]
    if is_categorical and n_filled > 2:
        prior = rules.level_smoothing * nodes.totals[0, WEIGHT]
        order_levels(scratch, n_filled, n_lanes, n_outputs, prior)
    has_missing = not is_categorical and filled[0] == MISSING
    # The missing cell comes first, so it starts on the left. A second pass leaves it out, which puts it on the right.
    for skipped in range(2 if has_missing else 1):
        if skipped:
            leave_out_first(scratch.running, n_filled, n_lanes)
        first, stop = allowed_cuts(rules, scratch, skipped, n_filled - 1, n_lanes)
        if first >= stop:
            continue
        code = NONE
        if rules.random_cuts:
            luck = uniform(rules.seed, node, rank, FOR_CUT)
            code, first = (
                (NONE, first + int(luck * (stop - first))) if is_categorical else random_cut(filled, first, stop, luck)
            )
            stop = first + 1
        score_cuts(rules, scratch, first, stop, n_lanes, n_outputs)
        if len(rules.monotone) and column != OBLIQUE and rules.monotone[column]:
            _forbid_wrong_direction(growth, scratch, node, rules.monotone[column], first, stop)
        gain = top = top_gain(scratch.gains, first, stop)
        if is_categorical and top > 0:  # many levels can be divided in so many ways that one always looks good
            gain = max(
                top - rules.level_penalty * growth.scales[NOISE] * max(n_filled - FREE_LEVELS, 0), LEAST_KEPT * top
            )
        gain, found = min(gain, bound), nodes.info[best]  # so that not even noise depends on which draws were skipped
        if not _would_win(gain, rank, found):
            continue
        cut = first_cut_near(scratch.gains, first, top)
        for lane in range(n_lanes):
            nodes.left_totals[best, lane] = scratch.running[u(cut * n_lanes + lane)]
        found.gain, found.column, found.rank = rounded(gain), column, rank
        right_is_heavier = 2 * nodes.left_totals[best, WEIGHT] * (1 + 1e-10) < total[WEIGHT]
        if is_categorical:
            found.rule = NONE
            write_level_set(nodes.level_sets[best], filled, n_filled, cut, right_is_heavier)
        elif column == OBLIQUE:
            keep_plane(growth.table.centres, nodes.planes[best], scratch, filled[cut])
        else:
            code = middle_code(filled, cut) if code == NONE else code
            found.rule = ordered_rule(code, skipped == 1 if has_missing else right_is_heavier)


@inlined
def _forbid_wrong_direction(growth: Growth, scratch: Scratch, node: int, sign: int, first: int, stop: int) -> None:
    info, lane = growth.nodes.info[node], OUTPUTS + growth.rules.n_outputs - 1
    for cut in range(first, stop):
        left, right = child_values(scratch.running[cut * QUAD :], scratch.total, lane, info.lower, info.upper)
        if sign * (right - left) <= 0:
            scratch.gains[cut] = -np.inf
