"""Sending rows down finished trees.

A split that many rows reach is swept: applied to a whole block, 32 rows in an instruction. Below those splits, the
rows walk a level at a time, so that their memory reads overlap. A lone row walks down all the trees at once instead.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int8, uint8

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.data.coding import SOURCE, code_of
from ensemblekit.kernels import inlined, kernel, u
from ensemblekit.kernels.intrinsics import bytes_equal_to, choose, count_bits, look_up_bytes
from ensemblekit.trees.routes import FIRST_OUTPUT, FIRST_SET, FIRST_SPLIT, FIRST_VALUE, SPLIT_SIZE, Routes, child_of
from ensemblekit.trees.routing import OBLIQUE, byte_of, has_bit, is_above
from ensemblekit.trees.shape import COLUMN, LEFT, RIGHT, RULE

BLOCK = 4160
N_SLOTS = 256  # a sweep holds each row's place in a byte
ALWAYS_SWEPT = 64  # a tree of fewer splits is swept whole
SAMPLED_ROWS = 512  # in a larger one, a split is swept if enough of the block's first rows reach it
SWEEP_ROWS, SWEEP_SHARE = 6, 1 / 100  # the cost of sweeping a split, in rows that could walk through it
WALKERS = 1040


class Trail(NamedTuple):
    """Where a block's rows are in one tree."""

    slots: Array  # each row's, in a sweep
    set_bytes: Array  # each row's byte of a level set
    exits: Ints  # each slot's node
    queue: Array  # the slots whose nodes may yet be swept
    slot_values: Floats
    nodes: Ints  # each row's, in a walk
    moving: Ints  # the rows that have not reached a leaf

    @staticmethod
    def for_rows(n_rows: int) -> Trail:
        size = min(n_rows, BLOCK)
        return Trail(
            np.empty(size + -size % 64, np.uint8),
            np.zeros(size + -size % 64, np.uint8),
            np.empty(N_SLOTS, np.int32),
            np.empty(2 * N_SLOTS, np.uint8),
            np.empty(N_SLOTS),
            np.empty(size, np.int32),
            np.empty(WALKERS, np.uint32),
        )


def needs_walk(routes: Routes) -> bool | None:
    """True or None, so that the walk is compiled only for trees that need it."""
    return True if routes.oblique or np.diff(routes.starts[:, FIRST_SPLIT]).max() >= ALWAYS_SWEPT else None


@kernel
def find_leaves(routes: Routes, walks: bool | None, codes: Array, trail: Trail, leaves: Ints) -> None:
    """Each row's leaf in the first tree."""
    for start in range(0, len(leaves), BLOCK):
        size = min(BLOCK, len(leaves) - start)
        _sweep(routes, routes.level_sets, walks, 0, codes, start, size, trail)
        for i in range(size):
            leaves[u(start + i)] = ~trail.exits[trail.slots[i]]
        if walks is not None:
            _walk(routes, 0, codes, start, size, trail)
            for i in range(size):
                leaves[u(start + i)] = ~trail.nodes[i]


@kernel
def add_trees(
    routes: Routes, walks: bool | None, values: Floats, sole: Ints | None, codes: Array, trail: Trail, total: Floats
) -> None:
    """Add every tree's leaf values to `total`, which is (outputs, rows), in the trees' order.

    `sole` has the only output that is not zero for each row of `values`, or -1.
    """
    for start in range(0, total.shape[1], BLOCK):
        size = min(BLOCK, total.shape[1] - start)
        for tree in range(len(routes.starts) - 1):
            first, first_output = routes.starts[tree, FIRST_VALUE], routes.starts[tree, FIRST_OUTPUT]
            n_slots, is_done = _sweep(routes, routes.level_sets, walks, tree, codes, start, size, trail)
            if walks is not None and not is_done:
                _walk(routes, tree, codes, start, size, trail)
                _add_by_row(values, sole, first, trail.nodes[:size], total[first_output:], start)
                continue
            for output in range(values.shape[1]):
                for slot in range(n_slots):
                    trail.slot_values[slot] = values[u(first + ~trail.exits[slot]), output]
                for i in range(size):
                    total[u(first_output + output), u(start + i)] += trail.slot_values[trail.slots[i]]


@kernel
def add_trees_by_row(
    table: Array,
    total: Floats,
    scratch: Ints,
    keys: Array,
    guide: Ints,
    splits: Ints,
    starts: Ints,
    level_sets: Array | None,
    oblique: Any,
    values: Floats,
) -> None:
    """Code each row of `table` and add every tree's values to its row of `total`, in one call for the least delay.

    Tuples are slow to pass, so the ladder and the routes come apart. `scratch` is (3, columns or trees).
    """
    codes, nodes, moving, n_trees = scratch.T, scratch[1], scratch[2], len(starts) - 1
    for row in range(len(total)):
        for column in range(len(guide)):
            codes[column, 0] = code_of(keys, guide[column], table[row, u(guide[column, SOURCE])])
        for tree in range(n_trees):
            moving[tree], nodes[tree] = tree, ~0 + (starts[tree + 1, FIRST_SPLIT] > starts[tree, FIRST_SPLIT])
        n_moving = n_trees
        while n_moving:
            n_moving = _keep_moving(moving, n_moving, nodes)
            for k in range(n_moving):
                at = u(moving[k])
                first, first_set = starts[at, FIRST_SPLIT], starts[at, FIRST_SET]
                nodes[at] = child_of(splits, level_sets, oblique, first, first_set, nodes[at], codes, 0)
        for output in range(values.shape[1]):
            for tree in range(n_trees):
                value = values[u(starts[tree, FIRST_VALUE] + ~nodes[tree]), output]
                total[row, u(starts[tree, FIRST_OUTPUT] + output)] += value


@kernel
def add_leaf_values(values: Floats, leaves: Ints, total: Floats) -> None:
    for row in range(len(total)):
        total[row] += values[u(leaves[row])]


@inlined
def _sweep(
    routes: Routes,
    level_sets: Array | None,
    walks: bool | None,
    tree: int,
    codes: Array,
    start: int,
    size: int,
    trail: Trail,
) -> tuple[int, bool]:
    """Sort the rows into slots. At a split, those that go left keep theirs, and the others get a new one.

    Return the number of slots, and whether they are all at leaves.
    """
    slots, exits, queue, first = trail.slots, trail.exits, trail.queue, routes.starts[tree, FIRST_SPLIT]
    n_splits = routes.starts[tree + 1, FIRST_SPLIT] - first
    for i in range(len(slots)):
        slots[i] = 0
    exits[0], queue[0] = 0 if n_splits else ~0, 0
    n_slots, n_taken = 1, 0
    while n_taken < 2 * n_slots - 1 and n_slots < N_SLOTS:
        here, new = queue[u(n_taken)], uint8(n_slots)
        n_taken += 1
        if exits[here] < 0:
            continue
        split = routes.splits[SPLIT_SIZE * (first + exits[here]) :]
        if walks is not None and (
            split[COLUMN] == OBLIQUE or (n_splits >= ALWAYS_SWEPT and not _is_crowded(slots, size, here))
        ):
            continue
        exits[here], exits[new] = split[LEFT], split[RIGHT]
        queue[u(2 * n_slots - 1)], queue[u(2 * n_slots)] = here, new
        n_slots += 1
        column, rule = codes[u(split[COLUMN])][start:], split[RULE]
        n_swept = min(len(column), size + -size % 32)  # spare rows are quicker than a remainder
        if level_sets is not None and rule < 0:
            members, found = level_sets[u(routes.starts[tree, FIRST_SET] + ~rule)], trail.set_bytes
            for i in range(n_swept):
                found[i] = byte_of(uint8(column[i]))
            for i in range(0, n_swept, 32):
                look_up_bytes(members, found, i)
            for i in range(n_swept):
                slots[i] = choose((slots[i] == here) & has_bit(found[i], column[i]), new, slots[i])
        else:
            for i in range(n_swept):
                slots[i] = choose((slots[i] == here) & is_above(column, i, rule), new, slots[i])
    return n_slots, n_slots > n_splits


@inlined
def _is_crowded(slots: Array, size: int, slot: int) -> bool:
    n_sampled, n_here = min(size, SAMPLED_ROWS) // 64 * 64, 0
    for first in range(0, n_sampled, 64):
        n_here += count_bits(bytes_equal_to(slots, first, int8(slot)))
    return bool(n_here * size > n_sampled * (SWEEP_ROWS + size * SWEEP_SHARE))


@inlined
def _walk(routes: Routes, tree: int, codes: Array, start: int, size: int, trail: Trail) -> None:
    """Take the rows on from where the sweep left them, and leave `~leaf` for each in `trail.nodes`."""
    splits, level_sets, oblique = routes.splits, routes.level_sets, routes.oblique
    first, first_set = routes.starts[tree, FIRST_SPLIT], routes.starts[tree, FIRST_SET]
    nodes, moving = trail.nodes, trail.moving
    for batch in range(0, size, WALKERS):
        n_moving = min(WALKERS, size - batch)
        for k in range(n_moving):
            moving[k], nodes[u(batch + k)] = batch + k, trail.exits[trail.slots[u(batch + k)]]
        while n_moving:
            n_moving = _keep_moving(moving, n_moving, nodes)
            for k in range(n_moving):
                i = moving[k]
                nodes[i] = child_of(splits, level_sets, oblique, first, first_set, nodes[i], codes, start + i)


@inlined
def _keep_moving(moving: Ints, n_moving: int, nodes: Ints) -> int:
    """Drop those that are at a leaf. Within the step, this would make each read wait for the write before it."""
    n_left = 0
    for k in range(n_moving):
        at = moving[k]
        moving[u(n_left)] = at
        n_left += nodes[u(at)] >= 0
    return n_left


@inlined
def _add_by_row(values: Floats, sole: Ints | None, first: int, nodes: Ints, total: Floats, start: int) -> None:
    if sole is None:
        for output in range(values.shape[1]):
            for i in range(len(nodes)):
                total[output, u(start + i)] += values[u(first + ~nodes[i]), output]
        return
    for i in range(len(nodes)):
        leaf = u(first + ~nodes[i])
        if sole[leaf] >= 0:
            total[u(sole[leaf]), u(start + i)] += values[leaf, u(sole[leaf])]
        else:
            for output in range(values.shape[1]):
                total[output, u(start + i)] += values[leaf, output]
