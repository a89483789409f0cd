"""Presets over named, unlike members: voting and stacking."""

from dataclasses import field
from typing import Any, Self

from sklearn.base import BaseEstimator, is_classifier

from ensemblekit.combiners import Mean, Stack
from ensemblekit.contracts import Combiner, RecipeError
from ensemblekit.estimators.bagging import Voted
from ensemblekit.estimators.base import BaseEnsemble
from ensemblekit.estimators.classifier import BaseClassifier
from ensemblekit.estimators.common import Facts, parameters, positional
from ensemblekit.estimators.members import as_seeded_learner
from ensemblekit.estimators.parameters import split_nested, with_params
from ensemblekit.estimators.regressor import BaseRegressor
from ensemblekit.learners import ScikitLearn
from ensemblekit.orchestration import Parallel


@parameters
class Mixed(BaseEnsemble):
    """Parameters of voting and stacking.

    Attributes:
        estimators: Pairs of a name and a member: a learner, its name, a recipe, any estimator, or `"drop"`.
            A member's parameters are set as `name__parameter`.
    """

    estimators: Any = field(kw_only=False)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)
        for name, member in self._named().items() if deep else ():
            inner = member.get_params() if hasattr(member, "get_params") else {}
            params |= {name: member} | {f"{name}__{key}": value for key, value in inner.items()}
        return params

    def set_params(self, **params: Any) -> Self:
        self.estimators = params.pop("estimators", self.estimators)
        members = self._named()
        own = {key: params.pop(key) for key in list(params) if key.partition("__")[0] in members}
        if own:
            replaced, nested = split_nested(own)
            members |= replaced
            members |= {name: with_params(members[name], "learner", inner) for name, inner in nested.items()}
            self.estimators = list(members.items())
        return super().set_params(**params)

    def _named(self) -> dict[str, Any]:
        """Empty if `estimators` is malformed; `fit` reports that."""
        pairs = self.estimators if isinstance(self.estimators, list | tuple) else ()
        is_valid = all(isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str) for pair in pairs)
        return dict(pairs) if is_valid else {}

    def _learners(self, facts: Facts) -> dict[int, Any]:
        """The members that are not dropped, by position."""
        members, taken = self._named(), super().get_params(False)
        if not members or len(members) < len(self.estimators) or any("__" in name or name in taken for name in members):
            raise RecipeError(
                "estimators must be a list of (name, estimator) pairs. Names must differ from each other and from the "
                "parameters' names, and must not contain '__'."
            )
        kept = {
            index: member
            for index, member in enumerate(members.values())
            if not (isinstance(member, str) and member == "drop")
        }
        return {index: as_seeded_learner(member, facts) for index, member in kept.items()}


@parameters
class Voting(Mixed):
    """Parameters of both voting presets.

    Attributes:
        weights: One for each of `estimators`; None for equal ones.
    """

    weights: Any = None

    def build_recipe(self, facts: Facts) -> Parallel:
        learners = self._learners(facts)
        if self.weights is not None and len(self.weights) != len(self.estimators):
            raise RecipeError(
                f"There are {len(self.weights)} weights for {len(self.estimators)} estimators. Give one for each."
            )
        weights = None if self.weights is None else [self.weights[index] for index in learners]
        return Parallel(learner=list(learners.values()), combiner=self._combiner(weights))

    def _combiner(self, weights: Any = None) -> Combiner:
        return Mean(weights)


@parameters
class VotingClassifier(Voted, Voting, BaseClassifier):
    """Unlike classifiers, each fitted to all the rows, voting.

    >>> from sklearn.linear_model import LogisticRegression
    >>> members = [("linear", LogisticRegression()), ("tree", "cart"), ("boosted", "adaboost")]
    >>> VotingClassifier(members).fit([[1], [2], [8], [9]], [0, 0, 1, 1]).predict([[7]])
    array([1])
    """

    voting: str = "hard"


@parameters
class VotingRegressor(Voting, BaseRegressor):
    """Unlike regressors, each fitted to all the rows, averaged.

    >>> from sklearn.linear_model import LinearRegression
    >>> model = VotingRegressor([("line", LinearRegression()), ("tree", "cart")])
    >>> model.fit([[0], [2]], [0.0, 2.0]).predict([[4]]).round(6)
    array([3.])
    """


@parameters
class Stacking(Mixed):
    """Parameters of both stacking presets.

    Attributes:
        final_estimator: What learns from the members' out-of-fold predictions. None is logistic or ridge regression.
        cv: The folds: a number or any splitter. A number keeps `groups` together.
    """

    final_estimator: Any = positional(None)
    cv: Any = None

    def build_recipe(self, facts: Facts) -> Parallel:
        learners = [
            ScikitLearn(learner, soft_decisions=True)
            if isinstance(learner, BaseEstimator) and is_classifier(learner)
            else learner
            for learner in self._learners(facts).values()
        ]
        final = as_seeded_learner(self.final_estimator, facts._replace(has_validation=False))
        return Parallel(learner=learners, combiner=Stack(final))


@parameters
class StackingClassifier(Stacking, BaseClassifier):
    """Unlike classifiers, and one more that learns from their out-of-fold probabilities.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> StackingClassifier([("boosted", "adaboost"), ("tree", "cart")]).fit(X, y).predict(X[[0, 60, 120]])
    array([0, 1, 2])
    """


@parameters
class StackingRegressor(Stacking, BaseRegressor):
    """Unlike regressors, and one more that learns from their out-of-fold predictions.

    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> X, y = load_diabetes(return_X_y=True)
    >>> StackingRegressor([("line", Ridge()), ("forest", "random_forest")]).fit(X, y).predict(X).shape
    (442,)
    """
