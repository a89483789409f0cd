"""From grown nodes to the arrays of a finished tree."""

import sys
from typing import Any

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.kernels import helper, kernel
from ensemblekit.kernels.intrinsics import choose
from ensemblekit.trees.routing import OBLIQUE
from ensemblekit.trees.shape import COLUMN, LEFT, RIGHT, RULE
from ensemblekit.trees.state import NONE, OUTPUTS, WEIGHT, Nodes

UNNUMBERED = -(2**31)
TINY = sys.float_info.min


@helper
def number_nodes(info: Any, n_nodes: int, leaf_penalty: float) -> int:
    """Prune what gains less than its leaves cost, and number the rest. A pruned node takes the number of its leaf.

    Leaves are numbered in the order in which the splits list them.
    Afterwards `is_open` marks the splits that stay, and the root's `rank` is the number of nodes.
    Return the number of splits.
    """
    for node in range(n_nodes - 1, -1, -1):  # children first; `upper` is free by now, and holds the net gain
        own = info[node]
        own.number, own.upper, own.is_open = UNNUMBERED, 0.0, own.child != NONE
        if leaf_penalty and own.is_open:
            own.upper = max(own.gain - leaf_penalty + info[own.child].upper + info[own.child + 1].upper, 0.0)
            own.is_open = own.upper > 0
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
    values: Floats,
    sums: Floats,
    weights: Floats,
) -> tuple[int, float]:
    """Fill in the splits and each leaf's sums and their mean. Return the number of level sets, and the total gain."""
    info, n_nodes, n_sets, gain = nodes.info, nodes.info[0].rank, 0, 0.0
    for node in range(n_nodes):
        gain += choose(info[node].is_open != 0, info[node].gain, 0.0)
    for node in range(n_nodes - 1, -1, -1):  # backwards, so that a pruned subtree's root has the last word
        own = info[node]
        if not own.is_open:
            weights[~own.number] = weight = nodes.totals[node, WEIGHT]
            leaf_shares[~own.number] = weight / nodes.totals[0, WEIGHT] if weight else 0.0
            for output in range(sums.shape[1]):
                sums[~own.number, output] = total = nodes.totals[node, OUTPUTS + output]
                values[~own.number, output] = total / max(weight, TINY)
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
