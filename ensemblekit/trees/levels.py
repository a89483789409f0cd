"""Categorical splits: the levels are put in an order, and that is cut like any column."""

from ensemblekit.contracts.arrays import Array, Ints
from ensemblekit.data.coding import MISSING
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.intrinsics import bits_as_float, float_as_bits
from ensemblekit.trees.cells import PAIR, response_in, weight_in
from ensemblekit.trees.columns import place_among
from ensemblekit.trees.cuts import rounded
from ensemblekit.trees.node_view import View
from ensemblekit.trees.state import SET_BYTES, WEIGHT, Scratch

TIE = 1e-10  # as a share
FREE_LEVELS, LEAST_KEPT = 2, 0.1


@inlined
def order_levels(scratch: Scratch, view: View, filled: Ints, base: int, prior: float) -> None:
    """Sort the filled bins by mean response, so that the best division of them is a cut.

    Of several outputs, the one that the levels explain best decides. Each mean is shrunk towards the node's by
    the weight `prior`, which keeps small levels away from the ends.
    """
    n_filled, keys, chosen, most_explained = len(filled), scratch.gains, 1, -1.0
    for lane in range(1, 1 + view.n_outputs if view.width > PAIR else 1):
        mean, explained = scratch.total[u(WEIGHT + lane)] / scratch.total[WEIGHT], 0.0
        for i in range(n_filled):
            weight, excess = _weight_and_excess(scratch, view, filled[i], lane, mean)
            explained += excess**2 / weight if weight else 0.0
        if explained > most_explained * (1 + TIE):
            chosen, most_explained = lane, explained
    mean = scratch.total[u(WEIGHT + chosen)] / scratch.total[WEIGHT]
    for i in range(n_filled):
        weight, excess = _weight_and_excess(scratch, view, filled[i], chosen, mean)
        key = rounded(min(max(excess / (weight + prior), -1e290), 1e290)) if weight + prior else 0.0
        keys[i] = bits_as_float(_swap_code(float_as_bits(key + 1e-300) & ~255 | filled[i] - base))
    for i in range(n_filled):
        filled[u(place_among(keys[:n_filled], i))] = base + (_swap_code(float_as_bits(keys[i])) & 255)


@inlined
def _weight_and_excess(scratch: Scratch, view: View, own: int, lane: int, mean: float) -> tuple[float, float]:
    """A level's weight, and how far its response is above what the node's mean would give it."""
    weight = weight_in(scratch.histogram[u(own * view.width)], view.grid)
    return weight, response_in(scratch.histogram[u(own * view.width + lane)], view.grid) - mean * weight


@inlined
def _swap_code(bits: int) -> int:
    """A key's last byte holds its level's code, which orders equal means. In a negative float it must run backwards."""
    return bits ^ bits >> 63 & 255


@inlined
def less_level_penalty(gain: float, n_levels: int, penalty: float) -> float:
    """Many levels can be divided in so many ways that one always looks good."""
    return max(gain - penalty * max(n_levels - FREE_LEVELS, 0), LEAST_KEPT * gain) if gain > 0 else gain


@helper
def write_level_set(level_set: Array, filled: Ints, cut: int, right_is_heavier: bool) -> None:
    """Levels that the node hasn't seen go with its missing values, or else to the heavier side."""
    n_filled, others_go_right = len(filled), right_is_heavier
    for i in range(n_filled):
        if filled[i] == MISSING:
            others_go_right = i > cut
    for byte in range(SET_BYTES):
        level_set[byte] = 255 if others_go_right else 0
    for i in range(n_filled):
        level_set[u(filled[i] >> 3)] ^= ((i > cut) != others_go_right) << (filled[i] & 7)
