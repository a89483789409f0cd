"""Shapley values of trees, for a block of rows at a time.

A column's Shapley value is its mean effect when every other column is known with chance `t`, integrated over `t` from
0 to 1. That effect is a polynomial in `t`, so a few Gauss–Legendre points give the integral.

At a split, let `p` be the share of the weight that goes left, and `z` the product of such shares along the path for
earlier splits on the same column. A row that agrees with those splits gets here with chance `f = z + t (1 - z)` as
far as this column goes, and then goes left with chance `p + lean * t / f`, where `lean` is `1 - p` if its own value
goes left and `-p` if not. For any other row `lean` is 0. The split credits its column with

    lean * z / f² * reach * (left worth - right worth)

where `reach` is the chance of getting to the split and a child's `worth` is the expected output from there on.
None of this branches on the row, so the loops over rows vectorise.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.kernels import inlined, kernel, u
from ensemblekit.kernels.intrinsics import choose
from ensemblekit.trees.routing import is_above, is_in_set
from ensemblekit.trees.shape import COLUMN, LEFT, RIGHT, RULE

#: What a split needs to know of its place in the tree. `earlier` is the nearest split above it on the same column.
PLACE = np.dtype(
    [
        ("left_share", np.float64),
        ("right_share", np.float64),
        ("z", np.float64),
        ("parent", np.int32),
        ("depth", np.int32),
        ("earlier_depth", np.int32),  # -1 if there is none
        ("earlier_side", np.int32),
    ]
)


class Grove(NamedTuple):
    """Some trees, end to end. Indices within a tree count from that tree's start."""

    splits: Ints
    places: Any
    level_sets: Array
    values: Floats  # (outputs, rows of values)
    quadrature: Floats  # (points, 2): each tree's points and their weights
    starts: Ints  # (trees + 1, 4): each tree's first split, level set, value and point


class Stack(NamedTuple):
    """The way from the root to the split at hand, for one block of rows."""

    path: Ints  # (depths,)
    next_side: Ints
    lean: Floats  # (depths, rows)
    reach: Floats  # (depths, points, rows)
    worth: Floats  # (depths, 2, points, rows)
    ones: Floats  # (rows,)
    constant: Floats  # (splits,): the one value of all leaves below a split, or NaN

    @staticmethod
    def sized(n_depths: int, n_points: int, n_rows: int, n_splits: int) -> Stack:
        return Stack(
            np.empty(n_depths, np.int64),
            np.empty(n_depths, np.int64),
            np.empty((n_depths, n_rows)),
            np.empty((n_depths, n_points, n_rows)),
            np.empty((n_depths, 2, n_points, n_rows)),
            np.ones(n_rows),
            np.empty(n_splits),
        )


@kernel
def find_places(splits: Ints, leaf_shares: Floats, places: Any, n_distinct: Ints) -> None:
    """Fill in one tree's `places`, and for each split the number of distinct columns on the path to it."""
    leaf = len(leaf_shares)
    for index in range(len(splits) - 1, -1, -1):  # children first; `z` holds a split's share of the weight for now
        left, right = splits[index, LEFT], splits[index, RIGHT]
        leaf -= (left < 0) + (right < 0)
        on_left = leaf_shares[leaf] if left < 0 else places[left].z
        on_right = leaf_shares[leaf + (left < 0)] if right < 0 else places[right].z
        own = places[index]
        own.z, own.parent = on_left + on_right, -1
        own.left_share, own.right_share = on_left / own.z, on_right / own.z
        for child in (left, right):
            if child >= 0:
                places[child].parent = index
    for index in range(len(splits)):
        own, below, above = places[index], index, places[index].parent
        while above >= 0 and splits[above, COLUMN] != splits[index, COLUMN]:
            below, above = above, places[above].parent
        own.depth = places[own.parent].depth + 1 if index else 0
        n_distinct[index] = (n_distinct[own.parent] if index else 0) + (above < 0)
        own.z, own.earlier_depth = 1.0, -1
        if above >= 0:
            earlier = places[above]
            own.earlier_depth, own.earlier_side = earlier.depth, LEFT if splits[above, LEFT] == below else RIGHT
            own.z = earlier.z * (earlier.left_share if own.earlier_side == LEFT else earlier.right_share)


@kernel
def add_shapley_values(grove: Grove, codes: Array, stack: Stack, credit: Floats) -> None:
    """Add to `credit`, which is (outputs, columns, rows). Every tree has at least one split."""
    n_rows, block = credit.shape[2], len(stack.ones)
    for tree in range(len(grove.starts) - 1):
        first, stop = grove.starts[tree], grove.starts[tree + 1]
        splits, places = grove.splits[first[0] : stop[0]], grove.places[first[0] : stop[0]]
        level_sets, quadrature = grove.level_sets[first[1] :], grove.quadrature[first[3] : stop[3]]
        for output in range(len(credit)):
            values = grove.values[output, first[2] :]
            _find_constants(splits, values, stack.constant)
            for start in range(0, n_rows if math.isnan(stack.constant[0]) else 0, block):
                size = min(block, n_rows - start)
                depth, stack.path[0], stack.next_side[0] = 0, 0, LEFT
                for point in range(len(quadrature)):
                    for i in range(size):
                        stack.reach[0, point, i] = 1.0
                while depth >= 0:
                    index, side = stack.path[depth], stack.next_side[depth]
                    split, place = splits[index], places[index]
                    stack.next_side[depth] += 1
                    if side == LEFT:
                        _set_lean(split[RULE], place, level_sets, codes[split[COLUMN], start:], size, stack.lean)
                    if side > RIGHT:
                        _ascend(split, place, values, quadrature, size, stack, credit[output, split[COLUMN], start:])
                        depth -= 1
                    elif math.isnan(_constant(split[side], values, stack.constant)):
                        _descend(place, side, quadrature, size, stack)
                        depth += 1
                        stack.path[depth], stack.next_side[depth] = split[side], LEFT


@inlined
def _find_constants(splits: Ints, values: Floats, constant: Floats) -> None:
    """Such a subtree counts as a leaf. For one class of many, that is most of a forest's tree."""
    for index in range(len(splits) - 1, -1, -1):
        left, right = (
            _constant(splits[index, LEFT], values, constant),
            _constant(splits[index, RIGHT], values, constant),
        )
        constant[index] = choose(left == right, left, np.nan)


@inlined
def _constant(child: int, values: Floats, constant: Floats) -> float:
    return float(values[u(~child)] if child < 0 else constant[u(child)])


@inlined
def _set_lean(rule: int, place: Any, level_sets: Array, codes: Array, size: int, leans: Floats) -> None:
    lean, if_left, if_right = leans[place.depth], place.right_share, -place.left_share
    if rule >= 0:
        for i in range(size):
            lean[i] = choose(is_above(codes, i, rule), if_right, if_left)
    else:
        for i in range(size):
            lean[i] = choose(is_in_set(level_sets, ~rule, codes[i]), if_right, if_left)
    if place.earlier_depth >= 0:
        earlier, sign = leans[place.earlier_depth], 1.0 if place.earlier_side == LEFT else -1.0
        for i in range(size):
            lean[i] = choose(sign * earlier[i] > 0, lean[i], 0.0)


@inlined
def _descend(place: Any, side: int, quadrature: Floats, size: int, stack: Stack) -> None:
    """The reach of one child."""
    share, sign = (place.left_share, 1.0) if side == LEFT else (place.right_share, -1.0)
    lean = stack.lean[place.depth]
    for point in range(len(quadrature)):
        t = quadrature[point, 0]
        pull = sign * t / (place.z + t * (1 - place.z))
        here, below = stack.reach[place.depth, point], stack.reach[place.depth + 1, point]
        for i in range(size):
            below[i] = here[i] * (share + pull * lean[i])


@inlined
def _ascend(
    split: Ints, place: Any, values: Floats, quadrature: Floats, size: int, stack: Stack, credit: Floats
) -> None:
    """The split's credit, and its worth from its children's."""
    depth, left_share, lean = place.depth, place.left_share, stack.lean[place.depth]
    side = stack.next_side[depth - 1] - 1 if depth else LEFT
    for point in range(len(quadrature)):
        t, weight = quadrature[point, 0], quadrature[point, 1]
        per_f = 1 / (place.z + t * (1 - place.z))
        pull, rate = t * per_f, weight * place.z * per_f * per_f
        left_scale, left = _worth(split, LEFT, values, depth, point, stack)
        right_scale, right = _worth(split, RIGHT, values, depth, point, stack)
        reach, worth = stack.reach[depth, point], stack.worth[depth, side, point]
        for i in range(size):
            on_right = right_scale * right[i]
            gap = left_scale * left[i] - on_right
            leaning = lean[i] * gap
            worth[i] = on_right + left_share * gap + pull * leaning
            credit[i] += rate * reach[i] * leaning


@inlined
def _worth(split: Ints, side: int, values: Floats, depth: int, point: int, stack: Stack) -> tuple[float, Floats]:
    """A child's worth for each row, as a factor times an array."""
    value = _constant(split[side], values, stack.constant)
    return (1.0, stack.worth[depth + 1, side, point]) if math.isnan(value) else (value, stack.ones)
