"""Asking each member of a fitted model on its own."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ensemblekit.contracts import Features, Floats, Ints, RecipeError, top_class
from ensemblekit.diagnostics.truth import Truth
from ensemblekit.estimators.fitted import FittedEnsemble
from ensemblekit.orchestration import Ensemble


def ours(model: Any) -> Any:
    if not isinstance(model, FittedEnsemble):
        raise RecipeError(
            f"This needs an ensemblekit estimator, not {type(model).__name__}. Put a recipe in EnsembleClassifier or "
            "EnsembleRegressor; of a pipeline, pass the last step with the transformed X."
        )
    return model


def judged_rows(model: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Features, Truth]:
    features: Features = ours(model)._features(X)
    truth = Truth.read(y, sample_weight, len(features), getattr(model, "classes_", None))
    return features if len(truth.rows) == len(features) else features.take(truth.rows), truth


def solo_predictions(ensemble: Ensemble, features: Features) -> Iterator[Floats]:
    """What the model would predict if one member had all the weight. A booster's score is the mean of these."""
    total = np.abs(ensemble.weights).sum()
    for member, weight in zip(ensemble.members, ensemble.weights, strict=True):
        outputs = member.outputs(features, len(ensemble.start))
        if not ensemble.averages:
            outputs = ensemble.from_outputs(outputs[None], np.array([np.copysign(total, weight)]))
        yield ensemble.link(ensemble.with_start(outputs, features))


def member_votes(model: Any, features: Features) -> Ints:
    """(members, rows): the class that each member names."""
    require_classifier(model)
    if not model.members_:
        raise RecipeError(f"This model has no members, since {model.stop_reason_}.")
    return np.stack([top_class(shares).astype(np.int16) for shares in solo_predictions(model.ensemble_, features)])


def require_classifier(model: Any) -> None:
    if not hasattr(model, "classes_"):
        raise RecipeError("Only a classifier's members vote. For a regressor, use diversity or bias_variance.")
