"""Exact reductions over rows."""

import numpy as np

from ensemblekit.contracts import Array, Floats, Ints, Partition, PluginError
from ensemblekit.contracts.peers import NO_PEERS
from ensemblekit.kernels import helper, kernel, read_only, u
from ensemblekit.kernels.grid import GRID_BITS, STEP, on_grid, rounder_for

COPIES = 4  # of each set's sums, so that an addition needn't wait for the one before
TIE = 1e-11  # a share of the weight; rounding must not break an exact tie


class LocalReductions:
    """Results that don't depend on the order of the rows.

    Attributes:
        peers: Those whose rows `sum` and `max` take in too.
    """

    peers = NO_PEERS

    def sum(self, values: Floats, weight: Floats, by: Partition) -> Floats:
        terms = one_per_row(values, by), one_per_row(weight, by), checked_ids(by)
        largest, sums = np.zeros(by.size), np.empty((2, by.size))
        _largest_terms(*terms, largest)
        largest, n_rows = self.peers.merge((largest, len(by.ids)), _larger_and_more)
        _sum(*terms, largest * n_rows, n_rows, np.zeros((by.size, 2 + 2 * COPIES)), sums)
        coarse, fine = self.peers.merge(sums, np.add)
        total: Floats = coarse + fine
        return total

    def max(self, values: Floats, by: Partition) -> Floats:
        if by.size == 1:
            largest: Floats = one_per_row(values, by).max(initial=-np.inf, keepdims=True)
        else:
            largest = np.full(by.size, -np.inf)
            _max(one_per_row(values, by), checked_ids(by), largest)
        return self.peers.merge(largest, np.maximum)

    def quantile(self, values: Floats, weight: Floats, share: float, by: Partition) -> Floats:
        quantiles, ends = np.zeros(by.size), np.zeros(by.size + 1, np.int64)
        _quantile(
            one_per_row(values, by),
            one_per_row(weight, by),
            checked_ids(by),
            float(share),
            ends,
            np.empty((len(by.ids), 2)),
            quantiles,
        )
        return quantiles


def one_per_row(values: Array, by: Partition) -> Floats:
    if np.size(values) != len(by.ids):
        raise PluginError(
            f"A reduction takes one value for each of the {len(by.ids)} rows, not shape {np.shape(values)}."
        )
    return read_only(np.ascontiguousarray(values, float).reshape(-1))


def checked_ids(by: Partition) -> Ints:
    ids = np.ascontiguousarray(by.ids, np.int32)
    if len(ids) and ids.view(np.uint32).max() >= by.size:
        raise PluginError(f"Leaf or set numbers must be from 0 to {by.size - 1}, not {ids.min()} to {ids.max()}.")
    return read_only(ids)


def _larger_and_more(one: tuple[Floats, int], other: tuple[Floats, int]) -> tuple[Floats, int]:
    return np.maximum(one[0], other[0]), one[1] + other[1]


@kernel
def _largest_terms(values: Floats, weight: Floats, ids: Ints, largest: Floats) -> None:
    for row in range(len(ids)):
        size = abs(values[row] * weight[row])
        if size > largest[u(ids[row])]:
            largest[u(ids[row])] = size


@kernel
def _sum(values: Floats, weight: Floats, ids: Ints, bounds: Floats, n_rows: int, work: Floats, sums: Floats) -> None:
    """Split each term into a coarse and a fine part, each on a grid. A set's work is two rounders, then sums."""
    for index in range(len(work)):
        work[index, 0] = rounder_for(bounds[index], GRID_BITS)
        work[index, 1] = rounder_for(work[index, 0] * STEP * n_rows, GRID_BITS)
    for row in range(len(ids)):
        term, own, at = values[row] * weight[row], work[u(ids[row])], 2 + 2 * (row & COPIES - 1)
        coarse = on_grid(term, own[0])
        fine = on_grid(term - coarse, own[1])
        own[u(at)] += coarse
        own[u(at + 1)] += fine
    for index in range(len(work)):
        coarse = fine = 0.0
        for at in range(2, work.shape[1], 2):
            coarse, fine = coarse + work[index, at], fine + work[index, at + 1]
        sums[0, index], sums[1, index] = coarse, fine


@kernel
def _max(values: Floats, ids: Ints, largest: Floats) -> None:
    for row in range(len(ids)):
        if values[row] > largest[u(ids[row])]:
            largest[u(ids[row])] = values[row]


@kernel
def _quantile(
    values: Floats, weight: Floats, ids: Ints, share: float, ends: Ints, pairs: Floats, quantiles: Floats
) -> None:
    for row in range(len(ids)):  # a counting sort by set
        ends[u(ids[row] + 1)] += 1
    for index in range(1, len(ends)):
        ends[index] += ends[index - 1]
    for row in range(len(ids)):
        at = u(ends[u(ids[row])])
        pairs[at, 0], pairs[at, 1] = values[row], weight[row]
        ends[u(ids[row])] += 1
    for index in range(len(quantiles)):
        own = pairs[ends[index - 1] if index else 0 : ends[index]]
        total = 0.0
        for row in range(len(own)):
            total += own[row, 1]
        if total > 0:
            quantiles[index] = _select(own, share * total * (1 - TIE))


@helper
def _select(pairs: Floats, wanted: float) -> float:
    """Quickselect by weight: the lowest value with at least `wanted` at or below it."""
    size, turn = len(pairs), 0
    while True:
        turn += 1
        pivot = float(pairs[int((turn * 0.6180339887) % 1 * size), 0])
        below = equal = 0.0
        for row in range(size):
            below += pairs[row, 1] * (pairs[row, 0] < pivot)
            equal += pairs[row, 1] * (pairs[row, 0] == pivot)
        side = -1.0 if below >= wanted and below > 0 else 1.0
        if side > 0:
            wanted -= below + equal
        kept = 0
        for row in range(size if side < 0 or wanted > 0 else 0):
            value = pairs[row, 0]
            pairs[u(kept), 0], pairs[u(kept), 1] = value, pairs[row, 1]
            kept += (value - pivot) * side > 0
        if kept == 0:
            return pivot
        size = kept
