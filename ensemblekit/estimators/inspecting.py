"""Looking inside a fitted estimator."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import Bunch, estimator_html_repr

from ensemblekit.contracts import Floats, Ints, RecipeError, Workers, integer
from ensemblekit.contracts.validators import is_number
from ensemblekit.estimators.inputs import Given
from ensemblekit.estimators.options import thread_count
from ensemblekit.estimators.out_of_bag import held_out_rows
from ensemblekit.estimators.reading import ReadingEnsemble
from ensemblekit.inspection import listing
from ensemblekit.inspection.importances import gain_importances
from ensemblekit.inspection.nodes import Nodes
from ensemblekit.inspection.notebook import recipe_html
from ensemblekit.inspection.permutation import error_increases
from ensemblekit.inspection.sums import WeightedTree, refusing, trees_of


class InspectedEnsemble(ReadingEnsemble):
    """What can be asked of a model that is made of trees. They are numbered from 0, nested ones included."""

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the gain of all splits.

        It is measured on the training rows, so it flatters columns with many distinct values.

        >>> from ensemblekit import AdaBoostClassifier
        >>> AdaBoostClassifier().fit([[5, 1], [5, 2], [5, 8], [5, 9]], [0, 0, 1, 1]).feature_importances_
        array([0., 1.])
        """
        ensemble = self._fitted().ensemble_
        advice = "Use sklearn.inspection.permutation_importance."
        with refusing("This model has no feature_importances_", advice, AttributeError):
            formula = ensemble.formula()
        fits_residuals = ensemble.is_sum and getattr(self.recipe_, "output", None) == "value"
        return gain_importances(formula, self.n_features_in_, not fits_residuals)

    def oob_permutation_importance(self, X: Any, y: Any, sample_weight: Any = None, **side: Any) -> Bunch:
        """How much a member's error on the rows that it left out rises when a column is shuffled.

        The error is the share of wrong labels, or the mean squared error. The model keeps no rows, so pass what `fit`
        got, `groups` included.

        Returns:
            `importances`, as (columns, members); and over the members, `importances_mean` and `importances_std`.

        >>> from ensemblekit import RandomForestClassifier
        >>> X, y = [[5, x] for x in range(100)], [0] * 50 + [1] * 50
        >>> forest = RandomForestClassifier(random_state=0).fit(X, y)
        >>> forest.oob_permutation_importance(X, y).importances_mean > 0.3
        array([False,  True])
        """
        data = self._fitted()._as_in_training(Given.read(X, y, sample_weight, side))
        judges, sample = held_out_rows(self, data), data.sample
        if hasattr(self, "class_weight_"):  # they steer the fit, and are no part of the error
            sample = sample.scaled(1 / self.class_weight_[sample.target])
        with Workers(thread_count(self.n_jobs)) as workers:
            rises = error_increases(judges, sample, np.random.default_rng(self.ensemble_.seed), workers)
        return Bunch(importances_mean=rises.mean(axis=1), importances_std=rises.std(axis=1), importances=rises)

    def explain(self, X: Any) -> Any:
        """Exact SHAP values, as a `shap.Explanation`. It needs the extra `shap`.

        A row's `values` and its `base_values` add up to its score before the link: `decision_function` for a
        classifier, and `predict`, or its logarithm under a log link, for a regressor. `values` is (rows, columns), or
        (rows, columns, scores) for more than two classes or several outputs.

        >>> from ensemblekit import GradientBoostingRegressor
        >>> model = GradientBoostingRegressor(min_samples_leaf=1).fit([[5, 1], [5, 2], [5, 8], [5, 9]], [1, 1, 5, 5])
        >>> explanation = model.explain([[5, 7]])
        >>> explanation.base_values.round(2), explanation.values.round(2)
        (array([3.]), array([[0., 2.]]))
        """
        from ensemblekit.inspection.explanation import explain

        features, names = self._features(X), self._score_names()
        outputs = names[1:] if hasattr(self, "classes_") and len(names) == 2 else names
        return explain(self.ensemble_, self.schema_, features, outputs, thread_count(self.n_jobs))

    def apply(self, X: Any) -> Ints:
        """(rows, trees): the leaf that each row reaches, numbered as `node` is in `trees_to_dataframe`.

        >>> from ensemblekit import AdaBoostClassifier
        >>> AdaBoostClassifier().fit([[1], [2], [8], [9]], [0, 0, 1, 1]).apply([[0], [7]]).tolist()
        [[1], [2]]
        """
        features, trees = self._features(X), self._trees(None)
        leaves = np.empty((len(features), len(trees)), np.int32, order="F")

        def fill(number: int) -> None:
            leaves[:, number] = Nodes(trees[number].tree).leaves(features)

        with Workers(thread_count(self.n_jobs) if len(features) > 1000 else 1) as workers:
            workers.map(fill, range(len(trees)))
        return leaves

    def trees_to_text(self, trees: Any = 0, max_depth: int | None = None) -> str:
        """Trees as indented rules, with each leaf's output and each node's share of the training weight.

        Args:
            trees: A tree's number, several, or None for all.
            max_depth: The deepest nodes to show.

        >>> from ensemblekit import AdaBoostClassifier
        >>> model = AdaBoostClassifier().fit({"sky": ["grey", "grey", "grey", "blue"]}, ["wet", "wet", "wet", "dry"])
        >>> print(model.trees_to_text())
        tree 0, weight 5, for 'wet'
        all rows  (100%)
          sky = 'blue': -1  (25%)
          sky = 'grey' or missing: 1  (75%)
        """
        integer(0, None).check("max_depth", max_depth)
        return "\n\n".join(
            listing.as_text(number, tree, self.schema_, self._score_names(), max_depth)
            for number, tree in self._trees(trees).items()
        )

    def trees_to_dataframe(self, trees: Any = None, backend: str | None = None) -> Any:
        """A row for each node, with its split, gain, share of the training weight and value.

        Args:
            trees: A tree's number, several, or None for all.
            backend: `"pandas"`, `"polars"` or `"pyarrow"`. None is the training data's library, or else pandas.

        >>> from ensemblekit import AdaBoostClassifier
        >>> model = AdaBoostClassifier().fit({"age": [1, 2, 8, 9]}, [0, 0, 1, 1])
        >>> model.trees_to_dataframe()[["node", "left", "right", "threshold", "share", "value"]]
           node  left  right  threshold  share  value
        0     0     1      2        5.0    1.0    0.0
        1     1    -1     -1        NaN    0.5   -1.0
        2     2    -1     -1        NaN    0.5    1.0
        """
        chosen = self._trees(trees)
        return listing.as_dataframe(
            chosen, self.schema_, self._score_names(), backend or self.schema_.backend or "pandas"
        )

    def _html_repr(self) -> str:
        """scikit-learn's diagram, and below it the recipe. A preset builds its recipe when it is fitted."""
        diagram: str = estimator_html_repr(self)
        if self.__sklearn_is_fitted__():
            return diagram + recipe_html(self.recipe_, f"Recipe, with {self.n_estimators_:,} members fitted")
        return diagram + recipe_html(self.recipe, "Recipe") if hasattr(self, "recipe") else diagram

    def _trees(self, numbers: Any) -> dict[int, WeightedTree]:
        with refusing("This model's trees can't be listed"):
            trees = list(trees_of(self._fitted().ensemble_.formula()))
        listed = range(len(trees)) if numbers is None else list(numbers) if np.iterable(numbers) else [numbers]
        if not all(is_number(number, Integral) and -len(trees) <= number < len(trees) for number in listed):
            raise RecipeError(f"The model has {len(trees)} trees, numbered from 0, so it can't show {numbers!r}.")
        return {int(number) % len(trees): trees[number] for number in listed}

    def _score_names(self) -> list[str]:
        """For each score, its class or its number. A single score for two classes speaks for the second."""
        n_scores = len(self.ensemble_.start)
        if hasattr(self, "classes_"):
            return [str(label) for label in self.classes_[-n_scores:]]
        return [""] if n_scores == 1 else [str(number) for number in range(n_scores)]
