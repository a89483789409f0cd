"""Applying a scikit-learn scorer to predictions that are already made."""

from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from ensemblekit.contracts import Array, Floats, Sample


def score(scoring: Any, predictions: Floats, sample: Sample, classes: Array | None) -> float:
    """Higher is better. `predictions` is (rows, outputs), and `scoring=None` means accuracy or R²."""
    if sample.n_classes:
        classes = np.arange(sample.n_classes) if classes is None else classes
        stand_in, y = _Classified(predictions, classes), classes[sample.target]
    else:
        stand_in, y = _Regressed(predictions), sample.target
    weight = {} if np.all(sample.row_weight == 1) else {"sample_weight": sample.row_weight}
    return float(sklearn.metrics.check_scoring(stand_in, scoring)(stand_in, sample.features.values, y, **weight))


class _Regressed(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, predictions: Floats) -> None:
        self.predictions = predictions

    def fit(self) -> None:
        """Scorers insist that an estimator has this method."""

    def predict(self, X: Any) -> Array:
        return self.predictions[:, 0] if self.predictions.shape[1] == 1 else self.predictions


class _Classified(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    fit = _Regressed.fit

    def __init__(self, predictions: Floats, classes_: Array) -> None:
        self.predictions, self.classes_ = predictions, classes_

    def predict(self, X: Any) -> Array:
        labels: Array = self.classes_.take(self.predictions.argmax(axis=1))
        return labels

    def predict_proba(self, X: Any) -> Floats:
        return self.predictions
