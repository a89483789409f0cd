"""Gradient boosting's presets."""

from typing import Any

from ensemblekit import registry
from ensemblekit.combiners import WeightedSum
from ensemblekit.contracts import Loss, RecipeError
from ensemblekit.contracts.validators import is_number
from ensemblekit.criteria import SquaredError
from ensemblekit.estimators.classifier import BaseClassifier
from ensemblekit.estimators.common import (
    Common,
    Facts,
    ForClasses,
    as_recipe_field,
    choice,
    is_everything,
    parameters,
    row_samplers,
    unless_auto,
)
from ensemblekit.estimators.stopping import Stoppable
from ensemblekit.estimators.strays import ResistsStrays
from ensemblekit.estimators.trees import TreeControls
from ensemblekit.learners import PerOutput
from ensemblekit.losses import Huber, Quantile, Squared, Tweedie
from ensemblekit.orchestration import Stagewise
from ensemblekit.samplers import Reweight, Subspace
from ensemblekit.steps import Newton, PerLeaf


@parameters
class GradientBoosting(TreeControls, Stoppable, Common):
    """Parameters of both gradient boosting presets.

    Attributes:
        loss: A loss or its name.
        n_estimators: The most rounds: by default 100 for classes and 150 for amounts. With several classes or outputs,
            a round grows a tree for each.
        learning_rate: What each tree is multiplied by.
        method: `"newton"` grows trees on gradient and curvature, as LightGBM and XGBoost do. `"friedman"` grows them
            on the gradient alone, as scikit-learn's `GradientBoosting…` does; so does any loss without curvature.
        min_samples_leaf: `"auto"` is 20, and less below 210 rows, where 20 would leave few splits or none.
        subsample: The share of the rows that each round draws.
        max_features_per_tree: The share or number of columns that each round draws.
        l1_regularization: A penalty on the size of leaf values.
        l2_regularization: A penalty on their square. `"auto"` is 1 for classes under Newton's method, less if the
            mean sample weight is below 1, and otherwise 0.
        leaf_penalty: What each leaf must gain to survive pruning after the tree is grown.
        min_gain: The least gain for a split to be made, like XGBoost's `gamma`.
        min_weight_leaf: The least curvature in a leaf. `"auto"` is 0.001 for classes under Newton's method, less
            if the mean sample weight is below 1, so that rows which are already certain get no further leaves.
        category_penalty: Holds back splits on many levels; see `learners.Cart`.
        max_step: The largest value of a leaf under Newton's method, before the learning rate. `"auto"` is 2 for
            classes with `method="newton"`, where a rare class would get huge leaves, and 1 for Tweedie loss, where
            a leaf of zeros would fall without end. Otherwise it is None.
        offset: A column of X that is added to the scores instead of being a feature, such as log exposure.
    """

    loss: Any = None
    n_estimators: int = 100
    learning_rate: float = 0.1
    method: str = "newton"
    max_leaf_nodes: int | None = 31
    min_samples_leaf: Any = "auto"
    subsample: float = 1.0
    max_features_per_tree: float = 1.0
    l1_regularization: float = 0.0
    l2_regularization: Any = "auto"
    leaf_penalty: float = 0.0
    min_gain: float = 0.0
    min_weight_leaf: Any = "auto"
    category_penalty: float = 0.5
    max_step: Any = "auto"
    offset: Any = None

    def build_recipe(self, facts: Facts) -> Stagewise:
        if not (is_number(self.subsample) and 0 < self.subsample <= 1):
            raise RecipeError(f"subsample must be a share in (0, 1], not {self.subsample!r}.")
        loss = self._loss()
        has_curvature = "curvature" in loss.gives
        is_newton = choice("method", self.method, {"newton": has_curvature, "friedman": False})
        # A class's curvature vanishes as its rows become certain, so Newton's method needs holding back there.
        is_held_back = is_newton and bool(facts.task.n_classes)
        row_weight = min(1.0, facts.mean_weight) * is_held_back
        l2_regularization = unless_auto(self.l2_regularization, row_weight)
        penalties = {"l1_regularization": self.l1_regularization, "l2_regularization": l2_regularization}
        max_step = unless_auto(self.max_step, 2.0 if is_held_back else 1.0 if type(loss) is Tweedie else None)
        tree = self._cart(
            min_samples_leaf=unless_auto(self.min_samples_leaf, min(20, max(1, (facts.n_rows - 50) // 8))),
            criterion=SquaredError(**penalties),
            leaf_penalty=self.leaf_penalty,
            min_gain=self.min_gain,
            category_penalty=self.category_penalty,
            min_weight_leaf=unless_auto(self.min_weight_leaf, 1e-3 * row_weight),
        )
        samplers = [*[Reweight()] * is_newton, *row_samplers(float(self.subsample), replace=False, has_groups=False)]
        if not is_everything(self.max_features_per_tree):
            samplers.append(Subspace(self.max_features_per_tree))
        # Friedman too sets a classifier's leaves by one Newton step.
        takes_newton_steps = is_newton or (has_curvature and facts.task.n_classes)
        return Stagewise(
            learner=PerOutput(tree) if loss.n_scores(facts.task) > 1 else tree,
            loss=loss,
            sampler=as_recipe_field(samplers),
            step=Newton(**penalties, max_step=max_step) if takes_newton_steps else PerLeaf(),
            combiner=WeightedSum(),
            n_estimators=self.n_estimators,
            learning_rate=self.learning_rate,
            early_stopping=self._stopping(facts),
        )

    def _loss(self) -> Loss:
        loss: Loss = registry.resolve("loss", registry.built_in_first("loss", self.loss))
        return loss


@parameters
class GradientBoostingClassifier(GradientBoosting, ForClasses, BaseClassifier):
    """Gradient-boosted trees for classes.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> GradientBoostingClassifier(n_estimators=20).fit(X, y).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """

    loss: Any = "log_loss"


@parameters
class GradientBoostingRegressor(GradientBoosting, ResistsStrays):
    """Gradient-boosted trees for amounts.

    Attributes:
        quantile: For `loss="quantile"`, one level or an ascending list; None takes `alpha`.
        alpha: For `loss="huber"`, the share of residuals that count as small.
        tweedie_power: For `loss="tweedie"`, from 1 to 2.

    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> GradientBoostingRegressor(loss="quantile", quantile=[0.1, 0.5, 0.9]).fit(X, y).predict(X).shape
    (442, 3)
    """

    loss: Any = "squared_error"
    n_estimators: int = 150
    quantile: Any = None
    alpha: float = 0.9
    tweedie_power: float = 1.5

    def _loss(self) -> Loss:
        if self.quantile is not None and self.loss != "quantile":
            raise RecipeError(f"quantile={self.quantile!r} needs loss='quantile', not {self.loss!r}.")
        match self.loss:
            case "quantile":
                return Quantile(self.alpha if self.quantile is None else self.quantile)
            case "huber":
                return Huber(alpha=self.alpha)
            case "tweedie":
                return Tweedie(self.tweedie_power)
        return super()._loss()

    def _minds_strays(self) -> tuple[bool, bool]:
        """Only losses that fit a mean do. Tweedie's has its own error for a target that is too low."""
        loss = self._loss()
        return type(loss) is Squared, type(loss) is Squared or isinstance(loss, Tweedie)
