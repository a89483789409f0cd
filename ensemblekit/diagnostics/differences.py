"""How much a model's members differ from each other."""

from typing import Any, NamedTuple

import numpy as np

from ensemblekit.contracts import Floats, RecipeError, top_class
from ensemblekit.diagnostics.members import judged_rows, solo_predictions
from ensemblekit.diagnostics.truth import Truth


class Diversity(NamedTuple):
    """Means over the members, or over all pairs of them. An error is an error rate, or a mean squared error.

    Attributes:
        member_error: The error of one member alone.
        ensemble_error: The error of the model.
        disagreement: The share of rows on which two members name different classes, or the mean squared difference
            of their predictions.
        error_correlation: The correlation of two members' mistakes, or of their residuals. Members for which those
            never vary are left out; it is NaN if fewer than two remain.

    >>> found = Diversity(member_error=0.2, ensemble_error=0.1, disagreement=0.25, error_correlation=0.3)
    >>> found.member_error - found.ensemble_error
    0.1
    """

    member_error: float
    ensemble_error: float
    disagreement: float
    error_correlation: float


def diversity(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Diversity:
    """How accurate and how different the members are, on rows that the model was not fitted to.

    A booster's member is judged as if it had all the members' weight, which makes the model's score their mean.

    >>> from sklearn.datasets import load_diabetes
    >>> from ensemblekit import RandomForestRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> found = diversity(RandomForestRegressor(random_state=0).fit(X[::2], y[::2]), X[1::2], y[1::2])
    >>> found.ensemble_error < found.member_error
    True
    """
    features, truth = judged_rows(model, X, y, sample_weight)
    if model.n_estimators_ < 2:
        raise RecipeError(f"Diversity needs two members or more, and this model has {model.n_estimators_}.")
    is_classifier = hasattr(model, "classes_")

    def judge(predictions: Floats) -> tuple[Floats, Floats]:
        """A point whose squared distance to another is their disagreement, and the mistakes."""
        if not is_classifier:
            return truth.residuals(predictions), truth.residuals(predictions)
        votes = top_class(predictions)[:, None]
        return (votes == np.arange(model.n_classes_)) / np.sqrt(2), (votes != truth.y[:, None]).astype(float)

    points, standardised, errors = _Pairs(truth), _Pairs(truth), []
    for point, mistakes in map(judge, solo_predictions(model.ensemble_, features)):
        points.add(point)
        errors.append(truth.mean(mistakes**2))
        centred = mistakes - np.average(mistakes, axis=0, weights=truth.share)
        if (variance := truth.mean(centred**2)) > 1e-20 * errors[-1]:
            standardised.add(centred / np.sqrt(variance))
    ensemble_error = truth.mean(judge(model.ensemble_.predict(features))[1] ** 2)
    return Diversity(float(np.mean(errors)), ensemble_error, points.distance(), 1 - standardised.distance() / 2)


class _Pairs:
    """The mean squared distance over all pairs is twice the variance, which Welford's update finds in one pass."""

    def __init__(self, truth: Truth) -> None:
        self.truth, self.count, self.squares = truth, 0, 0.0
        self.centre: Any = 0.0

    def add(self, point: Floats) -> None:
        self.count += 1
        gap = point - self.centre
        self.centre = self.centre + gap / self.count
        self.squares += self.truth.mean(gap * (point - self.centre))

    def distance(self) -> float:
        return 2 * self.squares / (self.count - 1) if self.count > 1 else np.nan
