"""From the arguments of `fit` to checked rows."""

import os
import sys
from difflib import get_close_matches
from functools import cache
from numbers import Integral
from typing import Any, NamedTuple

import joblib
import numpy as np
from attrs import evolve, field, frozen
from sklearn.utils import check_random_state

from ensemblekit.contracts import Array, Context, DataError, Features, Floats, Ints, RecipeError, Sample, one_of
from ensemblekit.contracts.context import SideData
from ensemblekit.contracts.validators import accepting, is_number
from ensemblekit.data.raw import distinct
from ensemblekit.data.sources import Source, read_table
from ensemblekit.data.targets import per_row, read_weights
from ensemblekit.kernels import read_only
from ensemblekit.orchestration.run import Rowset

FIT_ARGUMENTS = ["sample_weight", "groups", "X_val", "y_val", "sample_weight_val"]
SPELLINGS = {name.lower(): name for name in FIT_ARGUMENTS} | {
    "weights": "sample_weight",
    "x_valid": "X_val",
    "y_valid": "y_val",
}
#: What other libraries' `fit` takes, and what to do here. As side data they would be ignored.
ELSEWHERE = {
    "eval_set": "Pass X_val=... and y_val=... instead.",
    "class_weight": "Set it on the estimator, or pass sample_weight.",
    **dict.fromkeys(
        ["offset", "init_score", "base_margin", "baseline"], "Make it a column of X, and set offset= to its name."
    ),
    **dict.fromkeys(["categorical_feature", "cat_features"], "Set categorical_features on the estimator."),
}


class Given(NamedTuple):
    """Training or validation data as the user passed it, less the rows of weight 0."""

    source: Source
    y: Any
    weight: Floats | None  # for all rows
    side: dict[str, Array]
    suffix: str

    @classmethod
    def read(cls, X: Any, y: Any, weight: Any, side: dict[str, Any], suffix: str = "") -> "Given":
        source = read_table(X)
        arrays = {
            name: per_row(values, name + suffix, source.n_rows) for name, values in side.items() if values is not None
        }
        may_be_missing = "groups" in arrays and arrays["groups"].dtype.kind in "Of"
        if may_be_missing and (codes := distinct(arrays["groups"].tolist(), "groups").codes).min(initial=0) < 0:
            raise DataError(f"groups{suffix} is missing in row {np.argmin(codes)}. Give every row a group.")
        return cls(source, y, read_weights(weight, "sample_weight" + suffix, source.n_rows), arrays, suffix)

    @property
    def rows(self) -> Ints | None:
        """The rows with weight, or None if that is all of them."""
        return None if self.weight is None or self.weight.all() else np.flatnonzero(self.weight)

    def kept(self, values: Any) -> Any:
        rows = self.rows
        return values if rows is None or values is None else values[rows]

    def rowset(self, features: Features, target: Array, columns: Ints | None, context: Context) -> Rowset:
        weight = read_only(np.ones(len(features)) if self.weight is None else self.kept(self.weight))
        n_classes, side = (
            context.task.n_classes,
            SideData({name: read_only(self.kept(values)) for name, values in self.side.items()}),
        )
        sample = Sample(
            features=features,
            target=read_only(target),
            n_classes=n_classes,
            weight=weight[:, None],
            allowed_columns=columns,
        )
        return Rowset(sample, evolve(context, weight=weight, side=side))


class Arguments(NamedTuple):
    """What `fit` was passed for the training rows, or for the validation rows."""

    X: Any
    y: Any
    weight: Any
    side: dict[str, Any]
    suffix: str = ""

    @property
    def values(self) -> list[Any]:
        return [value for value in (self.X, self.y, self.weight, *self.side.values()) if value is not None]

    def read(self) -> Given:
        return Given.read(*self)


def split_side(side: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Side data for the training rows, and that with the suffix `_val` for the validation rows."""
    for name in side:
        if name in ELSEWHERE:
            raise DataError(f"fit has no argument {name!r}. {ELSEWHERE[name]}")
        if side[name] is not None and np.isscalar(side[name]):
            raise DataError(
                f"fit has no argument {name!r}. Parameters go to the constructor, and side data has a value per row."
            )
        near = get_close_matches(name.lower(), SPELLINGS, 1, 0.85)
        if near and name != "groups_val":
            raise DataError(f"fit has no argument {name!r}. Did you mean {SPELLINGS[near[0]]!r}?")
    training = {name: values for name, values in side.items() if not name.endswith("_val")}
    return training, {name.removesuffix("_val"): values for name, values in side.items() if name not in training}


def _are_callbacks(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(map(callable, value))


@frozen
class Options:
    """An estimator's own parameters, checked at `fit`."""

    on_unknown: str = field(validator=one_of("error", "missing"))
    warm_start: bool = field(validator=one_of(True, False))
    oob_score: Any = field(validator=accepting(callable, "a metric", True, False))
    callbacks: Any = field(validator=accepting(_are_callbacks, "a list of functions", None))
    n_jobs: int | None = field(
        validator=accepting(lambda value: is_number(value, Integral) and value != 0, "an integer other than 0", None)
    )


def thread_count(n_jobs: int | None) -> int:
    """None and -1 mean every core that the process may use, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return int(n_jobs)
    return max(1, _usable_cores() + 1 + (n_jobs or -1))


@cache
def _usable_cores() -> int:
    """joblib reads a container's quota, and tells the processes that it starts their share of the cores."""
    share = os.environ.get("NUMBA_NUM_THREADS", "")
    return min(int(joblib.cpu_count()), int(share) if share.isdigit() and int(share) else sys.maxsize)


def seed_from(random_state: Any) -> int:
    if is_number(random_state, Integral) and random_state >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    if random_state is None or isinstance(random_state, np.random.RandomState):
        return int(check_random_state(random_state).randint(2**31 - 1))
    raise RecipeError(
        f"random_state must be None, an integer of at least 0, or a NumPy generator, not {random_state!r}."
    )
