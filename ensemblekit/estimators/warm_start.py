"""What adding members to a fitted model requires, and which of its members may judge the new rows."""

import zlib
from typing import Any

import numpy as np
from scipy.sparse import issparse

from ensemblekit.contracts import DataError, RecipeError
from ensemblekit.contracts.warning import warn
from ensemblekit.orchestration import Parallel
from ensemblekit.orchestration.run import Rowset

SAMPLED_ROWS = 200


def check_warm_start(model: Any, recipe: Any, attributes: dict[str, Any]) -> None:
    old, size = model.recipe_, recipe.n_estimators
    if size is not None and size < model.n_estimators_:
        raise RecipeError(
            f"warm_start can only add members, but n_estimators={size} and the model has {model.n_estimators_}."
        )
    if type(recipe) is not type(old) or repr(getattr(recipe, "loss", None)) != repr(getattr(old, "loss", None)):
        raise RecipeError("warm_start needs the same kind of recipe and the same loss as before.")
    for name, value in attributes.items():
        if name != "class_weight_" and not np.array_equal(value, getattr(model, name)):
            raise DataError(
                f"warm_start needs the same target as before, but {name} was {getattr(model, name)} and is now {value}."
            )
    if size == model.n_estimators_ or (
        size is None and isinstance(recipe.learner, tuple) and len(recipe.learner) <= model.n_estimators_
    ):
        warn("warm_start keeps the fitted members, and n_estimators asks for no more: none is trained.")


def fingerprint(data: Rowset, recipe: Any, splitting: Any) -> int:
    """Changes when the rows, or the way of holding some out, do. An earlier member's held-out rows are then unknown."""
    sample, context = data
    is_grouped = "groups" in context.side and isinstance(recipe, Parallel)
    some = sample.features.values[:: -(-len(sample.target) // SAMPLED_ROWS)]
    rule = repr(
        [
            recipe.sampler,
            getattr(getattr(recipe, "early_stopping", None), "validation_fraction", recipe.stops_early),
            splitting,
        ]
    )
    digest = zlib.crc32(rule.encode())
    groups = context.groups.ids if is_grouped else np.empty(0)
    for array in (sample.target, sample.weight, some.data if issparse(some) else some, groups):
        digest = zlib.crc32(np.ascontiguousarray(array).data, digest)
    return digest
