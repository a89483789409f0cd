"""Trees as text and as a dataframe."""

from collections.abc import Iterator, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ensemblekit.contracts import Array, Floats
from ensemblekit.data.schema import Schema
from ensemblekit.inspection.nodes import Nodes
from ensemblekit.inspection.sums import WeightedTree
from ensemblekit.inspection.wording import column_names, conditions, levels_by_side

MAX_INDENT = 40  # deeper lines state their depth, or a deep tree's text would be mostly spaces


def as_text(number: int, part: WeightedTree, schema: Schema, outputs: Sequence[str], max_depth: int | None) -> str:
    """A line for each node, below its parent's."""
    own = outputs if part.output is None else [outputs[part.output]]
    own = own if len(own) == part.tree.values.shape[1] else []
    title = f"tree {number}, weight {part.weight:.6g}" + (f", for {', '.join(map(repr, own))}" if any(own) else "")
    return "\n".join([title, *_lines(Nodes(part.tree), schema, max_depth)])


def _lines(nodes: Nodes, schema: Schema, max_depth: int | None) -> Iterator[str]:
    waiting = [(0, 0, "all rows")]
    while waiting:
        node, depth, condition = waiting.pop()
        is_open = node < nodes.n_splits and depth != max_depth
        result = "" if is_open else f": {_numbers(nodes.values[node])}"
        note = ", split further" if node < nodes.n_splits and not is_open else ""
        indent = "  " * min(depth, MAX_INDENT) + (f"[{depth}] " if depth > MAX_INDENT else "")
        yield f"{indent}{condition}{result}  ({100 * nodes.shares[node]:.3g}%{note})"
        if is_open:
            sides = zip(nodes.children[node].tolist(), conditions(nodes, node, schema), strict=True)
            waiting += [(child, depth + 1, text) for child, text in sides][::-1]


def _numbers(values: Floats) -> str:
    return f"{values[0]:.6g}" if len(values) == 1 else f"[{', '.join(f'{value:.4g}' for value in values)}]"


def as_dataframe(parts: dict[int, WeightedTree], schema: Schema, outputs: Sequence[str], backend: str) -> Any:
    """A row for each node. What a node doesn't have is null, NaN, or -1 for a node's number."""
    width = max((part.tree.values.shape[1] for part in parts.values()), default=1)
    labels = outputs if len(outputs) == width else range(width)
    value_names = ["value"] if width == 1 else [f"value_{label}" for label in labels]
    names = np.array([*column_names(schema), None], object)
    tables = [_table(number, part, schema, names, value_names) for number, part in parts.items()]
    columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]} if tables else {}
    data = {name: values.tolist() if values.dtype == object else values for name, values in columns.items()}
    return nw.from_dict(data, backend=backend).to_native()  # type: ignore[arg-type]


def _table(number: int, part: WeightedTree, schema: Schema, names: Array, value_names: list[str]) -> dict[str, Array]:
    nodes = Nodes(part.tree)
    size, is_wide = len(nodes), len(value_names) > 1

    def of_splits(values: Array, for_leaves: Any) -> Array:
        return np.concatenate([values, np.full(nodes.n_splits + 1, for_leaves)])

    parents = np.full(size, -1)
    parents[nodes.children] = np.arange(nodes.n_splits)[:, None]
    left_levels, thresholds = np.full(size, None), nodes.thresholds.copy()
    for split, index in enumerate(nodes.columns.tolist()):
        if index >= 0 and schema.columns[index].levels:
            left_levels[split] = list(map(str, levels_by_side(nodes, split, schema.columns[index])[0]))
            thresholds[split] = np.nan
    values = nodes.values
    if values.shape[1] != len(value_names):
        values = np.zeros((size, len(value_names)))
        values[:, (part.output or 0) + np.arange(nodes.values.shape[1])] = nodes.values
    sides = np.where(nodes.missing_goes_left, nodes.children[:, 0], nodes.children[:, 1])
    return {
        "tree": np.full(size, number),
        "node": np.arange(size),
        "depth": nodes.depths,
        "parent": parents,
        "left": of_splits(nodes.children[:, 0], -1),
        "right": of_splits(nodes.children[:, 1], -1),
        "missing": of_splits(np.full_like(sides, -1) if nodes.is_oblique else sides, -1),
        "column": names[of_splits(nodes.columns, -1)],
        "threshold": of_splits(thresholds, np.nan),
        "left_levels": left_levels,
        "gain": of_splits(nodes.gains, np.nan),
        "share": nodes.shares,
        "weight": np.full(size, part.weight),
        "output": np.full(size, -1 if part.output is None or is_wide else part.output),
        **dict(zip(value_names, values.T, strict=True)),
    }
