"""Putting a bin's edge exactly where the target jumps in a column's tail.

Bins by rank alone would blur a rare class, such as the top 0.05% of a column, with its neighbours. So in each tail one
edge may move, by less than a bin, to the best cut. The evidence must be overwhelming, which keeps noise, and with it
any leak from held-out rows, out of the bins.
"""

import numpy as np

from ensemblekit.contracts.arrays import Array, Floats
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.intrinsics import choose

TAIL_OF_EDGES = 10  # a tail is this fraction of the edges, about 3% of the rows
MIN_EVIDENCE = 50.0  # a chi-squared statistic: about seven standard deviations


def weighted_signal(target: Array, n_classes: int, weight: Floats | None) -> Floats:
    """The target as one number per row, times the weight, scaled so that a cut's gain is its evidence."""
    weight = np.ones(len(target)) if weight is None else weight
    signal = (
        (1 / np.bincount(target, weight).clip(1e-300))[target] if n_classes else target.reshape(len(target), -1)[:, 0]
    )
    signal = signal - np.average(signal, weights=weight)
    signal /= np.abs(signal).max() or 1
    variance = np.average(signal**2, weights=weight) * min(weight.mean(), 1)
    scaled: Floats = signal * weight / (np.sqrt(variance) or 1)
    return scaled


@helper
def sharpen_tails(values: Array, signal: Floats, distinct: Array, mass: Floats, sums: Floats, edges: Floats) -> None:
    """`distinct` and `mass` describe the column's sorted values; `values` and `signal` its rows."""
    low, high = edges[len(edges) // TAIL_OF_EDGES], edges[-1 - len(edges) // TAIL_OF_EDGES]
    n_low, first_high = _count_below(distinct, low), _count_below(distinct, high)
    for start, stop in ((0, n_low), (first_high, len(distinct))):
        for rank in range(start, stop):
            sums[rank] = 0.0
    for row in range(len(values)):
        if values[row] < low:
            sums[_count_below(distinct[:n_low], values[row])] += signal[row]
        elif values[row] >= high:
            sums[first_high + _count_below(distinct[first_high:], values[row])] += signal[row]
    for start, stop in ((0, n_low), (first_high, len(distinct))):
        cut = start + _best_cut(sums[start:stop], mass[start:stop])
        if cut > start:
            edge = between(distinct[cut - 1], distinct[cut])
            above = _count_below(edges, edge)
            if above == len(edges) or edges[above] != edge:  # the inner neighbour moves out to it
                edges[min(above, len(edges) - 1) if start == 0 else max(above - 1, 0)] = edge


@helper
def _best_cut(sums: Floats, mass: Floats) -> int:
    """How many values go below the best cut; 0 if none is good enough."""
    total, total_mass = 0.0, 0.0
    for rank in range(len(sums)):
        total, total_mass = total + sums[rank], total_mass + mass[rank]
    best, best_gain, left, left_mass = 0, MIN_EVIDENCE, 0.0, 0.0
    for rank in range(len(sums) - 1):
        left, left_mass = left + sums[rank], left_mass + mass[rank]
        spread = left_mass * (total_mass - left_mass) * total_mass
        if (left * total_mass - total * left_mass) ** 2 > best_gain * spread * (1 + 1e-9) and spread > 0:
            best, best_gain = rank + 1, (left * total_mass - total * left_mass) ** 2 / spread
    return best


@inlined
def _count_below(ordered: Array, value: float) -> int:
    count, remaining = 0, len(ordered) + 1
    while remaining > 1:
        half = remaining >> 1
        count = choose(ordered[u(count + half - 1)] < value, count + half, count)
        remaining -= half
    return count


@inlined
def between(low: float, high: float) -> float:
    """An edge that `low` is at or below and `high` is above, even if they are adjacent or infinite."""
    middle = np.float64(low) / 2 + np.float64(high) / 2
    return middle if low <= middle < high else np.float64(low)
