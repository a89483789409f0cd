"""The arguments of `fit`, checked."""

from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np

from ensemblekit.contracts import Array, DataError, Floats, Ints
from ensemblekit.data.raw import distinct
from ensemblekit.data.source import Source
from ensemblekit.data.sources import read_table
from ensemblekit.data.targets import per_row, read_weights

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
    def read(cls, X: Any, y: Any, weight: Any, side: dict[str, Any], suffix: str = "") -> Given:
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

    @property
    def kept_weight(self) -> Floats:
        """Unit weights take no memory."""
        weight: Floats = np.broadcast_to(1.0, self.source.n_rows) if self.weight is None else self.kept(self.weight)
        return weight

    def kept(self, values: Any) -> Any:
        rows = self.rows
        return values if rows is None or values is None else values[rows]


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
