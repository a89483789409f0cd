"""Predicted against observed outcomes, in bins of the prediction."""

from typing import Any, NamedTuple

import numpy as np

from ensemblekit.contracts import DataError, Floats, integer
from ensemblekit.data.targets import class_numbers, read_amounts
from ensemblekit.diagnostics.truth import Truth


class Calibration(NamedTuple):
    """Bins of rows, from the lowest prediction to the highest.

    Attributes:
        predicted: (bins,): the mean prediction, per unit of exposure.
        observed: (bins,): the mean outcome, per unit of exposure.
        share: (bins,): the bin's share of the weight times the exposure.

    >>> bins = Calibration(predicted=np.array([0.1, 0.5]), observed=np.array([0.1, 0.3]), share=np.array([0.5, 0.5]))
    >>> bins.observed / bins.mean
    array([0.5, 1.5])
    """

    predicted: Floats
    observed: Floats
    share: Floats

    @property
    def mean(self) -> float:
        """The observed mean over all rows."""
        return float(self.observed @ self.share)


def calibration(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    exposure: Any = None,
    for_class: Any = None,
    n_bins: int = 10,
) -> Calibration:
    """Sort rows by their prediction into bins of about equal weight, and compare each bin with what happened.

    Args:
        model: A fitted classifier or regressor; any scikit-learn estimator will do.
        X: Rows that it was not fitted to.
        y: Their targets.
        sample_weight: Their weights. If `y` and the predictions are rates, pass the exposure here.
        exposure: If `y` and the predictions are totals, as with an `offset`, each row's exposure. Rows are then
            sorted and compared by their rates.
        for_class: The label whose probability is judged. With two classes it is the second by default.
        n_bins: The most bins. Rows with equal predictions always share one.

    >>> from ensemblekit import RandomForestRegressor
    >>> X, y = [[0]] * 50 + [[1]] * 50, [1.0] * 50 + [3.0] * 50
    >>> calibration(RandomForestRegressor().fit(X, y), X, y).observed.round(6)
    array([1., 3.])
    """
    integer(1).check("n_bins", n_bins)
    classes = getattr(model, "classes_", None)
    predictions = model.predict(X) if classes is None else model.predict_proba(X)
    truth = Truth.read(y, sample_weight, len(predictions), classes)
    if classes is None:
        if for_class is not None or np.size(predictions) != len(predictions) or truth.y.shape[1] > 1:
            raise DataError("A regressor's calibration needs one target and one prediction a row, and no for_class.")
        predicted, observed = np.ravel(predictions)[truth.rows], truth.y[:, 0]
    else:
        if for_class is None and len(classes) > 2:
            raise DataError(f"Choose one of the classes {classes.tolist()[:20]} with for_class.")
        number = 1 if for_class is None else class_numbers([for_class], classes, "for_class")[0]
        predicted, observed = predictions[truth.rows, number], truth.y == number
    units = np.ones(len(observed)) if exposure is None else _read_exposure(exposure, len(predictions), truth)
    # Dividing by the exposure leaves rounding noise in equal rates, which must not part them.
    rates = predicted / units
    order = np.argsort(rates, kind="stable")
    is_new = np.diff(rates[order], prepend=-np.inf) > 1e-12 * np.abs(rates[order])
    ties = np.empty(len(order), np.intp)
    ties[order] = np.cumsum(is_new) - 1
    sizes = np.bincount(ties, truth.share * units)
    middles = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
    bins = np.unique(np.minimum(middles * n_bins, n_bins - 1).astype(np.intp), return_inverse=True)[1][ties]
    size, expected, found = (np.bincount(bins, truth.share * values) for values in (units, predicted, observed))
    return Calibration(expected / size, found / size, size / size.sum())


def _read_exposure(exposure: Any, n_rows: int, truth: Truth) -> Floats:
    units = read_amounts(exposure, "exposure", n_rows, truth.rows)
    if units.ndim != 1:
        raise DataError(f"exposure must be one number per row, not shape {units.shape}.")
    if units.min() <= 0:
        raise DataError(f"exposure must be positive, but row {truth.rows[units.argmin()]} has {units.min()}.")
    return units
