"""The forests' presets."""

from typing import Any, ClassVar

from ensemblekit import registry
from ensemblekit.contracts import integer
from ensemblekit.estimators.bagging import Bagged, Voted
from ensemblekit.estimators.classifier import BaseClassifier
from ensemblekit.estimators.common import Facts, ForClasses, as_recipe_field, parameters, positional, row_samplers
from ensemblekit.estimators.regressor import BaseRegressor
from ensemblekit.estimators.trees import TreeControls
from ensemblekit.orchestration import Parallel
from ensemblekit.samplers import Balance


@parameters
class Forest(TreeControls, Bagged):
    """Parameters of all forests.

    Attributes:
        n_estimators: The number of trees.
        criterion: A split criterion or its name.
        combine_features: Split on random combinations of this many columns: Breiman's Forest-RC.
        standardize: Scale those columns to variance 1 first. Turn it off if they share one unit.
    """

    splitter: ClassVar[str] = "best"
    n_estimators: int = positional(100)
    criterion: Any = "squared_error"
    combine_features: int | None = None
    standardize: bool = True

    def build_recipe(self, facts: Facts) -> Parallel:
        criterion = registry.resolve("criterion", registry.built_in_first("criterion", self.criterion))
        integer(1).check("n_estimators", self.n_estimators)
        return Parallel(
            learner=self._cart(
                criterion=criterion,
                splitter=self.splitter,
                combine_features=self.combine_features,
                standardize=self.standardize,
            ),
            sampler=as_recipe_field(
                [*row_samplers(self.max_samples, self.bootstrap, facts.has_groups), *self._balancing()]
            ),
            combiner=self._combiner(),
            n_estimators=self.n_estimators,
        )

    def _balancing(self) -> list[Balance]:
        return []


@parameters
class RandomForestClassifier(Voted, Forest, ForClasses, BaseClassifier):
    """Bagged, unpruned trees whose nodes each try a few random columns.

    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> RandomForestClassifier(oob_score=True, random_state=0).fit(X, y).oob_score_ > 0.9
    True
    """

    criterion: Any = "gini"
    max_features: Any = "sqrt"

    def _balancing(self) -> list[Balance]:
        return [Balance()] if isinstance(self.class_weight, str) and self.class_weight == "balanced_subsample" else []

    def _class_weight(self) -> Any:
        return None if self._balancing() else self.class_weight


@parameters
class RandomForestRegressor(Forest, BaseRegressor):
    """Bagged, unpruned regression trees.

    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> RandomForestRegressor(random_state=0).fit(X, y).predict_interval(X[:3], coverage=0.9).shape
    (3, 2)
    """


@parameters
class ExtraTreesClassifier(RandomForestClassifier):
    """Unpruned trees on all the rows, whose nodes try one random cut in each of a few random columns.

    >>> ExtraTreesClassifier(random_state=0).fit([[1], [2], [8], [9]], [0, 0, 1, 1]).predict([[8]])
    array([1])
    """

    splitter: ClassVar[str] = "random"
    bootstrap: bool = False


@parameters
class ExtraTreesRegressor(RandomForestRegressor):
    """Unpruned regression trees on all the rows, whose nodes try one random cut in each column.

    >>> ExtraTreesRegressor(random_state=0).fit([[1], [2], [8], [9]], [1.0, 2.0, 8.0, 9.0]).predict([[8]])
    array([8.])
    """

    splitter: ClassVar[str] = "random"
    bootstrap: bool = False
