"""Reading a `cv` parameter."""

from typing import Any

from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, check_cv

from ensemblekit.contracts.arrays import Ints
from ensemblekit.contracts.context import Context
from ensemblekit.contracts.sample import Sample
from ensemblekit.contracts.validators import is_number


def folds(cv: Any, sample: Sample, context: Context) -> list[tuple[Ints, Ints]]:
    """Pairs of training and held-out rows, for any scikit-learn splitter, list of splits, or number of folds.

    A number, or None for 5, keeps `groups` together if there are any, and otherwise keeps the classes' shares.
    """
    groups = context.side.get("groups")
    if cv is None or is_number(cv):
        kind = GroupKFold if groups is not None else StratifiedKFold if sample.n_classes else KFold
        cv = kind(5 if cv is None else cv)
    splitter = check_cv(cv)
    takes_groups = (groups is not None and "Group" in type(splitter).__name__) or not type(
        splitter
    ).__module__.startswith("sklearn")
    return list(splitter.split(sample.features.values, sample.target, groups if takes_groups else None))
