"""Plots of a model's trees: one of them, and the columns that they use."""

import re
import textwrap
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colors
from matplotlib.axes import Axes

from ensemblekit.contracts import DataError, Floats, RecipeError, integer
from ensemblekit.diagnostics.members import ours
from ensemblekit.inspection.nodes import Nodes
from ensemblekit.inspection.wording import column_names, conditions
from ensemblekit.plots.canvas import axes, class_colours, finish, ink, plain

FONT_SIZE = 8.5
LETTERS_PER_LINE = 22
MOST_LEAVES = 256
# In units of the font size.
LETTER_WIDTH, LINE_HEIGHT, GAP_ACROSS, GAP_DOWN = 0.62, 1.25, 2.4, 1.3


def importances(model: Any, values: Any = None, *, top: int = 15, ax: Axes | None = None) -> Axes:
    """Bars for the `top` columns, by `feature_importances_` or by other `values`, one for each column.

    >>> from sklearn.datasets import load_diabetes
    >>> from ensemblekit import RandomForestRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> ax = importances(RandomForestRegressor().fit(X, y), top=5)
    """
    integer(1).check("top", top)
    n_columns = ours(model).n_features_in_
    sizes = np.asarray(model.feature_importances_ if values is None else values, float)
    if sizes.shape != (n_columns,):
        raise DataError(f"values must be one number for each of the {n_columns} columns, not shape {sizes.shape}.")
    names = column_names(model.schema_)
    best = np.argsort(-sizes, kind="stable")[:top][::-1]
    ax = axes(ax)
    ax.barh(range(len(best)), sizes[best], tick_label=[plain(names[column], 28) for column in best])
    return finish(ax, "share of the gain" if values is None else "importance", "")


class _Box(NamedTuple):
    node: int
    depth: int
    row: float
    lines: list[str]
    children: list[_Box]


def tree(model: Any, number: int = 0, *, max_depth: int = 3, ax: Axes | None = None) -> Axes:
    """One tree, from left to right. A box has its condition, its output and its share of the training weight.

    The colour shows the top class, or how high the output is. A dashed box is split further below `max_depth`.

    >>> from sklearn.datasets import load_iris
    >>> from ensemblekit import RandomForestClassifier
    >>> ax = tree(RandomForestClassifier().fit(*load_iris(return_X_y=True)), 0, max_depth=2)
    """
    integer(0).check("max_depth", max_depth)
    (part,) = ours(model)._trees([number]).values()
    nodes, scores = Nodes(part.tree), model._score_names()
    scores = scores if part.output is None else [scores[part.output]]
    is_vote = hasattr(model, "classes_") and nodes.values.shape[1] == len(scores) > 1
    if np.sum(nodes.depths <= max_depth) >= 2 * MOST_LEAVES:
        raise RecipeError(f"More than {MOST_LEAVES} leaves don't fit a picture. Lower max_depth, or use trees_to_text.")
    boxes = _lay_out(nodes, model.schema_, max_depth, scores if is_vote else None)
    longest = [max(len(line) for box in boxes if box.depth == depth for line in box.lines) for depth in _depths(boxes)]
    lefts = np.cumsum([0, *(LETTER_WIDTH * letters + GAP_ACROSS for letters in longest)])
    pitch = LINE_HEIGHT * max(len(box.lines) for box in boxes) + GAP_DOWN
    size = np.array([lefts[-1] - 1, pitch * (1 + max(box.row for box in boxes))])
    ax = axes(ax, tuple(size * FONT_SIZE / 72 + 0.3))
    ax.set(xlim=(-0.6, size[0]), ylim=(size[1] - pitch / 2, -pitch / 2))
    ax.set_axis_off()
    if len(scores) == 1 and scores[0]:
        ax.set_title(f"score for {plain(scores[0])}", loc="left", fontsize=FONT_SIZE)
    if engine := ax.figure.figure.get_layout_engine():  # the text is sized to the room that the axes end up with
        engine.execute(ax.figure.figure)
    font_size = min(1.3 * FONT_SIZE, *(np.array(ax.bbox.size) * 72 / ax.figure.dpi / size))
    _draw(ax, boxes, _fills(nodes.values, is_vote), nodes.n_splits, lefts, pitch, font_size)
    return ax


def _lay_out(nodes: Nodes, schema: Any, max_depth: int, classes: list[str] | None) -> list[_Box]:
    """Children come before their parent. Each last box has a row, and a parent lies between its children."""
    boxes: list[_Box] = []
    values = nodes.values.copy()
    means = values[: nodes.n_splits]  # they come from float32 shares, whose rounding would show in place of 0
    means[np.abs(means) < 1e-6 * np.abs(values).max()] = 0

    def place(node: int, depth: int, condition: str) -> _Box:
        is_open = node < nodes.n_splits and depth < max_depth
        sides = zip(nodes.children[node], conditions(nodes, node, schema, 4), strict=True) if is_open else ()
        children = [place(child, depth + 1, text) for child, text in sides]
        row = np.mean([child.row for child in children]) if is_open else sum(not box.children for box in boxes)
        condition = re.sub(r"( <=| >| =) ", "\\1\N{NO-BREAK SPACE}", condition)
        lines = textwrap.wrap(condition, LETTERS_PER_LINE, max_lines=4, placeholder=" …", break_on_hyphens=False)
        lines.append(f"{_output(values[node], classes)} · {100 * nodes.shares[node]:.3g}%")
        boxes.append(_Box(node, depth, float(row), lines, children))
        return boxes[-1]

    place(0, 0, "all rows")
    return boxes


def _depths(boxes: list[_Box]) -> range:
    return range(1 + max(box.depth for box in boxes))


def _output(values: Floats, classes: list[str] | None) -> str:
    if classes:
        return f"{classes[values.argmax()][:LETTERS_PER_LINE]} {values.max():.2f}"
    return ", ".join(f"{value:.4g}" for value in values[:3]) + ", …" * (len(values) > 3)


def _fills(values: Floats, is_vote: bool) -> Floats:
    """Translucent, so that the text is legible on any background."""
    if is_vote:
        fills = class_colours(values.shape[1])[values.argmax(axis=1)]
        strength = np.ptp(values, axis=1)
    else:
        strength = values[:, 0] - values[0, 0]
        fills = colors.to_rgba_array(["C0", "C1"])[(strength > 0).astype(int)]
    fills[:, 3] = 0.05 + 0.4 * np.abs(strength) / (np.abs(strength).max() or 1.0)
    return np.asarray(fills, float)


def _draw(ax: Axes, boxes: list[_Box], fills: Floats, n_splits: int, lefts: Floats, pitch: float, size: float) -> None:
    texts = {}
    for box in boxes:
        is_cut = box.node < n_splits and not box.children
        frame = {
            "boxstyle": "round,pad=0.35",
            "fc": fills[box.node],
            "ec": ink(),
            "lw": 0.6,
            "ls": "--" if is_cut else "-",
        }
        text = "\n".join(plain(line, 100) for line in box.lines)
        texts[box.node] = ax.text(lefts[box.depth], box.row * pitch, text, size=size, va="center", bbox=frame)
        texts[box.node].set_in_layout(False)
    line = {"arrowstyle": "-", "color": ink(), "lw": 0.6, "shrinkA": 0, "shrinkB": 0}
    for box in boxes:
        for child in box.children:
            ends = {"xycoords": texts[child.node].get_bbox_patch(), "textcoords": texts[box.node].get_bbox_patch()}
            ax.annotate("", (0, 0.5), (1, 0.5), arrowprops=line, annotation_clip=False, **ends).set_in_layout(False)  # type: ignore[arg-type]
