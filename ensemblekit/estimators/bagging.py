"""Bagging's presets, which also give pasting, random subspaces and random patches."""

from typing import Any

from ensemblekit.combiners import Mean, Vote
from ensemblekit.contracts import Combiner
from ensemblekit.estimators.classifier import BaseClassifier
from ensemblekit.estimators.common import (
    Common,
    Facts,
    ForClasses,
    as_recipe_field,
    choice,
    is_everything,
    parameters,
    positional,
    row_samplers,
)
from ensemblekit.estimators.members import learner_or_tree
from ensemblekit.estimators.regressor import BaseRegressor
from ensemblekit.learners import Cart
from ensemblekit.orchestration import Parallel
from ensemblekit.samplers import Subspace


@parameters
class Bagged(Common):
    """Parameters of bagging and of the forests.

    Attributes:
        bootstrap: Draw rows with replacement. If `fit` gets `groups`, whole groups are drawn.
        max_samples: The share or number of rows, or groups, that each member draws; None for all.
        oob_score: Score the model on its out-of-bag rows: True, or a metric of `(y, predicted)`.
    """

    bootstrap: bool = True
    max_samples: Any = None
    oob_score: Any = False

    def _combiner(self) -> Combiner:
        return Mean()


@parameters
class Voted:
    """Parameters of classifiers whose members vote.

    Attributes:
        voting: `"soft"` averages the members' probabilities; `"hard"` counts their labels.
    """

    voting: str = "soft"

    def _combiner(self, weights: Any = None) -> Combiner:
        combiner: Combiner = choice("voting", self.voting, {"soft": Mean, "hard": Vote})(weights)
        return combiner


@parameters
class Bagging(Bagged):
    """Parameters of both bagging presets.

    Attributes:
        estimator: A learner, its name, a recipe, or any scikit-learn estimator. None is an unpruned tree.
        n_estimators: The number of members.
        max_features: The share or number of columns that each member draws.
        min_weight_fraction_leaf: For the default tree, the least share of the weight in a leaf. It keeps rows of tiny
            weight from getting leaves of their own.
    """

    estimator: Any = positional(None)
    n_estimators: int = positional(10)
    max_features: float = 1.0
    min_weight_fraction_leaf: float = 0.0

    def build_recipe(self, facts: Facts) -> Parallel:
        samplers = row_samplers(self.max_samples, self.bootstrap, facts.has_groups)
        if not is_everything(self.max_features):
            samplers.append(Subspace(self.max_features))
        return Parallel(
            learner=learner_or_tree(self.estimator, Cart(), self.min_weight_fraction_leaf, facts),
            sampler=as_recipe_field(samplers),
            combiner=self._combiner(),
            n_estimators=self.n_estimators,
        )


@parameters
class BaggingClassifier(Voted, Bagging, ForClasses, BaseClassifier):
    """Members on random samples of the rows, voting.

    >>> BaggingClassifier(random_state=0).fit([[1], [2], [8], [9]], [0, 0, 1, 1]).predict([[7]])
    array([1])
    """


@parameters
class BaggingRegressor(Bagging, BaseRegressor):
    """Members on random samples of the rows, averaged.

    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = [[x] for x in range(20)], [2.0 * x for x in range(20)]
    >>> BaggingRegressor(LinearRegression()).fit(X, y).predict([[30]]).round(6)
    array([60.])
    """
