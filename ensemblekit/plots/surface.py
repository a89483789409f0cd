"""A model's predictions over two columns."""

from datetime import timedelta
from typing import Any, NoReturn

import numpy as np
from matplotlib import patches
from matplotlib.axes import Axes
from scipy.sparse import issparse

from ensemblekit.contracts import DataError, Features, Floats, RecipeError
from ensemblekit.data.columns import Column
from ensemblekit.data.naming import position_of
from ensemblekit.diagnostics.members import ours
from ensemblekit.diagnostics.truth import Truth
from ensemblekit.inspection.wording import column_names
from ensemblekit.plots.canvas import axes, class_colours, ink, plain

CELLS = 200  # along each side
MOST_POINTS = 1000
MOST_TICKS = 30
CELLS_PER_BLOCK = 1 << 22  # of the table that is predicted, which has all the model's columns


def decision_surface(model: Any, X: Any, y: Any = None, *, columns: Any = None, ax: Axes | None = None) -> Axes:
    """The prediction over the range of two columns, with the rows on top if `y` is given.

    A class's colour is stronger where the model is surer. The other columns are held at their median or most common
    level in `X`. At most 1,000 rows are drawn.

    Args:
        model: A fitted classifier, or a regressor with one output.
        X: Rows with all the model's columns.
        y: Their targets.
        columns: Two names or positions; they may be left out if the model has only two columns.
        ax: Where to draw.

    >>> from sklearn.datasets import load_iris
    >>> from ensemblekit import RandomForestClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> ax = decision_surface(RandomForestClassifier(10).fit(X, y), X, y, columns=[2, 3])
    """
    features, known = ours(model)._features(X), model.schema_.columns
    pair = _two_positions(columns, features)
    classes = getattr(model, "classes_", None)
    points = np.column_stack([_column(features, position) for position in pair])
    across, up = (_edges(points[:, side], known[position]) for side, position in enumerate(pair))
    predictions = _predict_cells(model, features, pair, across, up)
    if classes is None and predictions.shape[2] > 1:
        raise RecipeError(f"A surface shows one output, and this model has {predictions.shape[2]}.")
    truth = None if y is None else Truth.read(y, None, len(points), classes)
    shown = np.random.default_rng(0).permutation(len(points))[:MOST_POINTS]
    dots: dict[str, Any] = {"s": 12, "edgecolors": ink(), "linewidths": 0.3}
    ax = axes(ax)
    box: dict[str, Any] = {"extent": (across[0], across[-1], up[0], up[-1]), "origin": "lower", "aspect": "auto"}
    if classes is None:
        image = ax.imshow(predictions[..., 0], interpolation="nearest", **box)
        ax.figure.colorbar(image, ax=ax, label="prediction")
        if truth:
            low, high = image.get_clim()
            ax.scatter(points[shown, 0], points[shown, 1], c=truth.y[shown, 0], vmin=low, vmax=high, **dots)
    else:
        palette, chance = class_colours(len(classes)), 1 / len(classes)
        picture = palette[predictions.argmax(axis=2)]
        picture[..., 3] = 0.15 + 0.4 * (predictions.max(axis=2) - chance) / (1 - chance)
        ax.imshow(picture, interpolation="nearest", **box)
        if truth:
            ax.scatter(points[shown, 0], points[shown, 1], c=palette[truth.y[shown]], **dots)
        keys = [patches.Patch(color=colour, label=plain(label)) for colour, label in zip(palette, classes, strict=True)]
        if len(keys) <= MOST_TICKS:
            ax.legend(handles=keys, loc="upper left", bbox_to_anchor=(1, 1), ncols=-(-len(keys) // 12), handlelength=1)
    for axis, position in zip((ax.xaxis, ax.yaxis), pair, strict=True):
        _describe(axis, known[position], column_names(model.schema_)[position])
    return ax


def _two_positions(columns: Any, features: Features) -> list[int]:
    if columns is None:
        positions = list(range(features.n_columns))
    else:
        positions = [
            position_of(column, features, "columns") for column in (columns if np.ndim(columns) else [columns])
        ]
    if len(positions) != 2 or positions[0] == positions[1]:
        raise DataError("A surface spans two columns. Choose them with columns=[first, second].")
    return positions


def _column(features: Features, position: int) -> Floats:
    values = features.values[:, [position]]
    column: Floats = np.array(values.toarray() if issparse(values) else values, float)[:, 0]
    return column


def _edges(values: Floats, column: Column) -> Floats:
    if column.levels:
        return np.asarray(np.arange(len(column.levels) + 1) - 0.5, float)
    values = values[np.isfinite(values)]
    if not len(values):
        raise DataError(f"Column {column.name!r} has no values to span.")
    margin = 0.05 * np.ptp(values) or 0.5
    return np.asarray(np.linspace(values.min() - margin, values.max() + margin, CELLS + 1), float)


def _predict_cells(model: Any, features: Features, pair: list[int], across: Floats, up: Floats) -> Floats:
    """(cells up, cells across, outputs)."""
    schema = model.schema_
    typical = np.array([_typical(_column(features, at), column) for at, column in enumerate(schema.columns)])
    centres = np.stack(np.meshgrid(*((edges[1:] + edges[:-1]) / 2 for edges in (across, up))), axis=-1)
    cells, predictions = centres.reshape(-1, 2), []
    for block in np.array_split(cells, min(len(cells), 1 + len(cells) * len(typical) // CELLS_PER_BLOCK)):
        values = np.tile(typical, (len(block), 1))
        values[:, pair] = block
        offset = None if schema.offset is None else values[:, schema.offset]
        source = _refuse_frames if schema.backend else None
        grid = Features(
            values, features.n_levels, features.names, is_time=features.is_time, offset=offset, source=source
        )
        predictions.append(model.ensemble_.predict(grid))
    return np.concatenate(predictions).reshape(*centres.shape[:2], -1)


def _typical(values: Floats, column: Column) -> float:
    values = values[np.isfinite(values)]
    if not len(values):
        return np.nan
    return float(np.bincount(values.astype(np.intp)).argmax() if column.levels else np.median(values))


def _refuse_frames(rows: Any, columns: Any) -> NoReturn:
    raise RecipeError("A member of this model reads the dataframe itself. Use scikit-learn's DecisionBoundaryDisplay.")


def _describe(axis: Any, column: Column, name: str) -> None:
    axis.set_label_text(plain(name))
    if column.levels:
        step = -(-len(column.levels) // MOST_TICKS)
        axis.set_ticks(range(0, len(column.levels), step), [plain(level, 20) for level in column.labels[::step]])
    elif column.kind.startswith("dates"):
        axis.set_major_formatter(lambda value, _: np.datetime_as_string(np.datetime64(int(value), "us"), "D"))
    elif column.kind != "numbers":
        axis.set_major_formatter(lambda value, _: str(timedelta(seconds=round(value / 1e6))))
    if axis.axis_name == "x" and column.kind != "numbers":
        axis.set_tick_params(labelrotation=90 if len(column.levels) not in range(1, 5) else 0)
