"""Trying a column's cuts against the best split so far.

The highest rounded gain wins, then the earliest draw, then the lowest cut, in whatever order the columns are tried.
"""

from typing import Any

import numpy as np

from ensemblekit.contracts.arrays import Ints
from ensemblekit.data.coding import MISSING
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.intrinsics import choose
from ensemblekit.trees.cells import PAIR
from ensemblekit.trees.cuts import (
    allowed_cuts,
    child_values,
    first_cut_with,
    leave_out_first,
    middle_code,
    next_filled,
    random_cut,
    rounded,
    score_cuts,
    top_gain,
    unpack_cell,
)
from ensemblekit.trees.draws import FOR_CUT, uniform
from ensemblekit.trees.levels import less_level_penalty, write_level_set
from ensemblekit.trees.node_view import View
from ensemblekit.trees.planes import keep_plane
from ensemblekit.trees.routing import OBLIQUE, ordered_rule
from ensemblekit.trees.state import NOISE, NONE, OUTPUTS, WEIGHT, Growth, Scratch


@helper
def try_batch(
    growth: Growth, scratch: Scratch, view: View, cells: Ints, bins: Ints, segments: Any, draws_cuts: bool
) -> None:
    """Score several columns in one call. Those with cuts of a special kind are tried alone, and struck out."""
    rules, found, width, n_plain = growth.rules, growth.nodes.info[view.best], view.width, len(segments)
    for own in segments:
        start, stop = u(own.start), u(own.stop)
        is_categorical = own.column != OBLIQUE and growth.table.is_categorical[u(own.column)]
        has_missing = not is_categorical and bins[start] - own.base == MISSING and cells[u(start * width)] != 0
        if draws_cuts or has_missing or (len(rules.monotone) and rules.monotone[own.column]):
            if stop - start > 1:
                codes = scratch.own_codes[: _copy_codes(bins, own, scratch.own_codes)]
                try_column(growth, scratch, view, own.column, own.rank, cells[u(start * width) :], codes)
            for cut in range(start, stop):
                cells[u(cut * width)] = 0
            n_plain -= 1
    gain = score_cuts(growth, scratch, view, cells, segments[-1].stop, False) if n_plain else -np.inf
    if rules.level_penalty and rounded(gain) >= found.gain:
        gain = _top_less_penalties(growth, scratch, segments)
    if rounded(gain) >= found.gain:
        cut, index = first_cut_with(scratch.gains, gain), 0
        for own in segments:
            index += own.stop <= cut
        own = segments[u(index)]
        if _would_win(gain, own.rank, found):
            codes = scratch.own_codes[: _copy_codes(bins, own, scratch.own_codes)]
            own_cells = cells[u(own.start * width) :]
            _keep(growth, scratch, view, gain, own.column, own.rank, own_cells, codes, cut - own.start, NONE, NONE)


@inlined
def _top_less_penalties(growth: Growth, scratch: Scratch, segments: Any) -> float:
    gains, penalty = scratch.gains, growth.rules.level_penalty * growth.scales[NOISE]
    for own in segments:
        start, stop = own.start, own.stop
        if own.column != OBLIQUE and growth.table.is_categorical[u(own.column)]:
            for cut in range(u(start), u(stop)):
                gains[cut] = less_level_penalty(gains[cut], stop - start, penalty)
    return top_gain(gains, segments[-1].stop)


@inlined
def _copy_codes(bins: Ints, segment: Any, codes: Ints) -> int:
    start, size, base = segment.start, int(segment.stop - segment.start), segment.base
    for i in range(size):
        codes[i] = bins[u(start + i)] - base
    return size


@helper
def try_column(growth: Growth, scratch: Scratch, view: View, column: int, rank: int, cells: Ints, codes: Ints) -> bool:
    """Tell whether the column has any allowed cut."""
    rules, found, n_cells, has_cuts = growth.rules, growth.nodes.info[view.best], len(codes), False
    is_categorical = column != OBLIQUE and growth.table.is_categorical[u(column)]
    missing = cells[0] if codes[0] == MISSING and not is_categorical else 0
    # The missing cell comes first, so it starts on the left. A second pass leaves it out, which puts it on the right.
    for skipped in range(2 if missing else 1):
        if skipped:
            leave_out_first(cells, n_cells, view.width, scratch.shifted)
            cells = scratch.shifted
        first, stop = allowed_cuts(view, cells, n_cells, view.packed - skipped * missing)
        if first >= stop:
            continue
        code, has_cuts = NONE, True
        if rules.random_cuts:
            luck = uniform(growth.targets.seed, view.node, rank, FOR_CUT)
            code, first = (
                (NONE, first + int(luck * (stop - first))) if is_categorical else random_cut(codes, first, stop, luck)
            )
            stop = first + 1
        allowed = cells[u(first * view.width) :]
        gain = top = score_cuts(growth, scratch, view, allowed, stop - first, True)
        if is_categorical:
            gain = less_level_penalty(top, n_cells, rules.level_penalty * growth.scales[NOISE])
        elif len(rules.monotone) and rules.monotone[column] and _would_win(gain, rank, found):
            gain = top = _top_in_direction(growth, scratch, view, rules.monotone[column], allowed, stop - first)
        if _would_win(gain, rank, found):
            cut = first + first_cut_with(scratch.gains, top)
            _keep(growth, scratch, view, gain, column, rank, cells, codes, cut, code, skipped if missing else NONE)
    return has_cuts


@inlined
def _would_win(gain: float, rank: int, found: Any) -> bool:
    return bool((rounded(gain) > found.gain) | ((rounded(gain) == found.gain) & (rank < found.rank)))


@inlined
def _keep(
    growth: Growth,
    scratch: Scratch,
    view: View,
    gain: float,
    column: int,
    rank: int,
    cells: Ints,
    codes: Ints,
    cut: int,
    code: int,
    missing_side: int,
) -> None:
    """Make a cut the best split. A `code` of NONE is midway to the next, and a side of NONE is the heavier one."""
    nodes, found = growth.nodes, growth.nodes.info[view.best]
    found.gain, found.column, found.rank = rounded(gain), column, rank
    unpack_cell(view, cells[u(cut * view.width) :], nodes.left_totals[view.best])
    right_is_heavier = 2 * nodes.left_totals[view.best, WEIGHT] * (1 + 1e-10) < scratch.total[WEIGHT]
    if column == OBLIQUE:
        keep_plane(growth.table.centres, nodes.planes[view.best], scratch, codes[cut])
    elif growth.table.is_categorical[u(column)]:
        found.rule = NONE
        write_level_set(nodes.level_sets[view.best], codes, cut, right_is_heavier)
    else:
        code = middle_code(codes[u(cut)], codes[u(next_filled(cells, cut, view.width))]) if code == NONE else code
        found.rule = ordered_rule(code, right_is_heavier if missing_side == NONE else missing_side == 1)


@helper
def _top_in_direction(growth: Growth, scratch: Scratch, view: View, sign: int, cells: Ints, n_cuts: int) -> float:
    """Strike out the gains of the cuts that break a monotone constraint."""
    info, lane = growth.nodes.info[view.node], OUTPUTS + view.n_outputs - 1
    for cut in range(n_cuts):
        unpack_cell(view, cells[cut * PAIR :], scratch.sums)
        left, right = child_values(scratch.sums, scratch.total, lane, info.lower, info.upper)
        scratch.gains[cut] = choose(sign * (right - left) <= 0, -np.inf, scratch.gains[cut])
    return top_gain(scratch.gains, n_cuts)
