"""Judging a parallel ensemble on the rows that its members left out."""

from typing import Any

import numpy as np

from ensemblekit.contracts import Array, DataError, Floats, Member, RecipeError
from ensemblekit.estimators.inputs import Given
from ensemblekit.estimators.warm_start import fingerprint
from ensemblekit.orchestration import Parallel
from ensemblekit.orchestration.run import Outcome, Rowset

ELSEWHERE = "Otherwise use sklearn.inspection.permutation_importance on new rows."


def held_out_rows(model: Any, data: Rowset) -> list[tuple[Member, Array]]:
    """Members, each with a boolean for every row; but not those that were fitted to other rows.

    A model keeps nothing of its rows, so this draws the bags again.
    """
    recipe = model.recipe_
    digest, n_stale = model.rows_seen_
    n_rows = len(data.sample.target)
    if not (isinstance(recipe, Parallel) and recipe.sampler):
        raise RecipeError(f"Only forests and bagging that draw rows, as by bootstrap=True, leave any out. {ELSEWHERE}")
    if "learner" in model.ensemble_.history:
        raise RecipeError(f"The members of a blend give scores that mean little on their own. {ELSEWHERE}")
    if all(digest != fingerprint(data, recipe, [model.cv, had_no_validation]) for had_no_validation in (True, False)):
        raise DataError(f"Pass the X, y, sample_weight and groups that fit got, in the same order. {ELSEWHERE}")
    once, again = (next(recipe.samples(rows, 1)).held_out for rows in (data, data.take(np.arange(n_rows))))
    if not np.array_equal(once, again):
        raise RecipeError(f"The sampler draws other rows each time. Give its cv an integer random_state. {ELSEWHERE}")
    masks = [np.bincount(sample.held_out, minlength=n_rows) > 0 for sample in recipe.samples(data, model.n_estimators_)]
    if not (pairs := [pair for pair in list(zip(model.members_, masks, strict=True))[n_stale:] if pair[1].any()]):
        raise DataError(f"No row was ever out of bag. Use smaller samples. {ELSEWHERE}")
    return pairs


def out_of_bag(outcome: Outcome, given: Given) -> tuple[Floats, Any]:
    """Out-of-bag predictions for all the user's rows, and which of the training rows have one."""
    assert outcome.predictions is not None
    is_seen = ~np.isnan(outcome.predictions[:, 0])
    if not is_seen.any():
        raise DataError("No row was ever out of bag, so there is no oob_score. Use more members or smaller samples.")
    predictions = np.full((given.source.n_rows, outcome.predictions.shape[1]), np.nan)
    predictions[slice(None) if given.rows is None else given.rows] = outcome.predictions
    return predictions, is_seen


def weighted_metric(metric: Any, y: Array, predicted: Array, weight: Floats) -> float:
    return float(metric(y, predicted) if np.all(weight == 1) else metric(y, predicted, sample_weight=weight))
