"""What the leaves of a tree of targets or classes hold."""

import numpy as np

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.kernels import kernel, read_only, u
from ensemblekit.kernels.intrinsics import choose
from ensemblekit.trees.shape import LEFT, RIGHT
from ensemblekit.trees.state import Targets


def mean_targets(
    targets: Targets, y: Floats, leaves: Array, n_leaves: int, rng: np.random.Generator
) -> tuple[Floats, Floats | None]:
    """Each leaf's mean target, free of the grid's rounding; and, unless that is the same, one drawn by weight."""
    means, draws = np.zeros((n_leaves, y.shape[1])), np.zeros((n_leaves, y.shape[1]))
    weight, counts, y = read_only(targets.weight), read_only(targets.counts), read_only(np.ascontiguousarray(y))
    _average(weight, counts, y, leaves.astype(np.int32), rng.random(len(y)), means, draws, np.zeros(n_leaves))
    return means, None if np.array_equal(means, draws) else draws


@kernel
def _average(
    row_weight: Floats,
    counts: Ints,
    y: Floats,
    leaves: Ints,
    luck: Floats,
    means: Floats,
    draws: Floats,
    weights: Floats,
) -> None:
    """A leaf of equal targets gets exactly that value."""
    for row in range(len(y)):
        weight = row_weight[row] * (counts[row] if len(counts) else 1)
        if weight > 0:
            leaf = u(leaves[row])
            weights[leaf] += weight
            share = weight / weights[leaf]
            for output in range(y.shape[1]):
                means[leaf, output] += share * (y[row, output] - means[leaf, output])
                draws[leaf, output] = choose(luck[row] < share, y[row, output], draws[leaf, output])


def with_shared_leaves(splits: Ints, values: Floats) -> tuple[Ints, Floats]:
    """Let all the leaves that hold one class share a row of values. Otherwise those are half of a large tree's size."""
    n_leaves, n_classes = values.shape
    splits, kept = splits.copy(), np.empty((n_classes + n_leaves, n_classes))
    kept[:n_classes] = np.eye(n_classes)
    return splits, kept[: _share_pure_leaves(splits, read_only(values), kept, np.empty(n_leaves, np.int32))].copy()


@kernel
def _share_pure_leaves(splits: Ints, values: Floats, kept: Floats, places: Ints) -> int:
    n_kept = n_classes = values.shape[1]
    for leaf in range(len(values)):
        n_zeros = n_ones = label = 0
        for k in range(n_classes):
            kept[u(n_kept), k] = value = values[leaf, k]
            n_zeros, n_ones, label = n_zeros + (value == 0), n_ones + (value == 1), label + k * (value == 1)
        is_pure = (n_ones == 1) & (n_zeros == n_classes - 1)
        places[leaf], n_kept = choose(is_pure, label, n_kept), n_kept + (not is_pure)
    for split in splits:
        for side in (LEFT, RIGHT):
            split[side] = choose(split[side] < 0, ~places[u(max(~split[side], 0))], split[side])
    return int(n_kept)
