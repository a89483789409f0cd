"""Finding again which rows each member of a parallel ensemble left out. A model keeps nothing of its rows."""

from typing import Any

import numpy as np

from ensemblekit.contracts import Array, DataError, Member, RecipeError
from ensemblekit.estimators.warm_start import fingerprint
from ensemblekit.orchestration import Parallel
from ensemblekit.orchestration.run import Rowset

ELSEWHERE = "Otherwise use sklearn.inspection.permutation_importance on new rows."


def held_out_rows(model: Any, data: Rowset) -> list[tuple[Member, Array]]:
    """Members, each with a boolean for every row. Those that were fitted to other rows are left out."""
    recipe, (digest, n_stale), n_rows = model.recipe_, model.rows_seen_, len(data.sample.target)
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
