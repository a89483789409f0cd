"""Plots over the rounds of a fit."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke
from sklearn.base import is_classifier

from ensemblekit import diagnostics
from ensemblekit.contracts import DataError, Floats, RecipeError
from ensemblekit.data.targets import class_numbers, per_row
from ensemblekit.diagnostics.members import ours
from ensemblekit.estimators.adaboost import BOUND_HOLDS, training_error_bound
from ensemblekit.plots.canvas import axes, finish, ink, plain

MOST_LINES = 100


def learning_curve(
    model: Any,
    X: Any = None,
    y: Any = None,
    sample_weight: Any = None,
    *,
    scoring: Any = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The error on these rows after each member; without rows, the losses that the fit recorded.

    `scoring` is any scikit-learn scorer or its name, to draw in place of the error.

    >>> from sklearn.datasets import load_iris
    >>> from ensemblekit import AdaBoostClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = AdaBoostClassifier().fit(X[::2], y[::2])
    >>> ax = learning_curve(model, X[::2], y[::2], label="training")
    >>> ax = learning_curve(model, X[1::2], y[1::2], label="test", ax=ax)
    """
    if X is not None:
        curve = diagnostics.learning_curve(model, X, y, sample_weight, scoring=scoring)
        return finish(_line(axes(ax), curve, label), "members", _measure_name(model, scoring))
    history = ours(model).history_
    recorded = [name for name in ("training", "validation") if f"{name}_loss" in history]
    if not recorded or scoring is not None:
        raise DataError("Pass X and y. A fit records only its loss, and only if it is a booster with validation rows.")
    ax = axes(ax)
    for name in recorded:
        _line(ax, history[f"{name}_loss"], name if label is None else f"{label}, {name}")
    if model.n_estimators_ < len(history[f"{recorded[0]}_loss"]):
        ax.axvline(model.n_estimators_, color=ink(), linestyle=":", linewidth=1, label="kept")
    return finish(ax, "members", "loss")


def out_of_bag_curve(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    scoring: Any = None,
    label: str | None = None,
    ax: Axes | None = None,
    **fit_arguments: Any,
) -> Axes:
    """The out-of-bag error after each member, from fitting a copy of the estimator to these rows.

    >>> from sklearn.datasets import load_iris
    >>> from ensemblekit import RandomForestClassifier
    >>> ax = out_of_bag_curve(RandomForestClassifier(), *load_iris(return_X_y=True))
    """
    curve = diagnostics.out_of_bag_curve(estimator, X, y, sample_weight, scoring=scoring, **fit_arguments)
    return finish(_line(axes(ax), curve, label), "members", f"out-of-bag {_measure_name(estimator, scoring)}")


def adaboost_bound(model: Any, X: Any, y: Any, sample_weight: Any = None, *, ax: Axes | None = None) -> Axes:
    """Two-class AdaBoost's error on its training rows, under the bound that its members' errors give.

    >>> from ensemblekit import AdaBoostClassifier
    >>> X, y = [[x] for x in range(10)], [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    >>> ax = adaboost_bound(AdaBoostClassifier(n_estimators=10).fit(X, y), X, y)
    """
    bound = training_error_bound(ours(model))
    if bound is None:
        raise RecipeError(BOUND_HOLDS)
    if hasattr(model, "class_weight_"):  # the bound is on the error under the weights that the fit began with
        factors = model.class_weight_[class_numbers(per_row(y, "y", len(y)).ravel().tolist(), model.classes_)]
        sample_weight = factors * np.asarray(1 if sample_weight is None else sample_weight, float)
    ax = _line(axes(ax), diagnostics.learning_curve(model, X, y, sample_weight), "training error")
    return finish(_line(ax, bound, "bound", linestyle="--"), "members", "error rate")


def row_weights(
    estimator: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    highlight: Any = None,
    label: str = "highlighted",
    ax: Axes | None = None,
    **fit_arguments: Any,
) -> Axes:
    """Each row's weight over the rounds, from fitting a copy of the estimator to these rows.

    Up to 100 rows get a line, evenly spread from the lightest to the heaviest. `highlight` is a boolean for each
    row; those rows get their own colour, and each set a thick line for its mean.

    >>> from ensemblekit import AdaBoostClassifier
    >>> X, y = [[x] for x in range(10)], [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    >>> ax = row_weights(AdaBoostClassifier(n_estimators=10), X, y, highlight=[x == 9 for x in range(10)])
    """
    shares = diagnostics.row_weights(estimator, X, y, sample_weight, **fit_arguments)
    n_rounds, n_rows = shares.shape
    marked = np.zeros(n_rows, bool) if highlight is None else per_row(highlight, "highlight", n_rows)
    if marked.dtype != bool or marked.ndim != 1:
        raise DataError("highlight must be True or False for each row.")
    is_used = shares.any(axis=0)
    weights = shares[:, is_used] * is_used.sum()
    marked = marked[is_used]
    rounds = np.arange(1, n_rounds + 1)
    order = np.argsort(weights.mean(axis=0))
    shown = order[np.linspace(0, len(order) - 1, min(MOST_LINES, len(order))).round().astype(int)]
    ax, outline = axes(ax), [withStroke(linewidth=3.2, foreground=ink())]
    for rows, colour, name in ((~marked, "C0", "other rows"), (marked, "C1", label)):
        if rows[shown].any():
            ax.plot(rounds, weights[:, shown[rows[shown]]], color=colour, linewidth=0.6, alpha=0.25)
        if rows.any() and marked.any():
            _line(ax, weights[:, rows].mean(axis=1), name, color=colour, linewidth=2, zorder=3, path_effects=outline)
    ax.set_yscale("symlog", linthresh=0.1, linscale=0.5)
    ax.set_ylim(bottom=0)
    ax.yaxis.set_major_formatter("{x:g}")
    ax.locator_params(axis="x", integer=True)
    return finish(ax, "round", "weight ÷ mean weight")


def _line(ax: Axes, values: Floats, label: str | None, **style: Any) -> Axes:
    name = None if label is None else plain(label)
    ax.plot(np.arange(1, len(values) + 1), values, label=name, marker="o" if len(values) == 1 else None, **style)
    if ax.get_xscale() == "linear":
        ax.locator_params(axis="x", integer=True)
    return ax


def _measure_name(model: Any, scoring: Any) -> str:
    if scoring is None:
        return "error rate" if is_classifier(model) else "mean squared error"
    return plain(scoring) if isinstance(scoring, str) else "score"
