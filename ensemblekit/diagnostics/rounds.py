"""What each member was given to fit. A model keeps no training rows, so this fits a copy and watches."""

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import evolve, frozen
from sklearn.base import clone

from ensemblekit import registry
from ensemblekit.contracts import Context, DataError, Floats, Ints, Sample, Sampler
from ensemblekit.data.lazy import is_dask
from ensemblekit.diagnostics.members import ours
from ensemblekit.orchestration import Recipe, Stagewise
from ensemblekit.orchestration.residuals import as_classes


@frozen(repr=False)
class Watcher(Sampler):
    """A last sampler that changes nothing, and reports what the learner is about to get."""

    report: Callable[[int, Sample], None]
    fits_labels: bool

    def sample(self, sample: Sample, context: Context) -> Sample:
        if not context.path:  # otherwise this is one of stacking's folds
            self.report(context.round, as_classes(sample) if self.fits_labels else sample)
        return sample


def watched_fit(estimator: Any, report: Callable[[int, Sample], None], X: Any, y: Any, **given: Any) -> Any:
    """A fitted copy. If the estimator is fitted, the copy takes its seed, so the same data give the same model."""
    if is_dask(X):
        raise DataError("This watches a fit in this process. Pass rows that are in memory, such as a sample of X.")
    model = clone(ours(estimator)).set_params(callbacks=None, verbose=0)
    if estimator.__sklearn_is_fitted__():
        model.set_params(random_state=estimator.ensemble_.seed)
    build_recipe = model.build_recipe

    def build_watched(facts: Any) -> Any:
        recipe: Any = registry.resolve("recipe", build_recipe(facts))
        if not isinstance(recipe, Recipe):
            return recipe  # `fit` says what is wrong with it
        samplers = recipe.get_params(deep=False)["sampler"] or ()
        watcher = Watcher(report, isinstance(recipe, Stagewise) and recipe.output == "label")
        return evolve(recipe, sampler=[*(samplers if isinstance(samplers, tuple) else [samplers]), watcher])  # type: ignore[misc]

    model.build_recipe = build_watched
    return model.fit(X, y, **given)


def row_weights(estimator: Any, X: Any, y: Any, sample_weight: Any = None, **fit_arguments: Any) -> Floats:
    """(rounds, rows): each row's share of the weight that each round's learner got, from fitting a copy.

    For AdaBoost this is its distribution over the rows; for Newton boosting, the curvature; for bagging, the draws.
    Rounds whose member was rejected, or dropped by early stopping, are included.

    >>> from ensemblekit import AdaBoostClassifier
    >>> X, y = [[x] for x in range(10)], [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    >>> row_weights(AdaBoostClassifier(n_estimators=2), X, y)[:, 4:8].round(3)
    array([[0.1  , 0.1  , 0.1  , 0.1  ],
           [0.071, 0.071, 0.167, 0.167]])
    """
    bags: dict[int, tuple[Ints, Floats]] = {}

    def note(round: int, sample: Sample) -> None:
        weight = sample.bag_weight
        bags[round] = sample.features.row_numbers[sample.rows].astype(np.int32), weight / (weight.sum() or 1.0)

    watched_fit(estimator, note, X, y, sample_weight=sample_weight, **fit_arguments)
    shares = np.zeros((len(bags), len(y)))
    for own, round in zip(shares, sorted(bags), strict=True):
        rows, weight = bags.pop(round)
        own[rows] = weight
    return shares
