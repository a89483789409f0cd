"""From a graph's inputs to the one matrix that its trees read."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from onnx import TensorProto

from ensemblekit.contracts import Ints, NotTreesError
from ensemblekit.data.columns import Column
from ensemblekit.data.schema import Schema
from ensemblekit.export.graph import Graph
from ensemblekit.export.levels import holds_text, level_groups
from ensemblekit.inspection.nodes import Nodes
from ensemblekit.trees import Tree

UNITS = {
    "dates": "microseconds since 1970",
    "dates with a time zone": "microseconds since 1970 in UTC",
    "durations": "microseconds",
    "times of day": "microseconds since midnight",
}


class Matrix(NamedTuple):
    """The columns that trees split on.

    Attributes:
        positions: Where each training column is. A categorical one is there twice, side by side.
        examples: For a categorical column, a level from each group that all trees treat alike. The matrix holds the
            groups' numbers, counted from 1, and 0 for missing.
        numbers: Gives any one training column as `Features.values` has it.
    """

    value: str
    positions: Ints
    examples: dict[int, Ints]
    offset: str | None
    numbers: Callable[[int], str]


def input_names(schema: Schema) -> list[str]:
    if not schema.has_names:
        if text := [column.name for column in schema.columns if holds_text(column)]:
            raise NotTreesError(f"it was fitted on an array with text in column {text[0]}; fit it on a dataframe")
        return ["X"]
    names = [str(column.name) for column in schema.columns]
    if unfit := [name for name, count in Counter(names).items() if count > 1 or not name]:
        raise NotTreesError(f"inputs need distinct names that are not empty, and a column is named {unfit[0]!r}")
    return names


def read_inputs(graph: Graph, schema: Schema, trees: Sequence[Tree]) -> Matrix:
    used = np.unique(np.concatenate([[], *(Nodes(tree).columns for tree in trees)])).astype(int).tolist()
    binnings = list(dict.fromkeys(tree.shape.binning for tree in trees))
    if schema.has_names:
        names = input_names(schema)
        ports = [_declare(graph, name, column) for name, column in zip(names, schema.columns, strict=True)]
        parts, positions, width = [], np.full(len(ports), -1), 0
    else:
        parts = [graph.input("X", TensorProto.DOUBLE, len(schema.columns), "numbers; NaN is missing")]
        positions, width = np.arange(len(schema.columns)), len(schema.columns)

    def column_at(index: int) -> str:
        return ports[index] if schema.has_names else graph.op("Gather", "X", [index], axis=1)

    @cache
    def numbers(index: int) -> str:
        column, value = schema.columns[index], column_at(index)
        if not column.levels:
            return value
        ranks = np.arange(len(column.levels))
        return graph.op("Gather", np.r_[np.nan, ranks], level_groups(graph, value, column, ranks + 1))

    examples = {}
    for index in (index for index in used if schema.has_names or schema.columns[index].levels):
        column = schema.columns[index]
        if column.kind == "categories":
            codes = np.array([binning.edges(index) for binning in binnings if binning.is_categorical[index]])
            groups, examples[index] = _alike(codes)
            value = graph.op("Cast", level_groups(graph, column_at(index), column, groups), to=TensorProto.DOUBLE)
        else:
            value = numbers(index)
        copies = 2 if index in examples else 1
        parts += [value] * copies
        positions[index], width = width, width + copies
    matrix = graph.op("Concat", *parts, axis=1) if len(parts) > 1 else "".join(parts)
    return Matrix(matrix, positions, examples, None if schema.offset is None else column_at(schema.offset), numbers)


def _declare(graph: Graph, name: str, column: Column) -> str:
    if holds_text(column):
        return graph.input(name, TensorProto.STRING, 1, 'text; "" is missing')
    return graph.input(
        name,
        TensorProto.DOUBLE,
        1,
        f"{UNITS.get(column.level_unit if column.levels else column.kind, 'numbers')}; NaN is missing",
    )


def _alike(codes: np.ndarray) -> tuple[Ints, Ints]:
    """From (binnings, levels) codes: each level's group, and each group's first level. The largest group is 1."""
    _, firsts, groups, sizes = np.unique(codes, return_index=True, return_inverse=True, return_counts=True, axis=1)
    order = np.argsort(-sizes, kind="stable")
    return np.argsort(order)[groups.ravel()] + 1, firsts[order]
