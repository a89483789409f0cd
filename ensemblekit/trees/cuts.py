"""The best cut of one column, given its filled cells."""

import numpy as np

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.data.coding import MISSING
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.grid import to_bits
from ensemblekit.kernels.intrinsics import bits_as_float, call_address, choose, float_as_bits, load_quad, store_quad
from ensemblekit.trees.columns import drain, place_among, undo_drain
from ensemblekit.trees.state import COUNT, OUTPUTS, QUAD, SET_BYTES, WEIGHT, Rules, Scratch

TIE = 1e-10  # gains this close, as a share, are equal


@inlined
def leave_out_first(running: Floats, n_filled: int, n_lanes: int) -> None:
    for lane in range(0, n_lanes, QUAD):
        first = load_quad(running, lane)
        for i in range(n_filled):
            store_quad(running, i * n_lanes + lane, load_quad(running, i * n_lanes + lane) - first)


@inlined
def allowed_cuts(rules: Rules, scratch: Scratch, first: int, stop: int, n_lanes: int) -> tuple[int, int]:
    """Narrow a range of cuts to those that leave enough on both sides."""
    running, total = scratch.running, scratch.total
    while first < stop and not _is_enough(rules, running[u(first * n_lanes)], running[u(first * n_lanes + WEIGHT)]):
        first += 1
    while first < stop:
        at = (stop - 1) * n_lanes
        if _is_enough(rules, total[COUNT] - running[u(at)], total[WEIGHT] - running[u(at + WEIGHT)]):
            break
        stop -= 1
    return first, stop


@inlined
def _is_enough(rules: Rules, count: float, weight: float) -> bool:
    return count >= rules.min_rows_leaf and weight >= rules.min_weight_leaf


@inlined
def score_cuts(rules: Rules, scratch: Scratch, first: int, stop: int, n_lanes: int, n_outputs: int) -> None:
    left, gains = scratch.running[first * n_lanes :], scratch.gains[first:]
    call_address(rules.criterion, (left, stop - first, n_lanes, n_outputs, scratch.total, rules.settings, gains))


@inlined
def top_gain(gains: Floats, first: int, stop: int) -> float:
    top = -np.inf
    for cut in range(first, stop):
        top = gains[u(cut)] if gains[u(cut)] > top else top
    return top


@inlined
def first_cut_near(gains: Floats, first: int, top: float) -> int:
    while gains[u(first)] < top - TIE * abs(top) or gains[u(first)] != gains[u(first)]:
        first += 1
    return first


@inlined
def rounded(gain: float) -> float:
    """The gain to 30 bits. Comparing these ignores rounding noise, and unlike a tolerance it is a true order."""
    return to_bits(gain, 30)


@inlined
def child_values(left: Floats, total: Floats, lane: int, lower: float, upper: float) -> tuple[float, float]:
    left_value, right_value = left[lane] / left[WEIGHT], (total[lane] - left[lane]) / (total[WEIGHT] - left[WEIGHT])
    return min(max(left_value, lower), upper), min(max(right_value, lower), upper)


@inlined
def middle_code(filled: Ints, cut: int) -> int:
    """The last code to go left: in the middle of the empty bins, so that unseen values go to the nearer side."""
    return MISSING if filled[u(cut)] == MISSING else int(filled[u(cut)] + filled[u(cut + 1)] - 1) >> 1


@inlined
def random_code(lowest: int, highest: int, luck: float) -> int:
    return lowest + int(luck * (highest - lowest))


@inlined
def random_cut(filled: Ints, first: int, stop: int, luck: float) -> tuple[int, int]:
    """A code drawn evenly from the span of a range of cuts, and the cut that it falls in."""
    lowest = max(filled[first], filled[first + 1] - 1) if filled[first] == MISSING else filled[first]
    code = random_code(lowest, filled[stop], luck)
    while stop - first > 1:
        half = (first + stop) >> 1
        first, stop = choose(filled[u(half)] <= code, half, first), choose(filled[u(half)] <= code, stop, half)
    return MISSING if filled[first] == MISSING else code, first


@helper
def order_levels(scratch: Scratch, n_filled: int, n_lanes: int, n_outputs: int, prior: float) -> None:
    """Sort levels by mean response, so that the best division of them is a cut.

    Of several outputs, the one that the levels explain best decides. Each mean is shrunk towards the node's by
    the weight `prior`, which keeps small levels away from the ends.
    """
    cells, filled, total, keys = scratch.histogram, scratch.filled, scratch.total, scratch.gains
    undo_drain(scratch, n_filled, n_lanes)
    chosen, most_explained = OUTPUTS, -1.0
    for lane in range(OUTPUTS, OUTPUTS + n_outputs if n_outputs > 1 else OUTPUTS):
        mean, explained = total[lane] / total[WEIGHT], 0.0
        for i in range(n_filled):
            cell = cells[filled[i] * n_lanes :]
            explained += (cell[lane] - mean * cell[WEIGHT]) ** 2 / cell[WEIGHT] if cell[WEIGHT] else 0.0
        if explained > most_explained * (1 + TIE):
            chosen, most_explained = lane, explained
    mean = total[chosen] / total[WEIGHT]
    for i in range(n_filled):
        cell = cells[filled[i] * n_lanes :]
        weight = cell[WEIGHT] + prior
        key = rounded(min(max((cell[chosen] - mean * cell[WEIGHT]) / weight, -1e290), 1e290)) if weight else 0.0
        keys[i] = bits_as_float(_swap_code(float_as_bits(key + 1e-300) & ~255 | filled[i]))
    for i in range(n_filled):
        filled[u(place_among(keys[:n_filled], i))] = _swap_code(float_as_bits(keys[i])) & 255
    drain(scratch, n_filled, n_lanes)


@inlined
def _swap_code(bits: int) -> int:
    """A key's last byte holds its level's code, which orders equal means. In a negative float it must run backwards."""
    return bits ^ bits >> 63 & 255


@helper
def write_level_set(level_set: Array, filled: Ints, n_filled: int, cut: int, right_is_heavier: bool) -> None:
    """Levels that the node hasn't seen go with its missing values, or else to the heavier side."""
    others_go_right = right_is_heavier
    for i in range(n_filled):
        if filled[i] == MISSING:
            others_go_right = i > cut
    for byte in range(SET_BYTES):
        level_set[byte] = 255 if others_go_right else 0
    for i in range(n_filled):
        if (i > cut) != others_go_right:
            level_set[filled[i] >> 3] ^= 1 << (filled[i] & 7)
