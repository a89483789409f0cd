"""From grown nodes to the arrays of a finished tree."""

from typing import Any

import numpy as np

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.kernels import helper, kernel, u
from ensemblekit.trees.routing import OBLIQUE
from ensemblekit.trees.state import NONE, OUTPUTS, WEIGHT, Nodes, Targets

LEFT, RIGHT, COLUMN, RULE = range(4)  # a row of a tree's splits; a child is a split's index, or ~leaf
UNNUMBERED = -(2**31)


@helper
def number_nodes(info: Any, n_nodes: int, leaf_penalty: float) -> int:
    """Prune what gains less than its leaves cost, and number the rest. A pruned node takes the number of its leaf.

    Leaves are numbered in the order in which the splits list them.
    Afterwards `is_open` marks the splits that stay, and the root's `rank` is the number of nodes.
    Return the number of splits.
    """
    for node in range(n_nodes - 1, -1, -1):  # children first; `upper` is free by now, and holds the net gain
        own = info[node]
        own.number, own.upper, own.is_open = UNNUMBERED, 0.0, False
        if own.child != NONE:
            own.upper = max(own.gain - leaf_penalty + info[own.child].upper + info[own.child + 1].upper, 0.0)
            own.is_open = own.upper > 0 or leaf_penalty == 0
    n_splits = n_leaves = 0
    info[0].number = UNNUMBERED if info[0].is_open else ~0
    for node in range(n_nodes):
        own = info[node]
        own.is_open = own.number == UNNUMBERED
        if own.is_open:
            own.number, n_splits = n_splits, n_splits + 1
        for child in range(own.child, own.child + 2 if own.child != NONE else NONE):
            if not own.is_open:
                info[child].number = own.number
            elif not info[child].is_open:
                info[child].number, n_leaves = ~n_leaves, n_leaves + 1
    info[0].rank = n_nodes
    return n_splits


@kernel
def write_tree(
    nodes: Nodes,
    splits: Ints,
    level_sets: Array,
    planes: Floats,
    gain_shares: Array,
    leaf_shares: Array,
    sums: Floats,
    weights: Floats,
) -> tuple[int, float]:
    """Fill in the splits and each leaf's sums. Return the number of level sets, and the total gain."""
    info, n_nodes, n_sets, gain = nodes.info, nodes.info[0].rank, 0, 0.0
    for node in range(n_nodes):
        gain += info[node].gain if info[node].is_open else 0.0
    for node in range(n_nodes - 1, -1, -1):  # backwards, so that a pruned subtree's root has the last word
        own = info[node]
        if not own.is_open:
            weights[~own.number] = weight = nodes.totals[node, WEIGHT]
            leaf_shares[~own.number] = weight / nodes.totals[0, WEIGHT] if weight else 0.0
            for output in range(sums.shape[1]):
                sums[~own.number, output] = nodes.totals[node, OUTPUTS + output]
            continue
        split, gain_shares[own.number] = splits[own.number], own.gain / gain if gain else 0.0
        split[LEFT], split[RIGHT] = info[own.child].number, info[own.child + 1].number
        split[COLUMN], split[RULE] = own.column, own.rule
        if own.column == OBLIQUE:
            split[RULE] = own.number
            for term in range(planes.shape[1]):
                planes[own.number, term] = nodes.planes[node, term]
        elif own.rule < 0:
            split[RULE] = ~n_sets
            for byte in range(level_sets.shape[1]):
                level_sets[n_sets, byte] = nodes.level_sets[node, byte]
            n_sets += 1
    return n_sets, gain


@kernel
def average_targets(
    targets: Targets, y: Floats, leaves: Ints, luck: Floats, means: Floats, draws: Floats, weights: Floats
) -> None:
    """Each leaf's mean target, free of the grid's rounding, and one of its targets drawn by weight.

    A leaf of equal targets gets exactly that value. `weights` must be zero, and `luck` uniform on [0, 1).
    """
    for row in range(len(y)):
        weight = targets.weight[row] * (targets.counts[row] if len(targets.counts) else 1)
        if weight > 0:
            leaf = u(leaves[row])
            weights[leaf] += weight
            share = weight / weights[leaf]
            for output in range(y.shape[1]):
                means[leaf, output] += share * (y[row, output] - means[leaf, output])
                if luck[row] < share:
                    draws[leaf, output] = y[row, output]


def monotone_values(splits: Ints, signs: Ints, values: Floats, weights: Floats) -> Floats:
    """The leaf values, clipped where they break a constraint. Of two outputs, the first mirrors the second."""
    result = np.array(values.T, order="C")
    for output, own in enumerate(result):
        direction = 1 if output == len(result) - 1 else -1
        _clip_to_monotone(splits, signs * direction, own, weights, np.empty((2 * len(values), 6)))
    return np.ascontiguousarray(result.T)


LOW, HIGH, MASS, MOMENT, FLOOR, CEILING = range(6)


@kernel
def _clip_to_monotone(splits: Ints, signs: Ints, values: Floats, weights: Floats, stats: Floats) -> None:
    """`stats` is indexed by child number: splits from the front, leaves from the back."""
    for leaf in range(len(values)):
        own = stats[~leaf]
        own[LOW] = own[HIGH] = values[leaf]
        own[MASS], own[MOMENT] = weights[leaf], weights[leaf] * values[leaf]
    for index in range(len(splits) - 1, -1, -1):
        own, left, right = stats[index], stats[splits[index, LEFT]], stats[splits[index, RIGHT]]
        own[LOW], own[HIGH] = min(left[LOW], right[LOW]), max(left[HIGH], right[HIGH])
        own[MASS], own[MOMENT] = left[MASS] + right[MASS], left[MOMENT] + right[MOMENT]
    root = stats[0 if len(splits) else -1]
    root[FLOOR], root[CEILING] = -np.inf, np.inf
    for index in range(len(splits)):
        own, sign = stats[index], signs[splits[index, COLUMN]]
        low, high = stats[splits[index, RIGHT if sign < 0 else LEFT]], stats[splits[index, LEFT if sign < 0 else RIGHT]]
        low[FLOOR] = high[FLOOR] = own[FLOOR]
        low[CEILING] = high[CEILING] = own[CEILING]
        if sign and low[HIGH] > high[LOW]:
            middle = (low[MOMENT] / low[MASS] + high[MOMENT] / high[MASS]) / 2
            middle = min(max(middle, high[LOW]), low[HIGH])  # within the overlap, so that nothing else is clipped
            low[CEILING] = high[FLOOR] = min(max(middle, own[FLOOR]), own[CEILING])
    for leaf in range(len(values)):
        values[leaf] = min(max(values[leaf], stats[~leaf, FLOOR]), stats[~leaf, CEILING])
