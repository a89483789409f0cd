"""Where to cut an ordered column into bins."""

import math
from typing import NamedTuple

import numpy as np

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.data.tails import between, sharpen_tails
from ensemblekit.kernels import helper, kernel, read_only, u

#: How far the cuts lean from equal weight towards equal steps in log-odds of rank, which resolves the tails.
TAIL_SHARE = 0.08
NO_BOUNDS = np.empty((0, 2))


class Entries(NamedTuple):
    """Some columns' values end to end, as they came and sorted within each column."""

    starts: Ints
    values: Array
    signal: Floats  # for each of `values`, or for each row if all columns have every row, or empty; see `tails`
    ordered: Array
    weights: Floats  # for each of `ordered`, or empty
    bounds: Floats = NO_BOUNDS  # (columns, 2): each value between them stands for `stride` rows; see `thinning`
    stride: int = 1

    @classmethod
    def of(cls, columns: Array, weight: Floats | None, signal: Floats) -> Entries:
        """From (columns, rows)."""
        values, weights = np.ascontiguousarray(columns), np.empty(0)
        if weight is None:
            ordered = np.sort(values, axis=1)
        else:
            order = np.argsort(values, axis=1)
            ordered, weights = np.take_along_axis(values, order, axis=1), weight[order]
        starts = np.arange(len(columns) + 1) * columns.shape[1]
        return cls(starts, read_only(values.ravel()), signal, ordered.ravel(), weights.ravel())


def cut(entries: Entries, max_bins: int) -> tuple[Floats, Ints]:
    """Each column's ascending edges, end to end, and their numbers. A value equal to an edge is below it."""
    lengths = np.diff(entries.starts)
    edges, sizes = np.empty(np.minimum(lengths, max_bins).sum()), np.empty(len(lengths), np.int64)
    _cut_columns(entries, max_bins, np.empty((2, lengths.max(initial=0))), edges, sizes)
    return edges[: sizes.sum()].copy(), sizes


@kernel
def _cut_columns(entries: Entries, max_bins: int, scratch: Floats, edges: Floats, sizes: Ints) -> None:
    n_edges = 0
    for column in range(len(sizes)):
        start, stop, own = entries.starts[column], entries.starts[column + 1], edges[n_edges:]
        n_distinct = _merge_equal_values(entries.ordered[start:stop], entries.weights[start:stop], scratch[0])
        distinct, mass = entries.ordered[start : start + n_distinct], scratch[0][:n_distinct]
        if n_distinct <= max_bins:
            sizes[column] = max(n_distinct - 1, 0)
            for i in range(n_distinct - 1):
                own[i] = between(distinct[i], distinct[i + 1])
        else:
            full_mass = scratch[1 if entries.stride > 1 else 0][:n_distinct]
            for i in range(n_distinct if entries.stride > 1 else 0):
                is_sampled = entries.bounds[column, 0] <= distinct[i] <= entries.bounds[column, 1]
                full_mass[i] = mass[i] * (entries.stride if is_sampled else 1)
            sizes[column] = _cut_by_mass(distinct, full_mass, max_bins, own)
        if n_distinct > 4 * max_bins and sizes[column] > 2 and len(entries.signal):
            signal = entries.signal[start:stop] if len(entries.signal) == len(entries.values) else entries.signal
            sharpen_tails(entries.values[start:stop], signal, distinct, mass, scratch[1], own[: sizes[column]])
        n_edges += sizes[column]


@helper
def _merge_equal_values(values: Array, weight: Floats, mass: Floats) -> int:
    """Move the distinct values to the front, and their total weights into `mass`."""
    n_distinct, running, before = 0, 0.0, 0.0
    for i in range(len(values)):
        if math.isnan(values[i]):
            break
        running += weight[i] if len(weight) else 1.0
        is_last = i + 1 == len(values) or values[i + 1] != values[i]
        values[u(n_distinct)], mass[u(n_distinct)] = values[i], running - before
        n_distinct += is_last
        before = running if is_last else before
    return n_distinct


@helper
def _cut_by_mass(values: Array, mass: Floats, max_bins: int, edges: Floats) -> int:
    cap, total = _cap_on_mass(mass, max_bins)
    reach = math.log(len(mass))
    n_edges, goals, below = 0, 1, 0.0
    goal = total * _rank_at(goals / max_bins, reach)
    for i in range(len(mass) - 1):
        below += min(mass[i], cap)
        middle_of_next = below + 0.4999 * min(mass[i + 1], cap)  # not quite half, so that rounding decides no tie
        if middle_of_next >= goal:
            edges[n_edges] = between(values[i], values[i + 1])
            n_edges += 1
            while goals < max_bins and middle_of_next >= goal:
                goals += 1
                goal = total * _rank_at(goals / max_bins, reach)
            if goals == max_bins:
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
