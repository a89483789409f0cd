"""Where to cut an ordered column into bins."""

import math

import numpy as np

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.kernels import helper, inlined, kernel

#: How far the cuts lean from equal weight towards equal steps in log-odds of rank, which resolves the tails.
TAIL_SHARE = 0.2


def find_edges(columns: Array, weight: Floats | None, max_bins: int) -> list[Floats]:
    """For each row of `columns`, the ascending edges between its bins. A value equal to an edge is below it.

    Every value is read, so the edges don't depend on the order of the rows. `weight` is (values,) or like `columns`.
    """
    if weight is None:
        ordered, weights = np.array(columns, order="C"), np.empty((len(columns), 0))
        ordered.sort(axis=1)
    else:
        order = np.argsort(columns, axis=1)
        ordered = np.ascontiguousarray(np.take_along_axis(columns, order, axis=1))
        weights = np.ascontiguousarray(np.take_along_axis(np.broadcast_to(weight, columns.shape), order, axis=1))
    edges = np.empty((len(columns), min(max_bins, columns.shape[1])))
    sizes = np.empty(len(columns), np.int64)
    _cut_columns(ordered, weights, max_bins, np.empty(columns.shape[1]), edges, sizes)
    return [row[:size] for row, size in zip(edges, sizes, strict=True)]


@kernel
def _cut_columns(ordered: Array, weights: Floats, max_bins: int, mass: Floats, edges: Floats, sizes: Ints) -> None:
    for column in range(len(ordered)):
        values = ordered[column]
        n_distinct = _merge_equal_values(values, weights[column], mass)
        if n_distinct <= max_bins:
            sizes[column] = max(n_distinct - 1, 0)
            for i in range(n_distinct - 1):
                edges[column, i] = _between(values[i], values[i + 1])
        else:
            sizes[column] = _cut_by_mass(values, mass[:n_distinct], max_bins, edges[column])


@helper
def _merge_equal_values(values: Array, weight: Floats, mass: Floats) -> int:
    """Move the distinct values to the front, and their total weights into `mass`."""
    n_distinct, running = 0, 0.0
    for i in range(len(values)):
        if math.isnan(values[i]):
            break
        running += weight[i] if len(weight) else 1.0
        is_last = i + 1 == len(values) or values[i + 1] != values[i]
        values[n_distinct], mass[n_distinct] = values[i], running
        n_distinct += is_last
        running *= not is_last
    return n_distinct


@helper
def _cut_by_mass(values: Array, mass: Floats, max_bins: int, edges: Floats) -> int:
    cap, total = _cap_on_mass(mass, max_bins)
    reach = math.log(len(mass))
    n_edges, cut, below = 0, 1, 0.0
    goal = total * _rank_at(cut / max_bins, reach)
    for i in range(len(mass) - 1):
        below += min(mass[i], cap)
        middle_of_next = below + 0.4999 * min(mass[i + 1], cap)  # not quite half, so that rounding decides no tie
        if middle_of_next >= goal:
            edges[n_edges] = _between(values[i], values[i + 1])
            n_edges += 1
            while cut < max_bins and middle_of_next >= goal:
                cut += 1
                goal = total * _rank_at(cut / max_bins, reach)
            if cut == max_bins:
                break
    return n_edges


@helper
def _cap_on_mass(mass: Floats, max_bins: int) -> tuple[float, float]:
    """The mass of one bin, and the total with each value held to that: a common value can't use more than one bin."""
    cap = np.inf
    while True:
        light, n_heavy, heaviest_light = 0.0, 0, 0.0
        for value in mass:
            is_light = value < cap
            light += value * is_light
            n_heavy += not is_light
            heaviest_light = max(heaviest_light, value * is_light)
        cap = light / max(max_bins - n_heavy, 1)
        if heaviest_light <= 1.5 * cap:
            return cap, light + n_heavy * cap


@helper
def _rank_at(position: float, reach: float) -> float:
    """The share of the mass below the cut at `position` in (0, 1), with the tails resolved to e**-reach."""
    log_odds = 0.0
    for _ in range(8):  # Newton's method; the curve bends away from the middle, so it never overshoots
        rank = 1 / (1 + math.exp(-log_odds))
        miss = (1 - TAIL_SHARE) * rank + TAIL_SHARE * (0.5 + log_odds / (2 * reach)) - position
        if abs(miss) < 1e-4:
            break
        log_odds -= miss / ((1 - TAIL_SHARE) * rank * (1 - rank) + TAIL_SHARE / (2 * reach))
    return rank


@inlined
def _between(low: float, high: float) -> float:
    middle = np.float64(low) / 2 + np.float64(high) / 2
    return middle if low <= middle < high else np.float64(low)
