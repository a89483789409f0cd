"""Columns, values and splits in the user's words."""

from typing import Any

import numpy as np

from ensemblekit.contracts import Floats
from ensemblekit.data.columns import Column
from ensemblekit.data.raw import time_as_text
from ensemblekit.data.schema import Schema
from ensemblekit.inspection.nodes import Nodes


def column_names(schema: Schema) -> list[str]:
    """The training columns' names; `x0`, `x1` and so on for an array."""
    return [str(column.name) if schema.has_names else f"x{column.name}" for column in schema.columns]


def conditions(nodes: Nodes, split: int, schema: Schema, max_levels: int = 8) -> tuple[str, str]:
    """What holds for the rows that go left, and for those that go right."""
    if nodes.is_oblique:
        threshold, columns, coefficients = nodes.plane(split)
        terms = (f"{factor:+.3g} × {_name(schema, at)}" for at, factor in zip(columns, coefficients, strict=True))
        projection = f"scaled({' '.join(terms)})"
        return f"{projection} <= {threshold:.4g}", f"{projection} > {threshold:.4g}"
    index = nodes.columns[split]
    name = _name(schema, index)
    column = schema.columns[index]
    threshold = float(nodes.thresholds[split])
    sides: list[str | None]
    if column.levels:
        sides = [_among(name, levels, max_levels) for levels in levels_by_side(nodes, split, column)]
    elif threshold == np.inf or nodes.takes_no_value_left[split]:
        sides = [f"{name} is present", None][:: 1 if threshold > 0 else -1]
    else:
        edges = nodes.tree.shape.binning.edges(index)
        shown = _rounded(threshold, edges) if column.kind == "numbers" else time_as_text(threshold, column.kind)
        sides = [f"{name} <= {shown}", f"{name} > {shown}"]
    missing = 0 if nodes.missing_goes_left[split] else 1
    sides[missing] = f"{sides[missing]} or missing" if sides[missing] else f"{name} is missing"
    return sides[0] or "never", sides[1] or "never"


def levels_by_side(nodes: Nodes, split: int, column: Column) -> tuple[list[Any], list[Any]]:
    """The levels, ordered or not, that go left and those that go right."""
    levels = np.array(column.labels, object)
    if nodes.is_categorical[split]:
        goes_left = nodes.codes_go_left(np.array([split]), nodes.level_codes(nodes.columns[split])[None])[0]
    else:
        goes_left = np.arange(len(levels)) <= nodes.thresholds[split]
    return levels[goes_left].tolist(), levels[~goes_left].tolist()


def _name(schema: Schema, index: int) -> str:
    name = str(schema.columns[index].name) if schema.has_names else f"x{index}"
    return name if name.isprintable() and name else repr(name)


def _among(name: str, levels: list[Any], most: int) -> str | None:
    if len(levels) < 2:
        return f"{name} = {levels[0]!r}" if levels else None
    more = f" and {len(levels) - most} more" if len(levels) > most else ""
    return f"{name} in {{{', '.join(map(repr, levels[:most]))}{more}}}"


def _rounded(threshold: float, edges: Floats) -> str:
    """With digits enough to tell it from the column's other thresholds."""
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = np.abs(edges[edges != threshold] - threshold)
    tolerance = 1e-3 * gaps.min() if len(gaps) else 1e-15 * abs(threshold)
    candidates = (float(f"{threshold:.{digits}g}") for digits in range(6, 17))
    return str(next((near for near in candidates if abs(near - threshold) <= tolerance), threshold)).removesuffix(".0")
