"""AdaBoost's presets."""

from typing import Any

import numpy as np

from ensemblekit import registry
from ensemblekit.combiners import Median, WeightedSum
from ensemblekit.contracts import DataError, Floats
from ensemblekit.estimators.classifier import BaseClassifier
from ensemblekit.estimators.common import Common, Facts, ForClasses, as_recipe_field, choice, parameters, positional
from ensemblekit.estimators.members import learner_or_tree
from ensemblekit.estimators.regressor import BaseRegressor
from ensemblekit.estimators.stopping import Stoppable
from ensemblekit.learners import Cart, Stump
from ensemblekit.losses import Exponential, WeightedSquared
from ensemblekit.orchestration import Stagewise
from ensemblekit.samplers import Bootstrap, Reweight
from ensemblekit.steps import Drucker, LineSearch, Newton, PerLeaf

BOUND_HOLDS = "The training-error bound holds for discrete AdaBoost with two classes, from zero and without resets."


@parameters
class AdaBoost(Stoppable, Common):
    """Parameters of both AdaBoost presets.

    Attributes:
        estimator: A learner, its name, or any scikit-learn estimator. None is a stump for classes, and a tree of
            depth 3 for amounts.
        n_estimators: The most members.
        learning_rate: What each member's weight is multiplied by.
        min_weight_fraction_leaf: For the default tree, the least share of the weight in a leaf. It keeps rows of tiny
            weight from getting leaves of their own.
        resample: Fit each member to rows drawn by weight, instead of to the weights.
        on_failure: When a member is no better than chance, `"stop"`; or `"reset"` the weights and draw again.
    """

    estimator: Any = positional(None)
    n_estimators: int = 50
    learning_rate: float = 1.0
    min_weight_fraction_leaf: float = 0.0
    resample: bool = False
    on_failure: str = "stop"

    @property
    def estimator_errors_(self) -> Floats:
        """Each member's weighted error."""
        history = self.history_  # type: ignore[attr-defined]
        if "error" not in history:
            raise AttributeError("Only members that output labels have a weighted error.")
        return np.asarray(history["error"][: self.n_estimators_])  # type: ignore[attr-defined]

    def _boosting(self, facts: Facts, default_tree: Cart, **parts: Any) -> Stagewise:
        for_member = facts._replace(has_validation=False)  # those rows judge the whole sequence
        return Stagewise(
            learner=learner_or_tree(self.estimator, default_tree, self.min_weight_fraction_leaf, for_member),
            sampler=as_recipe_field([Reweight(), *choice("resample", self.resample, {True: [Bootstrap()], False: []})]),
            n_estimators=self.n_estimators,
            learning_rate=self.learning_rate,
            init="zero",
            early_stopping=self._stopping(facts),
            **parts,
        )


@parameters
class AdaBoostClassifier(AdaBoost, ForClasses, BaseClassifier):
    """AdaBoost; with more than two classes, SAMME.

    Attributes:
        algorithm: `"discrete"` (also `"SAMME"`) for members that vote, `"real"` for leaves that hold half the
            log-odds, or `"gentle"` for leaves that hold a Newton step.

    >>> X, y = [[x] for x in range(10)], [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    >>> AdaBoostClassifier(n_estimators=3).fit(X, y).estimator_weights_.round(4)
    array([0.4236, 0.6496, 0.752 ])
    """

    algorithm: str = "discrete"

    def build_recipe(self, facts: Facts) -> Stagewise:
        discrete = LineSearch(on_failure=self.on_failure), "label"  # type: ignore[arg-type]
        ways = {"discrete": discrete, "SAMME": discrete, "real": (PerLeaf(), "value"), "gentle": (Newton(), "value")}
        step, output = choice("algorithm", self.algorithm, ways)
        return self._boosting(facts, Stump(), loss=Exponential(), step=step, output=output, combiner=WeightedSum())

    @property
    def training_error_bound_(self) -> Floats:
        """After each round, the product of the weights' normalisers: ∏ 2√(ε(1 - ε)) at a learning rate of 1."""
        bound = training_error_bound(self)
        if bound is None:
            raise AttributeError(BOUND_HOLDS)
        return bound


def training_error_bound(model: Any) -> Floats | None:
    """For any fitted estimator; None if its recipe is not one that the bound holds for."""
    history, recipe, ensemble = model.history_, model.recipe_, model.ensemble_
    is_discrete = isinstance(recipe, Stagewise) and recipe.output == "label" and "error" in history
    if not is_discrete or registry.resolve("loss", recipe.loss) != Exponential() or not ensemble.is_sum:
        return None
    if model.n_classes_ != 2 or ensemble.restart or ensemble.start.any() or ensemble.has_offset:
        return None
    errors = history["error"][: model.n_estimators_]
    weights = np.minimum(ensemble.weights, 700)
    logs = np.cumsum(np.log((1 - errors) * np.exp(-weights) + errors * np.exp(weights)))
    bound: Floats = np.exp(np.minimum(logs, 700))
    return bound


@parameters
class AdaBoostRegressor(AdaBoost, BaseRegressor):
    """Drucker's AdaBoost.R2, which predicts the members' weighted median.

    Attributes:
        loss: How a row's relative error counts: `"linear"`, `"square"` or `"exponential"`.

    >>> AdaBoostRegressor(resample=False).fit([[1], [2], [8], [9]], [1.0, 1.0, 5.0, 5.0]).predict([[7]])
    array([5.])
    """

    loss: str = "linear"
    resample: bool = True

    def build_recipe(self, facts: Facts) -> Stagewise:
        if facts.task.n_targets > 1:
            raise DataError(
                f"AdaBoostRegressor takes one target, not {facts.task.n_targets}. Wrap it in MultiOutputRegressor."
            )
        step = Drucker(loss=self.loss, on_failure=self.on_failure)  # type: ignore[arg-type]
        return self._boosting(facts, Cart(max_depth=3), loss=WeightedSquared(), step=step, combiner=Median())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = False
        return tags
