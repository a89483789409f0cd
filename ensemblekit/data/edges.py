"""Where to cut an ordered column into bins."""

import math
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.kernels import helper, inlined, kernel, u

#: How far the cuts lean from equal weight towards equal steps in log-odds of rank, which resolves the tails.
TAIL_SHARE = 0.2


def dense_edges(columns: Array, weight: Floats | None, max_bins: int) -> list[Floats]:
    """For each row of `columns`, the ascending edges between its bins. A value equal to an edge is below it.

    Every value is read, so the edges don't depend on the order of the rows.
    """
    ordered, weights = np.array(columns, order="C"), np.empty(0)
    if weight is None:
        ordered.sort(axis=1)
    else:
        order = np.argsort(ordered, axis=1)
        ordered, weights = np.take_along_axis(ordered, order, axis=1), weight[order]
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    edges, sizes = _cut(ordered.reshape(-1), weights.reshape(-1), starts, max_bins)
    return np.split(edges, np.cumsum(sizes))[:-1]


def sparse_edges(values: Any, weight: Floats | None, max_bins: int) -> tuple[Floats, Ints]:
    """The same edges for a CSR matrix, end to end, and their number for each column."""
    n_rows, n_columns = values.shape
    weight = np.ones(n_rows) if weight is None else weight
    stored_weight = np.repeat(weight, np.diff(values.indptr))
    # A column's unstored values enter as one zero, with all their weight.
    with_zeros = np.flatnonzero(np.bincount(values.indices, minlength=n_columns) < n_rows)
    zero_weight = np.maximum(
        weight.sum() - np.bincount(values.indices, stored_weight, n_columns)[with_zeros], weight.min()
    )
    data = np.concatenate([values.data, np.zeros(len(with_zeros), values.dtype)])
    order, ranks = np.argsort(data, kind="stable"), np.arange(len(data))
    columns = np.concatenate([values.indices, with_zeros])[order]
    grouped = csc_array((order, (ranks, columns)), (len(data), n_columns))  # by column, and by value within each
    weights = np.concatenate([stored_weight, zero_weight])[grouped.data]
    return _cut(data[grouped.data], weights, grouped.indptr.astype(np.int64), max_bins)


def _cut(ordered: Array, weights: Floats, starts: Ints, max_bins: int) -> tuple[Floats, Ints]:
    lengths = np.diff(starts)
    edges, sizes = np.empty(np.minimum(lengths, max_bins).sum()), np.empty(len(lengths), np.int64)
    _cut_columns(ordered, weights, starts, max_bins, np.empty(lengths.max(initial=0)), edges, sizes)
    return edges[: sizes.sum()].copy(), sizes


@kernel
def _cut_columns(
    ordered: Array, weights: Floats, starts: Ints, max_bins: int, mass: Floats, edges: Floats, sizes: Ints
) -> None:
    n_edges = 0
    for column in range(len(sizes)):
        values, own = ordered[starts[column] : starts[column + 1]], edges[n_edges:]
        n_distinct = _merge_equal_values(values, weights[starts[column] : starts[column + 1]], mass)
        if n_distinct <= max_bins:
            sizes[column] = max(n_distinct - 1, 0)
            for i in range(n_distinct - 1):
                own[i] = _between(values[i], values[i + 1])
        else:
            sizes[column] = _cut_by_mass(values, mass[:n_distinct], max_bins, own)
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
