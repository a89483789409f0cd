"""scikit-learn's splitters, by name and parameters."""

import inspect
from collections.abc import Mapping
from typing import Any

from sklearn import model_selection

from ensemblekit.contracts import RecipeError

SPLITTERS: dict[str, Any] = {
    splitter.__name__: splitter
    for splitter in (
        model_selection.GroupKFold,
        model_selection.GroupShuffleSplit,
        model_selection.KFold,
        model_selection.LeaveOneGroupOut,
        model_selection.LeaveOneOut,
        model_selection.LeavePGroupsOut,
        model_selection.LeavePOut,
        model_selection.PredefinedSplit,
        model_selection.RepeatedKFold,
        model_selection.RepeatedStratifiedKFold,
        model_selection.ShuffleSplit,
        model_selection.StratifiedGroupKFold,
        model_selection.StratifiedKFold,
        model_selection.StratifiedShuffleSplit,
        model_selection.TimeSeriesSplit,
    )
}


def is_splitter(value: Any) -> bool:
    return SPLITTERS.get(type(value).__name__) is type(value)


def splitter_parameters(splitter: Any) -> dict[str, Any]:
    attributes = vars(splitter) | getattr(splitter, "cvargs", {})  # repeated splitters keep n_splits apart
    return {name: attributes[name] for name in inspect.signature(type(splitter)).parameters}


def build_splitter(name: Any, parameters: Mapping[str, Any]) -> Any:
    if not isinstance(name, str) or name not in SPLITTERS:
        raise RecipeError(f"There is no splitter named {name!r}. The choices are: {', '.join(SPLITTERS)}.")
    try:
        return SPLITTERS[name](**parameters)
    except (TypeError, ValueError) as error:
        raise RecipeError(f"{name} can't be made from these parameters: {error}") from error
