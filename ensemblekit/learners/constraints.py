"""Reading monotone and interaction constraints, which may name columns."""

from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any

import numpy as np

from ensemblekit.contracts import Features, RecipeError
from ensemblekit.data.naming import position_of


def frozen_constraint(value: Any) -> Any:
    """A copy that later changes to the user's list or dict can't reach."""
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, str):
        return tuple(map(frozen_constraint, value))
    return value.item() if isinstance(value, np.generic) else value


def monotone_signs(given: Any, features: Features) -> tuple[int, ...] | None:
    """-1, 0 or 1 for each column, or None if nothing is constrained."""
    if given is None:
        return None
    if not isinstance(given, Mapping):
        if not isinstance(given, tuple) or len(given) != features.n_columns:
            raise RecipeError(
                f"monotonic_cst must be a dict, or have one entry for each of the {features.n_columns} columns."
            )
        numbered = list(enumerate(given))
    else:
        numbered = [(position_of(column, features, "monotonic_cst"), sign) for column, sign in given.items()]
    signs = np.zeros(features.n_columns, np.int64)
    for column, sign in numbered:
        name = features.names[column] if features.names else column
        if sign not in (-1, 0, 1):
            raise RecipeError(f"monotonic_cst must be -1, 0 or 1, not {sign!r} for column {name!r}.")
        if sign and features.n_levels[column]:
            raise RecipeError(f"Column {name!r} has no order to be monotone in. Make it an ordered categorical.")
        signs[column] = sign
    return tuple(signs.tolist()) if signs.any() else None


def interaction_sets(given: Any, features: Features) -> tuple[tuple[int, ...], ...] | None:
    """The sets of columns that may share a branch. Columns that are in no set form one more."""
    everything = range(features.n_columns)
    if given is None:
        return None
    if given in ("no_interactions", "pairwise"):
        return tuple(combinations(everything, min(2 if given == "pairwise" else 1, features.n_columns)))
    if not isinstance(given, tuple) or not all(isinstance(columns, tuple) for columns in given):
        raise RecipeError(
            f"interaction_cst must be 'pairwise', 'no_interactions' or a list of lists of columns, not {given!r}."
        )
    sets = [tuple(position_of(column, features, "interaction_cst") for column in columns) for columns in given]
    return (*sets, tuple(set(everything).difference(*sets)))
