"""Sending rows down finished trees."""

from typing import NamedTuple

import numpy as np
from numba import int8

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.kernels import helper, inlined, kernel, u
from ensemblekit.kernels.intrinsics import choose
from ensemblekit.trees.finishing import COLUMN, LEFT, RIGHT, RULE
from ensemblekit.trees.routing import OBLIQUE, is_above, is_in_set, project

BLOCK = 4096
MAX_SWEPT_SPLITS = 127  # node numbers must fit in a signed byte
MIN_SWEPT_ROWS = 32


class Routes(NamedTuple):
    """The splits of one or more trees, end to end. Indices within a tree count from that tree's start."""

    splits: Ints
    level_sets: Array
    planes: Floats
    starts: Ints  # (trees + 1, 2): each tree's first split and first level set
    centres: Floats
    first_cell: Ints


class Trail(NamedTuple):
    """Where a block's rows are in one tree."""

    near: Array  # for a sweep, as bytes
    nodes: Ints
    moving: Ints

    @staticmethod
    def for_rows(n_rows: int) -> "Trail":
        size = min(n_rows, BLOCK)
        return Trail(np.empty(size, np.int8), np.empty(size, np.int32), np.empty(size, np.int32))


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
            own = values[routes.starts[tree, 0] + tree :]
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
    if stop == first or (stop - first <= MAX_SWEPT_SPLITS and size >= MIN_SWEPT_ROWS and not len(routes.centres)):
        _sweep(splits, level_sets, codes, start, trail.near[:size])
        for i in range(size):
            trail.nodes[i] = trail.near[i]
    else:
        _walk(routes, splits, level_sets, routes.planes[first:], codes, start, size, trail)


@inlined
def _sweep(splits: Ints, level_sets: Array, codes: Array, start: int, nodes: Array) -> None:
    """For small trees: apply each split to the whole block, with byte-wide choices that vectorise."""
    for i in range(len(nodes)):
        nodes[i] = 0 if len(splits) else -1
    for index in range(len(splits)):
        split = splits[index]
        here, left, right, rule = int8(index), int8(split[LEFT]), int8(split[RIGHT]), split[RULE]
        column = codes[split[COLUMN]][start:]
        if rule >= 0:
            for i in range(len(nodes)):
                nodes[i] = choose(nodes[i] == here, choose(is_above(column, i, rule), right, left), nodes[i])
        else:
            for i in range(len(nodes)):
                child = choose(is_in_set(level_sets, ~rule, column[i]), right, left)
                nodes[i] = choose(nodes[i] == here, child, nodes[i])


@inlined
def _walk(
    routes: Routes, splits: Ints, level_sets: Array, planes: Floats, codes: Array, start: int, size: int, trail: Trail
) -> None:
    """For large trees: move every unfinished row one level at a time, so that their memory reads overlap."""
    nodes, moving = trail.nodes, trail.moving
    for i in range(size):
        nodes[i], moving[i] = 0, i
    while size:
        n_moving = 0
        for k in range(size):
            i = moving[k]
            node = u(nodes[u(i)])
            column, rule = splits[node, COLUMN], splits[node, RULE]
            if column == OBLIQUE:
                goes_right = (
                    project(planes[node], codes, routes.first_cell, routes.centres, start + i) > planes[node, 0]
                )
            elif rule < 0:
                goes_right = is_in_set(level_sets, ~rule, codes[u(column), u(start + i)])
            else:
                goes_right = is_above(codes[u(column)], start + i, rule)
            nodes[u(i)] = child = splits[node, u(goes_right)]
            moving[u(n_moving)] = i
            n_moving += child >= 0
        size = n_moving
