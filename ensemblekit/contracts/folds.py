"""Reading a `cv` parameter."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ensemblekit.contracts.arrays import Ints
from ensemblekit.contracts.context import Context
from ensemblekit.contracts.errors import DataError, RecipeError
from ensemblekit.contracts.sample import Sample
from ensemblekit.contracts.validators import is_number

Splits = list[tuple[Ints, Ints]]


def folds(cv: Any, sample: Sample, context: Context) -> Splits:
    """Pairs of training and held-out rows, for any scikit-learn splitter, list of splits, or number of folds.

    A number, or None for 5, keeps `groups` together if there are any, and otherwise keeps the classes' shares.
    """
    from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, check_cv  # slow to import

    groups = context.side.get("groups")
    if cv is None or is_number(cv):
        kind = GroupKFold if groups is not None else StratifiedKFold if sample.n_classes else KFold
        cv = kind(5 if cv is None else cv)
    if isinstance(cv, str):
        raise RecipeError(f"cv must be a number of folds, a splitter or a list of splits, not {cv!r}.")
    if lists_rows(cv):
        splits = _renumbered(check_cv(cv).split(), sample.features.row_numbers)
    else:
        ignores_groups = type(cv).__module__.startswith("sklearn") and "Group" not in type(cv).__name__
        try:
            splits = list(check_cv(cv).split(sample.features.values, sample.target, None if ignores_groups else groups))
        except ValueError as error:
            raise DataError(f"The rows can't be divided by cv={cv!r}. Set another cv. {error}") from error
    if not (splits := [(train, test) for train, test in splits if len(train) and len(test)]):
        raise DataError("cv gave no split with both training rows and held-out rows.")
    return splits


def lists_rows(cv: Any) -> bool:
    """Whether `cv` names rows by the user's numbers, instead of dividing whatever rows it is given."""
    from sklearn.model_selection import PredefinedSplit

    return isinstance(cv, PredefinedSplit) or (isinstance(cv, Iterable) and not hasattr(cv, "split"))


def _renumbered(splits: Iterable[Any], row_numbers: Ints) -> Splits:
    """The rows at hand may be a bag, or lack those of weight 0."""

    def own(rows: Any) -> Ints:
        listed = np.asarray(rows)
        return np.flatnonzero(np.isin(row_numbers, np.flatnonzero(listed) if listed.dtype == bool else listed))

    return [(own(train), own(test)) for train, test in splits]
