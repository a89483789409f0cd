"""Our own estimators as members of another ensemble."""

from numbers import Integral
from typing import Any

from attrs import evolve
from sklearn.base import is_classifier

from ensemblekit.contracts import RecipeError
from ensemblekit.estimators.base import BaseEnsemble
from ensemblekit.estimators.common import Facts
from ensemblekit.learners import Cart, Seeded

OWN_DATA_HANDLING = ("categorical_features", "class_weight", "offset", "cv", "callbacks", "time_budget")


def as_learner(estimator: Any, facts: Facts) -> Any:
    """One of our estimators becomes its recipe, which shares the bins. Anything else is left as it is."""
    if not isinstance(estimator, BaseEnsemble) or is_classifier(estimator) != bool(facts.task.n_classes):
        return estimator
    if any(getattr(estimator, name, None) is not None for name in OWN_DATA_HANDLING):
        return estimator
    return estimator.build_recipe(facts)


def learner_or_tree(estimator: Any, default: Cart, min_weight_fraction_leaf: float, facts: Facts) -> Any:
    if estimator is None:
        return evolve(default, min_weight_fraction_leaf=min_weight_fraction_leaf)
    if min_weight_fraction_leaf:
        raise RecipeError("min_weight_fraction_leaf is for the default tree. Set it on your estimator instead.")
    return as_learner(estimator, facts)


def as_seeded_learner(estimator: Any, facts: Facts) -> Any:
    """Likewise, but drawing as the estimator would on its own."""
    learner = as_learner(estimator, facts)
    seed = getattr(estimator, "random_state", None)
    if learner is estimator or seed is None:
        return learner
    return Seeded(learner, int(seed)) if isinstance(seed, Integral) else estimator
