"""A column's cuts. Its cells are running sums: what a cut after each sends left. An empty bin repeats the last."""

import numpy as np

from ensemblekit.contracts.arrays import Floats, Ints
from ensemblekit.data.coding import MISSING
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.grid import to_bits
from ensemblekit.kernels.intrinsics import call_address, choose, count_reached, load_pair, store_pair
from ensemblekit.trees.cells import PAIR, count_in, response_in, weight_in, with_count
from ensemblekit.trees.node_view import View, is_enough
from ensemblekit.trees.state import COUNT, OUTPUTS, WEIGHT, Growth, Scratch

GAIN_BITS = 30


@inlined
def leave_out_first(cells: Ints, n_cells: int, width: int, result: Ints) -> None:
    for lane in range(0, width, PAIR):
        first = load_pair(cells, lane)
        for at in range(lane, n_cells * width, width):
            store_pair(result, at, load_pair(cells, at) - first)


@inlined
def allowed_cuts(view: View, cells: Ints, n_cells: int, last: int) -> tuple[int, int]:
    """The range of cuts that leave enough on both sides, and come before the packed sum reaches `last`."""
    width, too_many = view.width, min(last, with_count(view.n_rows + 1, 0, view.grid) - view.least_count)
    first, stop, first_at, stop_at, remaining = 0, 0, 0, 0, n_cells
    while remaining > 1:  # two binary searches by count, without branches; the last cell is never a cut
        half = remaining >> 1
        leap, remaining = half * width, remaining - half
        is_early, is_short = (
            cells[u(first_at + leap - width)] < view.least_count,
            cells[u(stop_at + leap - width)] < too_many,
        )
        first, first_at = choose(is_early, first + half, first), choose(is_early, first_at + leap, first_at)
        stop, stop_at = choose(is_short, stop + half, stop), choose(is_short, stop_at + leap, stop_at)
    while first < stop and not is_enough(view, cells[u(first * width)]):
        first += 1
    while first < stop and not is_enough(view, view.packed - cells[u((stop - 1) * width)]):
        stop -= 1
    return first, stop


@inlined
def score_cuts(growth: Growth, scratch: Scratch, view: View, cells: Ints, n_cuts: int, are_allowed: bool) -> float:
    """Put the gains of the first cells in `scratch.gains`, and return the highest. One that isn't allowed gets -inf."""
    call_address(
        growth.rules.criterion,
        (
            cells,
            n_cuts,
            int(are_allowed),
            view,
            scratch.total,
            growth.rules.settings,
            scratch.sums,
            scratch.gains,
        ),
    )
    top = float(scratch.gains[u(n_cuts)])
    return top if 0 < top < np.inf else top_gain(scratch.gains, n_cuts)


@helper
def top_gain(gains: Floats, n_cuts: int) -> float:
    top = -np.inf
    for cut in range(n_cuts):
        top = gains[cut] if gains[cut] > top else top
    return top


@inlined
def rounded(gain: float) -> float:
    """Comparing these ignores rounding noise, and unlike a tolerance it is a true order."""
    return to_bits(gain, GAIN_BITS)


@inlined
def first_cut_with(gains: Floats, top: float) -> int:
    """The first gain that rounds as `top` does."""
    cut, too_low = 0, top - abs(top) * 2.0 ** (2 - GAIN_BITS) - 1e-300
    while True:
        while count_reached(gains, cut, too_low) == 8:
            cut += 8
        cut += count_reached(gains, cut, too_low)
        if rounded(gains[u(cut)]) == rounded(top):
            return int(cut)
        cut += 1


@inlined
def unpack_cell(view: View, cell: Ints, totals: Floats) -> None:
    weight, first = weight_in(cell[0], view.grid), response_in(cell[1], view.grid)
    totals[COUNT], totals[WEIGHT] = count_in(cell[0], view.grid), weight
    totals[OUTPUTS], totals[OUTPUTS + 1] = first, weight - first
    for output in range(1, view.n_outputs if view.width > PAIR else 1):
        totals[u(OUTPUTS + output)] = response_in(cell[u(1 + output)], view.grid)


@inlined
def child_values(left: Floats, total: Floats, lane: int, lower: float, upper: float) -> tuple[float, float]:
    left_value, right_value = left[lane] / left[WEIGHT], (total[lane] - left[lane]) / (total[WEIGHT] - left[WEIGHT])
    return min(max(left_value, lower), upper), min(max(right_value, lower), upper)


@inlined
def next_filled(cells: Ints, cut: int, width: int) -> int:
    later = cut + 1
    while cells[u(later * width)] == cells[u(cut * width)]:
        later += 1
    return later


@inlined
def middle_code(left: int, right: int) -> int:
    """The last code to go left: in the middle of the empty bins, so that unseen values go to the nearer side."""
    return MISSING if left == MISSING else (left + right - 1) >> 1


@inlined
def random_code(lowest: int, highest: int, luck: float) -> int:
    return lowest + int(luck * (highest - lowest))


@inlined
def random_cut(filled: Ints, first: int, stop: int, luck: float) -> tuple[int, int]:
    """A code drawn evenly from the span of a range of cuts without gaps, and the cut that it falls in."""
    lowest = max(filled[first], filled[first + 1] - 1) if filled[first] == MISSING else filled[first]
    code = random_code(lowest, filled[stop], luck)
    while stop - first > 1:
        half = (first + stop) >> 1
        first, stop = choose(filled[u(half)] <= code, half, first), choose(filled[u(half)] <= code, stop, half)
    return MISSING if filled[first] == MISSING else code, first
