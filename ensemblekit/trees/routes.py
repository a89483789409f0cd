"""Finished trees as kernels read them, and one step down such a tree."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.kernels import inlined, read_only, u
from ensemblekit.kernels.intrinsics import choose
from ensemblekit.trees.routing import is_above, is_beyond, is_in_set
from ensemblekit.trees.shape import COLUMN, RULE, Shape

FIRST_SPLIT, FIRST_SET, FIRST_VALUE, FIRST_OUTPUT = range(4)
SPLIT_SIZE = 4


class Routes(NamedTuple):
    """The splits of one or more trees, end to end. Indices within a tree count from that tree's start.

    What is None is not compiled into the kernels.
    """

    splits: Ints  # flat, so that finding a split takes no multiplication
    starts: Ints  # (trees + 1, 4): each tree's first split, level set, row of values and output
    level_sets: Array | None
    oblique: tuple[Floats, Floats, Ints] | None  # planes, centres, and where each column's centres begin

    @staticmethod
    def of(shapes: Sequence[Shape], n_values: Sequence[int], outputs: Sequence[int]) -> Routes:
        sizes = [(len(shape.splits), len(shape.level_sets), n, 0) for shape, n in zip(shapes, n_values, strict=True)]
        starts, first = np.cumsum([(0, 0, 0, 0), *sizes], axis=0), shapes[0]
        starts[:-1, FIRST_OUTPUT] = outputs
        sets = [shape.level_sets for shape in shapes if len(shape.level_sets)]
        planes = None if first.centres is None else np.concatenate([shape.planes for shape in shapes])
        return Routes(
            np.concatenate([shape.splits for shape in shapes]).reshape(-1),
            starts,
            np.concatenate(sets) if sets else None,
            None if planes is None else (planes, read_only(first.centres), first.binning.first_cell),  # type: ignore[arg-type]
        )


@inlined
def child_of(
    splits: Ints, level_sets: Array | None, oblique: Any, first: int, first_set: int, node: int, codes: Array, row: int
) -> int:
    """Where a row goes from a split of the tree that has this first split and level set."""
    at = SPLIT_SIZE * (first + node)
    if oblique is not None:
        return int(splits[u(at + is_beyond(oblique[1], oblique[0][u(first + node)], codes, oblique[2], row))])
    column, rule = codes[u(splits[u(at + COLUMN)])], splits[u(at + RULE)]
    goes_right = is_above(column, row, rule)
    if level_sets is not None:  # both rules are applied, which is quicker than guessing wrongly which one holds
        is_member = is_in_set(level_sets, choose(rule < 0, first_set + ~rule, 0), column[u(row)] & 255)
        goes_right = choose(rule < 0, is_member, goes_right)
    return int(splits[u(at + goes_right)])
