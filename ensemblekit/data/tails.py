"""Putting a bin's edge exactly where the target jumps in a column's tail.

Bins by rank alone would blur a rare class, such as the top 0.05% of a column, with its neighbours. So in each tail one
edge may move, by less than a bin, to the best cut. The evidence must be overwhelming, which keeps noise, and with it
any leak from held-out rows, out of the bins.
"""

from typing import NamedTuple

import numpy as np

from ensemblekit.contracts.arrays import Array, Floats
from ensemblekit.contracts.features import Block
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.intrinsics import choose, lowest_bit

TAIL_OF_EDGES = 10  # a tail is this fraction of the edges, about 3% of the rows
MIN_EVIDENCE = 50.0  # a chi-squared statistic: about seven standard deviations


class Signal(NamedTuple):
    """The target as one number per row, times the weight, scaled so that a cut's gain is its evidence."""

    by_class: Floats | None
    centre: float
    spread: float

    @classmethod
    def learn(cls, sample: Block, n_classes: int) -> Signal:
        if sample.target is None:
            return cls(None, 0.0, 1.0)
        weight = np.ones(len(sample.target)) if sample.weight is None else sample.weight
        by_class, values, mass = None, sample.target.reshape(len(weight), -1)[:, 0], weight
        if n_classes:
            mass = np.bincount(sample.target, weight, n_classes).astype(float)
            mass = np.where(mass > 0, mass, weight.mean())  # a class that the sample lacks counts as one row
            by_class = values = 1 / mass.clip(1e-300)
        centre = np.average(values, weights=mass)
        largest = np.abs(values - centre).max() or 1
        variance = np.average(((values - centre) / largest) ** 2, weights=mass) * min(weight.mean(), 1)
        return cls(by_class, centre, largest * (np.sqrt(variance) or 1))

    def of(self, rows: Block) -> Floats:
        """Empty if there is no target."""
        if rows.target is None:
            return np.empty(0)
        first = rows.target if rows.target.ndim == 1 else rows.target[:, 0]
        signal: Floats = ((first if self.by_class is None else self.by_class[first]) - self.centre) / self.spread
        return signal if rows.weight is None else signal * rows.weight


@helper
def sharpen_tails(values: Array, signal: Floats, distinct: Array, mass: Floats, sums: Floats, edges: Floats) -> None:
    """`distinct` and `mass` describe the column's sorted values; `values` and `signal` its rows."""
    low, high = edges[len(edges) // TAIL_OF_EDGES], edges[-1 - len(edges) // TAIL_OF_EDGES]
    n_low, first_high = count_below(distinct, low), count_below(distinct, high)
    for start, stop in ((0, n_low), (first_high, len(distinct))):
        for rank in range(start, stop):
            sums[rank] = 0.0
        for first in range(0, len(values) if stop > start else 0, 64):
            some, lowest, highest, bits = values[first : first + 64], distinct[start], distinct[stop - 1], 0
            for i in range(len(some)):  # listed first, so that the searches below overlap
                bits |= int((lowest <= some[i]) & (some[i] <= highest)) << i
            while bits:
                i, bits = lowest_bit(bits), bits & bits - 1
                sums[u(start + count_below(distinct[start:stop], some[u(i)]))] += signal[u(first + i)]
        cut = start + _best_cut(sums[start:stop], mass[start:stop])
        if cut > start:
            edge = between(distinct[cut - 1], distinct[cut])
            above = count_below(edges, edge)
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
def count_below(ordered: Array, value: float) -> int:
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
