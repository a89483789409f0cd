"""Estimators for any recipe."""

from typing import Any

from ensemblekit.estimators.classifier import BaseClassifier
from ensemblekit.estimators.common import Common, Facts, parameters, positional
from ensemblekit.estimators.regressor import BaseRegressor


@parameters
class AnyRecipe(Common):
    """Parameters of the generic estimators.

    Attributes:
        recipe: A `Stagewise` or `Parallel` recipe, or a registered name.
        cv: How rows are divided for early stopping, stacking and the `folds` sampler: a number or any splitter.
        offset: A column of X that is added to the scores instead of being a feature, such as log exposure.
        oob_score: Score a parallel recipe on its out-of-bag rows: True, or a metric of `(y, predicted)`.
    """

    recipe: Any = positional("random_forest")
    cv: Any = None
    offset: Any = None
    oob_score: Any = False

    def build_recipe(self, facts: Facts) -> Any:
        return self.recipe


@parameters
class EnsembleClassifier(AnyRecipe, BaseClassifier):
    """Fits any recipe to classes.

    >>> from ensemblekit import Parallel
    >>> bagging = Parallel(learner="cart", sampler="bootstrap", combiner="vote")
    >>> model = EnsembleClassifier(bagging, random_state=0)
    >>> model.fit([[1], [2], [8], [9]], ["low", "low", "high", "high"]).predict([[7]])
    array(['high'], dtype='<U4')
    """


@parameters
class EnsembleRegressor(AnyRecipe, BaseRegressor):
    """Fits any recipe to amounts.

    >>> from ensemblekit import Stagewise
    >>> boosting = Stagewise(learner="stump", loss="squared", step="per_leaf")
    >>> EnsembleRegressor(boosting).fit([[1], [2], [8], [9]], [1.0, 1.0, 5.0, 5.0]).predict([[7]])
    array([5.])
    """
