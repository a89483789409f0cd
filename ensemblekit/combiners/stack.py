from typing import Any

import numpy as np
import sklearn
from attrs import evolve, frozen

from ensemblekit import registry
from ensemblekit.contracts import (
    Combiner,
    Context,
    Features,
    Floats,
    Formula,
    Link,
    Member,
    RecipeError,
    Sample,
    Term,
    part_field,
)

IMPOSSIBLE = -1e300  # the score of a class that no held-out row had


@frozen(repr=False)
class Stack(Combiner):
    """Stacking: a learner, trained on the members' out-of-fold outputs, gives the prediction.

    Attributes:
        learner: Any learner, recipe or scikit-learn estimator. None is logistic or ridge regression.

    >>> Stack("stump")
    Stack(learner='stump')
    """

    learner: Any = part_field("learner", None)

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"fitted"})

    def combine(self, outputs: Floats, weights: Floats) -> Floats:
        raise RecipeError("A Stack combines only once it is fitted.")

    def fit(self, outputs: Floats, sample: Sample, context: Context) -> Combiner:
        skipped = int(sample.n_classes == 2)  # the first of two shares says nothing more
        features = _side_by_side(outputs, skipped, sample.features.weight)
        sample = evolve(sample, features=features, allowed_columns=None)
        if self.learner is None:
            return Stacked(_logistic(sample) if sample.n_classes else _ridge(sample), skipped)
        learner = registry.resolve("learner", self.learner)
        context = evolve(context, task=evolve(context.task, has_offset=False))
        learner.prepare(features, context)
        return Stacked(learner.fit(sample, context).detached(), skipped)


@frozen(eq=False, repr=False)
class Stacked(Combiner):
    """A trained stack."""

    member: Member
    skipped: int

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"fitted"})

    def combine(self, outputs: Floats, weights: Floats) -> Floats:
        return self.member.outputs(_side_by_side(outputs, self.skipped), outputs.shape[2])

    def formula(self, terms: tuple[Term, ...], n_outputs: int) -> Formula:
        if not isinstance(self.member, Linear):
            return Formula(np.zeros(n_outputs), terms, combined_by="a trained stack")
        by_member = self.member.coefficients.reshape(len(terms), -1)
        weights = by_member[:, 0] if n_outputs == 1 else np.abs(by_member).sum(axis=1)
        weighted = tuple(Term(term.formula, weight) for term, weight in zip(terms, weights, strict=True))
        return Formula(self.member.intercepts, weighted, combined_by=None if n_outputs == 1 else "a trained stack")


@frozen(eq=False)
class Linear(Member):
    """The default final model, as plain arrays so that it can be saved.

    Attributes:
        coefficients: (columns, outputs).
        intercepts: (outputs,).
        is_logistic: Whether the outputs are the softmax of the scores.
    """

    coefficients: Floats
    intercepts: Floats
    is_logistic: bool

    def predict(self, features: Features) -> Floats:
        scores = np.tile(self.intercepts, (len(features), 1))
        # A matrix product would round differently with each batch size and BLAS.
        for column, coefficients in zip(features.values.T, self.coefficients, strict=True):
            scores += column[:, None] * coefficients
        return Link("softmax")(scores) if self.is_logistic else scores


def _logistic(sample: Sample) -> Linear:
    X, y = sample.features.values[sample.rows], sample.target[sample.rows]
    present = np.unique(y)
    coefficients = np.zeros((X.shape[1], sample.n_classes))
    intercepts = np.full(sample.n_classes, IMPOSSIBLE)
    intercepts[present] = 0
    if len(present) > 1:
        weight = _weights(sample)
        tolerance = min(1e-4, 1 / weight.sum())  # within one row's pull, or a few heavy rows end the search alone
        model = sklearn.linear_model.LogisticRegression(tol=tolerance, max_iter=1000).fit(X, y, weight)
        scored = present[-len(model.coef_) :]  # of two classes, only the second has a score
        coefficients[:, scored], intercepts[scored] = model.coef_.T, model.intercept_
    return Linear(coefficients, intercepts, True)


def _ridge(sample: Sample) -> Linear:
    """Each column is scaled by the spread of the target that it estimates, so the penalty doesn't depend on units."""
    X = sample.features.values[sample.rows]
    y = sample.response[sample.rows]
    weight = _weights(sample)
    spreads = np.sqrt(np.average((y - np.average(y, axis=0, weights=weight)) ** 2, axis=0, weights=weight))
    scales = np.resize(np.where(spreads > 0, spreads, 1), X.shape[1])
    model = sklearn.linear_model.Ridge().fit(X / scales, y, weight)
    return Linear(np.atleast_2d(model.coef_).T / scales[:, None], np.atleast_1d(model.intercept_), False)


def _weights(sample: Sample) -> Floats:
    """Weights that average below 1 would make the penalty swamp the data."""
    return sample.bag_weight / min(1.0, float(sample.bag_weight.mean()))


def _side_by_side(outputs: Floats, skipped: int, weight: Floats | None = None) -> Features:
    return Features(np.hstack(list(outputs[:, :, skipped:])), weight=weight)
