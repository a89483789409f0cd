from typing import Any

import numpy as np
from attrs import evolve, frozen
from sklearn.linear_model import LogisticRegression, Ridge

from ensemblekit import registry
from ensemblekit.contracts import Combiner, Context, Features, Floats, Member, RecipeError, Sample, part_field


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
        centre, scale = 0.0, 1.0
        if self.learner is None and not sample.n_classes:  # so that the ridge penalty doesn't depend on the units
            centre = float(context.mean(outputs.mean(axis=(0, 2))))
            scale = float(np.sqrt(context.mean(((outputs - centre) ** 2).mean(axis=(0, 2))))) or 1.0
        default = LogisticRegression(max_iter=1000) if sample.n_classes else Ridge()
        learner = registry.resolve("learner", default if self.learner is None else self.learner)
        features = _side_by_side((outputs - centre) / scale, skipped, sample.features.weight)
        context = evolve(context, task=evolve(context.task, has_offset=False))
        learner.prepare(features, context)
        member = learner.fit(evolve(sample, features=features, allowed_columns=None), context)
        return Stacked(member.detached(), skipped, centre, scale)


@frozen(eq=False, repr=False)
class Stacked(Combiner):
    """A trained stack."""

    member: Member
    skipped: int
    centre: float
    scale: float

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"fitted"})

    def combine(self, outputs: Floats, weights: Floats) -> Floats:
        return self.member.outputs(_side_by_side((outputs - self.centre) / self.scale, self.skipped), outputs.shape[2])


def _side_by_side(outputs: Floats, skipped: int, weight: Floats | None = None) -> Features:
    return Features(np.hstack(list(outputs[:, :, skipped:])), weight=weight)
