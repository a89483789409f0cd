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
WALKERS = 512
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
    walkers: Ints

    @staticmethod
    def for_rows(n_rows: int) -> "Trail":
        size = min(n_rows, BLOCK)
        return Trail(
            np.empty(size + -size % 64, np.int8), np.empty(size, np.int32), np.empty((2, WALKERS + 8), np.int64)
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
        _walk(routes.centres, routes, first, level_sets, codes, start, size, trail)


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
def _walk(
    centres: Floats | None,
    routes: Routes,
    first: int,
    level_sets: Array,
    codes: Array,
    start: int,
    size: int,
    trail: Trail,
) -> None:
    """For large trees: move every unfinished row one level at a time, so that their memory reads overlap."""
    splits, nodes = routes.splits[first:], trail.nodes
    for batch in range(0, size, WALKERS):
        n_moving, moving, moved = min(WALKERS, size - batch), trail.walkers[0], trail.walkers[1]
        for k in range(n_moving):
            moving[k] = batch + k  # a walker is its split above its row
        while n_moving:
            n_moved = 0
            for k in range(n_moving):
                node, i = u(moving[k] >> 32), moving[k] & 0xFFFFFFFF
                column, rule = splits[node, COLUMN], splits[node, RULE]
                if centres is not None:
                    goes_right = is_beyond(centres, routes.planes[u(first) + node], codes, routes.first_cell, start + i)
                elif rule < 0:
                    goes_right = is_in_set(level_sets, ~rule, codes[u(column), u(start + i)])
                else:
                    goes_right = is_above(codes[u(column)], start + i, rule)
                nodes[u(i)] = child = splits[node, u(goes_right)]
                moved[u(n_moved)] = child << 32 | i
                n_moved += child >= 0
            n_moving, moving, moved = n_moved, moved, moving
