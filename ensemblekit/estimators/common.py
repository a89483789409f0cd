"""What presets build their recipes from: shared parameters, and facts about the data.

Estimators are dataclasses, which gives scikit-learn the explicit `__init__` that it reads without repeating it.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, dataclass_transform

import numpy as np

from ensemblekit.contracts import RecipeError, Sampler, Task
from ensemblekit.samplers import Bootstrap, ByGroup, Subsample


class Facts(NamedTuple):
    """What a preset may take into account when it builds its recipe."""

    task: Task
    n_rows: int
    mean_weight: float = 1.0
    has_groups: bool = False
    has_validation: bool = False
    n_columns: int = 1


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def parameters[Kind: type](cls: Kind) -> Kind:
    return dataclass(kw_only=True, repr=False, eq=False)(cls)  # type: ignore[return-value]


def positional(default: Any) -> Any:
    return field(default=default, kw_only=False)


@parameters
class Common:
    """Parameters of every estimator.

    Attributes:
        categorical_features: Columns to treat as unordered categories beside those of a text or categorical type:
            names, positions, or a boolean mask.
        on_unknown: `"error"` refuses a large batch in which most of a column's levels are new; `"missing"` treats
            them as missing, as a few new levels always are.
        warm_start: Add members to the fitted model when `fit` is called again.
        callbacks: Functions that get a `Progress` after each member, and return True to stop.
        n_jobs: Threads. None is every core that the process may use. The model doesn't depend on it.
        random_state: The seed of every random draw.
        verbose: Show a progress bar.
    """

    categorical_features: Any = None
    on_unknown: str = "error"
    warm_start: bool = False
    callbacks: Any = None
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0


@parameters
class ForClasses:
    """Parameters of the classifiers that grow their own trees.

    Attributes:
        class_weight: `"balanced"`, or a dict from labels to weights. It multiplies the sample weights.
            Forests also take `"balanced_subsample"`, which balances each bag.
    """

    class_weight: Any = None


def choice(name: str, value: Any, options: dict[Any, Any]) -> Any:
    """The option that a preset's parameter names."""
    value = bool(value) if isinstance(value, np.bool_) else value
    if not isinstance(value, str | bool) or value not in options:
        raise RecipeError(f"{name} must be {' or '.join(map(repr, options))}, not {value!r}.")
    return options[value]


def unless_auto(value: Any, automatic: Any) -> Any:
    return automatic if isinstance(value, str) and value == "auto" else value


def row_samplers(size: Any, replace: Any, has_groups: bool) -> list[Sampler]:
    """Draw groups where there are any, or rows that are out of bag would have relatives in it."""
    replace = choice("bootstrap", bool(replace) if replace in (0, 1) else replace, {True: True, False: False})
    size = 1.0 if size is None else size
    if not replace and is_everything(size):
        return []
    return [ByGroup(size, replace=replace) if has_groups else Bootstrap(size) if replace else Subsample(size)]


def as_recipe_field(samplers: list[Sampler]) -> Any:
    return samplers if len(samplers) > 1 else samplers[0] if samplers else None


def is_everything(size: Any) -> bool:
    """The share 1.0, as opposed to the count 1."""
    return isinstance(size, float) and size == 1
