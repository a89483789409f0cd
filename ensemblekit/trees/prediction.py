"""Sending rows down finished trees."""

from typing import NamedTuple

import numpy as np
from numba import int8

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.kernels import helper, inlined, kernel, u
from ensemblekit.kernels.intrinsics import bytes_equal_to, choose, lowest_bit
from ensemblekit.trees.finishing import COLUMN, LEFT, RIGHT, RULE
from ensemblekit.trees.routing import is_above, is_beyond, is_in_set

BLOCK = 4160  # not a power of two, which would put every column of a block in the same cache sets
WALKERS, FIRST_LEVELS, LATER_LEVELS = 1040, 8, 4
MAX_SWEPT_SPLITS = 127  # node numbers must fit in a signed byte
MIN_SWEPT_ROWS = 32


class Routes(NamedTuple):
    """The splits of one or more trees, end to end. Indices within a tree count from that tree's start."""

    splits: Ints
    level_sets: Array
    planes: Floats
    starts: Ints  # (trees + 1, 3): each tree's first split, level set and value
    centres: Floats | None
    first_cell: Ints


class Trail(NamedTuple):
    """Where a block's rows are in one tree."""

    near: Array  # for a sweep, as bytes
    nodes: Ints
    rows: Ints  # for a walk: the rows that are still moving
    walking: Ints  # and where they are

    @staticmethod
    def for_rows(n_rows: int) -> "Trail":
        size = min(n_rows, BLOCK)
        return Trail(
            np.empty(size + -size % 64, np.int8),
            np.empty(size, np.int32),
            np.empty(size, np.uint32),
            np.empty(size, np.int32),
        )


@kernel
def find_leaves(routes: Routes, codes: Array, trail: Trail, leaves: Ints) -> None:
    """Each row's leaf in the first tree."""
    for start in range(0, len(leaves), BLOCK):
        size = min(BLOCK, len(leaves) - start)
        _descend(routes, 0, codes, start, size, trail)
        for i in range(size):
            leaves[u(start + i)] = ~trail.nodes[i]


@kernel
def add_trees(routes: Routes, values: Floats, codes: Array, trail: Trail, total: Floats) -> None:
    """Add every tree's leaf values to `total`, in the trees' order."""
    for start in range(0, len(total), BLOCK):
        block = total[start : start + BLOCK]
        for tree in range(len(routes.starts) - 1):
            _descend(routes, tree, codes, start, len(block), trail)
            own = values[routes.starts[tree, 2] :]
            if total.shape[1] == 1:
                for i in range(len(block)):
                    block[i, 0] += own[u(~trail.nodes[i]), 0]
            else:
                for i in range(len(block)):
                    for output in range(total.shape[1]):
                        block[i, output] += own[u(~trail.nodes[i]), output]


@kernel
def add_leaf_values(values: Floats, leaves: Ints, total: Floats) -> None:
    for row in range(len(total)):
        total[row] += values[u(leaves[row])]


@helper
def _descend(routes: Routes, tree: int, codes: Array, start: int, size: int, trail: Trail) -> None:
    """Leave `~leaf` for each row of the block in `trail.nodes`."""
    first, stop = routes.starts[tree, 0], routes.starts[tree + 1, 0]
    splits, level_sets = routes.splits[first:stop], routes.level_sets[routes.starts[tree, 1] :]
    if stop == first or (stop - first <= MAX_SWEPT_SPLITS and size >= MIN_SWEPT_ROWS and routes.centres is None):
        _sweep(splits, level_sets, codes, start, size, trail.near)
        for i in range(size):
            trail.nodes[i] = trail.near[i]
    else:
        _walk(routes, tree, codes, start, size, trail)


@inlined
def _sweep(splits: Ints, level_sets: Array, codes: Array, start: int, size: int, nodes: Array) -> None:
    """For small trees: apply each split to the whole block, with byte-wide choices that vectorise."""
    for i in range(len(nodes)):
        nodes[i] = 0 if len(splits) and i < size else -1
    for index in range(len(splits)):
        split = splits[index]
        here, left, right, rule = int8(index), int8(split[LEFT]), int8(split[RIGHT]), split[RULE]
        column = codes[split[COLUMN]][start:]
        if rule >= 0:
            for i in range(size):
                nodes[i] = choose(nodes[i] == here, choose(is_above(column, i, rule), right, left), nodes[i])
            continue
        for first in range(0, size, 64):  # a set's look-up doesn't vectorise, so visit only the rows that are here
            bits = bytes_equal_to(nodes, first, here)
            while bits:
                i = first + lowest_bit(bits)
                nodes[u(i)] = choose(is_in_set(level_sets, ~rule, column[u(i)]), right, left)
                bits &= bits - 1


@inlined
def _walk(routes: Routes, tree: int, codes: Array, start: int, size: int, trail: Trail) -> None:
    """For large trees: move many rows a level at a time, so that their memory reads overlap.

    Rows that have reached a leaf are set aside only now and then. Doing it at each step would make every read wait
    to learn where the write before it goes.
    """
    first, first_set = routes.starts[tree, 0], routes.starts[tree, 1]
    splits, level_sets, rows, nodes = routes.splits[first:], routes.level_sets[first_set:], trail.rows, trail.walking
    has_sets = routes.starts[tree + 1, 1] > first_set
    for batch in range(0, size, WALKERS):
        n_moving, n_levels = min(WALKERS, size - batch), FIRST_LEVELS if size >= MIN_SWEPT_ROWS else LATER_LEVELS
        for k in range(n_moving):
            rows[k], nodes[k] = start + batch + k, 0
        while n_moving:
            for _ in range(n_levels):
                _step_oblique(routes.centres, routes, first, codes, rows[:n_moving], nodes)
                if has_sets:
                    _step(splits, level_sets, True, codes, rows[:n_moving], nodes)
                elif routes.centres is None:
                    _step(splits, level_sets, False, codes, rows[:n_moving], nodes)
            n_left = 0
            for k in range(n_moving):
                row, node = rows[k], nodes[k]
                trail.nodes[u(row - start)] = nodes[u(n_left)] = node
                rows[u(n_left)] = row
                n_left += node >= 0
            n_moving, n_levels = n_left, LATER_LEVELS


@inlined
def _step(splits: Ints, level_sets: Array, has_sets: bool, codes: Array, rows: Ints, nodes: Ints) -> None:
    for k in range(len(rows)):
        at = u(max(nodes[k], 0))
        column, rule = codes[u(splits[at, COLUMN])], splits[at, RULE]
        goes_right = is_above(column, rows[k], rule)
        if has_sets:  # both rules are applied, which is quicker than guessing wrongly which one holds
            goes_right = choose(rule < 0, is_in_set(level_sets, max(~rule, 0), column[rows[k]] & 255), goes_right)
        nodes[k] = choose(nodes[k] < 0, nodes[k], splits[at, u(goes_right)])


@inlined
def _step_oblique(centres: Floats | None, routes: Routes, first: int, codes: Array, rows: Ints, nodes: Ints) -> None:
    if centres is not None:
        for k in range(len(rows)):
            if nodes[k] >= 0:
                split = u(first + nodes[k])
                nodes[k] = routes.splits[
                    split, u(is_beyond(centres, routes.planes[split], codes, routes.first_cell, rows[k]))
                ]
