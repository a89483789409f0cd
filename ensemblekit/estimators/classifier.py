"""The classifiers' side of an estimator: labels in, probabilities out."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import sklearn
from sklearn.base import ClassifierMixin

from ensemblekit.cluster.predicting import partition_wise
from ensemblekit.contracts import Array, DataError, Floats, Ints, RecipeError, Task
from ensemblekit.contracts.validators import is_number
from ensemblekit.data.targets import LabelTally, check_classes, class_numbers, class_totals, read_labels
from ensemblekit.estimators.base import BaseEnsemble, ScoresLocalRows
from ensemblekit.estimators.inputs import Given
from ensemblekit.estimators.out_of_bag import out_of_bag, weighted_metric
from ensemblekit.estimators.reading import Target, TargetKind
from ensemblekit.orchestration import Recipe
from ensemblekit.orchestration.run import Outcome, Rowset


class BaseClassifier(ScoresLocalRows, ClassifierMixin, BaseEnsemble):
    """What every classifier offers.

    Attributes:
        classes_: The labels, sorted, as they were given.
        oob_score_: With `oob_score`, the accuracy or the given metric on the out-of-bag predictions.
        oob_decision_function_: With `oob_score`, those probabilities; NaN for a row that was never out of bag.
    """

    classes_: Array
    class_weight: Any = None  # for the classifiers that don't take it

    @partition_wise
    def predict(self, X: Any) -> Array:
        """The most probable label for each row."""
        return self._labels(self.predict_proba(X))

    @partition_wise
    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes), in the order of `classes_`."""
        return self._scores(X, linked=True)

    @partition_wise
    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    @partition_wise
    def decision_function(self, X: Any) -> Floats:
        """The scores before the link: (rows, classes), or for two classes one that is positive for the second."""
        return _decisions(self._scores(X))

    def staged_predict(self, X: Any) -> Iterator[Array]:
        """`predict` after each member."""
        return map(self._labels, self.staged_predict_proba(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each member."""
        return map(self._fitted().ensemble_.link, self._staged_scores(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each member."""
        return map(_decisions, self._staged_scores(X))

    @property
    def n_classes_(self) -> int:
        """The number of classes."""
        return len(self._fitted().classes_)

    def _labels(self, probabilities: Floats) -> Array:
        labels: Array = self.classes_.take(probabilities.argmax(axis=1))
        return labels

    def _read_target(self, given: Given, kind: TargetKind | None) -> Target:
        labels, codes = read_labels(given.y, "y" + given.suffix, given.source.n_rows, given.rows)
        if kind:
            codes = class_numbers(labels.tolist(), kind.attributes["classes_"], "y" + given.suffix)[codes]
        kind = kind or self._target_kind([self._tally(labels, codes, given)])
        # Validation rows are weighted like the training rows, so that both measure one loss.
        if (factors := kind.attributes.get("class_weight_")) is not None:
            weight = np.ones(given.source.n_rows) if given.weight is None else given.weight.copy()
            weight[slice(None) if given.rows is None else given.rows] *= factors[codes]
            codes, given = codes[factors[codes] > 0], given._replace(weight=weight)
        return Target(codes.astype(np.int32), given, *kind)

    def _tally_target(self, given: Given) -> LabelTally:
        return self._tally(*read_labels(given.y, "y", given.source.n_rows, given.rows), given)

    def _tally(self, labels: Array, codes: Ints, given: Given) -> LabelTally:
        is_wanted = isinstance(self._class_weight(), str)
        return LabelTally(labels, len(codes), class_totals(codes, given.kept(given.weight)) if is_wanted else None)

    def _target_kind(self, tallies: list[LabelTally]) -> TargetKind:
        classes, n_rows, totals = LabelTally.joined(tallies)
        check_classes(classes, n_rows)
        factors = {} if self._class_weight() is None else {"class_weight_": self._class_factors(classes, totals)}
        return TargetKind(Task(len(classes)), {"classes_": classes, **factors})

    def _class_weight(self) -> Any:
        return self.class_weight

    def _class_factors(self, classes: Array, totals: Floats | None) -> Floats:
        if totals is not None and self.class_weight == "balanced":
            balanced: Floats = totals[:, 0].mean() / totals[:, 0]
            return balanced
        if not isinstance(self.class_weight, Mapping) or not all(
            is_number(w) and w >= 0 for w in self.class_weight.values()
        ):
            raise RecipeError(
                "class_weight must be 'balanced' or a dict from labels to weights of at least 0, not "
                f"{self.class_weight!r}."
            )
        labels = classes.tolist()
        unknown = [label for label in self.class_weight if label not in labels]
        if unknown and any(label not in self.class_weight for label in labels):  # else a fold merely lacks a class
            raise DataError(f"class_weight names {unknown}, but the classes are {labels}.")
        factors = np.array([self.class_weight.get(label, 1.0) for label in labels], float)
        if not factors.any():
            raise DataError("class_weight is zero for every class.")
        return factors

    def _judge(self, recipe: Recipe, outcome: Outcome, validation: Rowset | None, target: Target) -> dict[str, Any]:
        if not self.oob_score:
            return {}
        assert outcome.judged is not None and outcome.predictions is not None
        predictions, is_seen = out_of_bag(outcome, target.given)
        classes = target.attributes["classes_"]
        metric = self.oob_score if callable(self.oob_score) else sklearn.metrics.accuracy_score
        y = classes[target.values[is_seen]]
        predicted = classes[outcome.predictions[is_seen].argmax(axis=1)]
        weight = outcome.judged.row_weight[is_seen]
        if "class_weight_" in target.attributes:  # they steer the fit, and are no part of the score
            weight = weight / target.attributes["class_weight_"][target.values[is_seen]]
        score = weighted_metric(metric, y, predicted, weight)
        return {"oob_decision_function_": predictions, "oob_score_": score}


def _decisions(scores: Floats) -> Floats:
    return scores if scores.shape[1] > 2 else scores[:, 0] if scores.shape[1] == 1 else scores[:, 1] - scores[:, 0]
