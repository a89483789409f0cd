"""The presets that need no tuning."""

from typing import Any

import numpy as np

from ensemblekit.combiners import Blend
from ensemblekit.contracts import Floats
from ensemblekit.estimators.auto_learners import MANY_ROWS, choose_learners
from ensemblekit.estimators.base import BaseEnsemble
from ensemblekit.estimators.classifier import BaseClassifier
from ensemblekit.estimators.common import Facts, ForClasses, parameters
from ensemblekit.estimators.inputs import Given
from ensemblekit.estimators.reading import Target, TargetKind
from ensemblekit.estimators.strays import ResistsStrays
from ensemblekit.orchestration import Parallel, Recipe
from ensemblekit.orchestration.run import Outcome, Rowset
from ensemblekit.samplers import Folds

FEWEST_RULING_ROWS = 10


@parameters
class Auto(BaseEnsemble):
    """Parameters of both automatic presets.

    Attributes:
        cv: The folds: a number or any splitter, such as `TimeSeriesSplit`. A number deals the rows out at random,
            and keeps `groups` together. None is 5, or 3 from 50,000 rows.
        time_budget: Seconds after which training ends with the members that it has. The model then depends on the
            machine's speed. None sets no limit.
        oob_score: Score the out-of-fold predictions: True for accuracy or R², or a metric of `(y, predicted)`.
            The members stop on those folds and are weighed on them, so the score is slightly optimistic.
    """

    cv: Any = None
    time_budget: float | None = None
    oob_score: Any = True

    def build_recipe(self, facts: Facts) -> Parallel:
        return Parallel(
            learner=choose_learners(facts),
            sampler=Folds(3 if self.cv is None and facts.n_rows >= MANY_ROWS else None, shuffle=True),
            combiner=Blend(),
            time_budget=self.time_budget,
        )

    @property
    def learner_weights_(self) -> Floats:
        """For each of `recipe_.learner`, the sum of its members' weights."""
        learners = self.history_["learner"].astype(np.intp)
        return np.bincount(learners, self.estimator_weights_, len(self.recipe_.learner)).astype(float)  # type: ignore[attr-defined]

    def _read_target(self, given: Given, kind: TargetKind | None) -> Target:
        target = super()._read_target(given, kind)
        if kind or (weight := target.given.weight) is None:
            return target
        return target._replace(given=target.given._replace(weight=np.minimum(weight, _heaviest_allowed(weight))))

    def _judge(self, recipe: Recipe, outcome: Outcome, validation: Rowset | None, target: Target) -> dict[str, Any]:
        if outcome.predictions is not None and np.isnan(outcome.predictions).all():  # no row could be spared
            return {"oob_score_": np.nan} | ({} if target.task.n_classes else {"calibration_": None})
        return super()._judge(recipe, outcome, validation, target)


@parameters
class AutoClassifier(Auto, ForClasses, BaseClassifier):
    """Boosters, a forest and a smooth function, fitted in folds and weighed on their out-of-fold log loss.

    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> AutoClassifier(random_state=0).fit(X, y).oob_score_ > 0.95
    True
    """


@parameters
class AutoRegressor(Auto, ResistsStrays):
    """Boosters and a smooth function, fitted in folds and weighed on their out-of-fold squared error.

    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> AutoRegressor(random_state=0).fit(X, y).oob_score_ > 0.45
    True
    """


def _heaviest_allowed(weight: Floats) -> float:
    """The cap at which no row has over a tenth of the weight, and so decides alone when to stop and what to blend.

    Under 100 rows, a row may have ten times the mean.
    """
    ascending = np.sort(weight[weight > 0])
    ruling = min(FEWEST_RULING_ROWS, len(ascending) / FEWEST_RULING_ROWS)
    n_capped = np.arange(np.ceil(ruling), dtype=np.intp)
    return float(np.min(np.cumsum(ascending)[-1 - n_capped] / (ruling - n_capped)))
