"""scikit-learn's splitters, by name and parameters."""

import inspect
from collections.abc import Mapping
from typing import Any

import sklearn

from ensemblekit.contracts import RecipeError

SPLITTERS = (
    "GroupKFold",
    "GroupShuffleSplit",
    "KFold",
    "LeaveOneGroupOut",
    "LeaveOneOut",
    "LeavePGroupsOut",
    "LeavePOut",
    "PredefinedSplit",
    "RepeatedKFold",
    "RepeatedStratifiedKFold",
    "ShuffleSplit",
    "StratifiedGroupKFold",
    "StratifiedKFold",
    "StratifiedShuffleSplit",
    "TimeSeriesSplit",
)


def is_splitter(value: Any) -> bool:
    name = type(value).__name__
    return name in SPLITTERS and getattr(sklearn.model_selection, name) is type(value)


def splitter_parameters(splitter: Any) -> dict[str, Any]:
    attributes = vars(splitter) | getattr(splitter, "cvargs", {})  # repeated splitters keep n_splits apart
    return {name: attributes[name] for name in inspect.signature(type(splitter)).parameters}


def build_splitter(name: Any, parameters: Mapping[str, Any]) -> Any:
    if not isinstance(name, str) or name not in SPLITTERS:
        raise RecipeError(f"There is no splitter named {name!r}. The choices are: {', '.join(SPLITTERS)}.")
    try:
        return getattr(sklearn.model_selection, name)(**parameters)
    except (TypeError, ValueError) as error:
        raise RecipeError(f"{name} can't be made from these parameters: {error}") from error
