"""Plots of predicted against observed outcomes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ensemblekit import diagnostics
from ensemblekit.contracts import DataError
from ensemblekit.plots.canvas import axes, finish, ink, plain


def calibration(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    exposure: Any = None,
    for_class: Any = None,
    n_bins: int = 10,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Observed against predicted, in the bins of `diagnostics.calibration`. A calibrated model is on the diagonal.

    >>> from sklearn.datasets import load_breast_cancer
    >>> from ensemblekit import RandomForestClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> ax = calibration(RandomForestClassifier().fit(X[::2], y[::2]), X[1::2], y[1::2])
    """
    bins = diagnostics.calibration(model, X, y, sample_weight, exposure=exposure, for_class=for_class, n_bins=n_bins)
    ax = axes(ax)
    ax.axline((bins.mean, bins.mean), slope=1, color=ink(), linestyle=":", linewidth=1)
    ax.plot(bins.predicted, bins.observed, marker="o", label=None if label is None else plain(label))
    what = "mean" if exposure is None else "rate"
    if hasattr(model, "classes_"):
        what = f"share of {plain(model.classes_[1] if for_class is None else for_class)}"
    return finish(ax, f"predicted {what}", f"observed {what}")


def lift(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    exposure: Any = None,
    for_class: Any = None,
    n_bins: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Each bin of `diagnostics.calibration` as a multiple of the overall mean. Steeper bars mean a better ranking.

    >>> from sklearn.datasets import load_diabetes
    >>> from ensemblekit import RandomForestRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> ax = lift(RandomForestRegressor().fit(X[::2], y[::2]), X[1::2], y[1::2], n_bins=5)
    """
    bins = diagnostics.calibration(model, X, y, sample_weight, exposure=exposure, for_class=for_class, n_bins=n_bins)
    if bins.mean <= 0:
        raise DataError(f"Lift is a multiple of the mean outcome, which must be positive, not {bins.mean:.3g}.")
    ax, middles = axes(ax), np.cumsum(bins.share) - bins.share / 2
    ax.bar(middles, bins.observed / bins.mean, bins.share * 0.92, color="C0", label="observed")
    ax.plot(middles, bins.predicted / bins.mean, color="C1", marker="o", label="predicted")
    ax.axhline(1, color=ink(), linestyle=":", linewidth=1)
    ax.set_xlim(0, 1)
    ax.xaxis.set_major_formatter("{x:.0%}")
    total = "exposure" if exposure is not None else "rows" if sample_weight is None else "weight"
    return finish(ax, f"share of {total}, by rising prediction", "lift")
