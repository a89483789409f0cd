"""A model's error as its members are added."""

from typing import Any

import numpy as np

from ensemblekit.contracts import Array, Features, Floats, Ints, RecipeError, Sample
from ensemblekit.diagnostics.members import judged_rows
from ensemblekit.diagnostics.rounds import watched_fit
from ensemblekit.diagnostics.truth import Truth
from ensemblekit.orchestration import Parallel
from ensemblekit.orchestration.held_out import HeldOutTally
from ensemblekit.orchestration.scoring import score


def learning_curve(model: Any, X: Any, y: Any, sample_weight: Any = None, *, scoring: Any = None) -> Floats:
    """(members,): the error rate or mean squared error on these rows after each member, or any scikit-learn score.

    >>> from ensemblekit import AdaBoostClassifier
    >>> X, y = [[x] for x in range(10)], [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    >>> learning_curve(AdaBoostClassifier(n_estimators=3).fit(X, y), X, y).round(6)
    array([0.3, 0.3, 0. ])
    """
    features, truth = judged_rows(model, X, y, sample_weight)
    stages = map(model.ensemble_.link, model._staged_scores(X))
    return np.array([_measure(model, stage[truth.rows], features, truth, scoring) for stage in stages])


def out_of_bag_curve(
    estimator: Any, X: Any, y: Any, sample_weight: Any = None, *, scoring: Any = None, **fit_arguments: Any
) -> Floats:
    """(members,): like `learning_curve`, with each training row judged by the members that didn't see it.

    This fits a copy of the estimator. Early points rest on the rows that have been out of bag so far.

    >>> from sklearn.datasets import load_iris
    >>> from ensemblekit import RandomForestClassifier
    >>> curve = out_of_bag_curve(RandomForestClassifier(random_state=0), *load_iris(return_X_y=True))
    >>> len(curve), bool(curve[-1] < 0.1)
    (100, True)
    """
    held_out: dict[int, Ints] = {}
    training: dict[str, Sample] = {}

    def note(round: int, sample: Sample) -> None:
        held_out[round] = sample.held_out.astype(np.int32)
        training["sample"] = sample

    model = watched_fit(estimator, note, X, y, sample_weight=sample_weight, **fit_arguments)
    if not isinstance(model.recipe_, Parallel) or not any(map(len, held_out.values())):
        raise RecipeError(
            "An out-of-bag curve needs a Parallel recipe whose sampler leaves rows out, as bootstrap does."
        )
    ensemble, features = model.ensemble_, training["sample"].features
    if "fitted" in ensemble.combiner.gives:
        raise RecipeError("A trained combiner needs all its members, so there is no out-of-bag curve.")
    is_trained = np.isin(np.arange(len(y)), features.row_numbers)  # a class weight of 0 also removes rows
    weight = is_trained * np.asarray(1 if sample_weight is None else sample_weight, float)
    truth = Truth.read(y, weight, len(weight), getattr(model, "classes_", None))
    tally = HeldOutTally(ensemble, training["sample"])
    curve = np.full(len(ensemble.members), np.nan)
    for index, member in enumerate(ensemble.members):
        tally.add(held_out[index], tally.outputs_of(member, held_out[index]), ensemble.weights[index])
        predictions = tally.predictions()
        if len(seen := np.flatnonzero(~np.isnan(predictions[:, 0]))):
            judged = Truth(truth.rows[seen], truth.y[seen], truth.share[seen] / truth.share[seen].sum())
            curve[index] = _measure(model, predictions[seen], features.take(seen), judged, scoring)
    return curve


def _measure(model: Any, predictions: Floats, features: Features, truth: Truth, scoring: Any) -> float:
    classes: Array | None = getattr(model, "classes_", None)
    if scoring is None and classes is None:
        return truth.mean(truth.residuals(predictions) ** 2)
    if scoring is None:
        return truth.mean(predictions.argmax(axis=1) != truth.y)
    target = truth.y[:, 0] if truth.y.shape[1:] == (1,) else truth.y
    weight = truth.share[:, None] / truth.share.max()  # equal weights are exactly 1, so a scorer needn't take them
    sample = Sample(features=features, target=target, n_classes=0 if classes is None else len(classes), weight=weight)
    return score(scoring, predictions, sample, classes)
