from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Array, Context, Floats, Link, Loss, Partition, Task
from ensemblekit.contracts.validators import accepting, is_number


def _as_levels(value: Any) -> Any:
    return tuple(np.asarray(value).tolist()) if np.ndim(value) == 1 else value


def _are_levels(value: Any) -> bool:
    levels = value if isinstance(value, tuple) else (value,)
    return bool(levels) and all(map(is_number, levels)) and all(low < high for low, high in pairwise((0, *levels, 1)))


@frozen(repr=False)
class Quantile(Loss):
    """Pinball loss, for one quantile or for several at once. Several are sorted in each row, so they never cross.

    >>> Quantile([0.1, 0.9]).gradient(np.array([[1.0]]), np.array([[0.0, 0.0]]), None)
    array([[-0.1, -0.9]])
    """

    scope = "row"
    quantile: Any = field(
        default=0.5,
        converter=_as_levels,
        validator=accepting(_are_levels, "between 0 and 1, or an ascending list of such"),
    )

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"scores"})

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "single_regression" if np.size(self.quantile) > 1 else "regression"}

    def n_scores(self, task: Task) -> int:
        return int(np.size(self.quantile)) * task.n_targets

    @property
    def predicts_target(self) -> bool:
        return bool(np.size(self.quantile) == 1)

    def link(self, task: Task) -> Link:
        return Link("sort" if np.size(self.quantile) > 1 else "identity")

    def value(self, y: Array, scores: Floats, context: Context) -> Floats:
        return (scores - y) * self.gradient(y, scores, context)

    def gradient(self, y: Array, scores: Floats, context: Context) -> Floats:
        gradient: Floats = (scores > y) - np.asarray(self.quantile, float)
        return gradient

    def best_shift(self, y: Array, scores: Floats, column: int, leaves: Partition, context: Context) -> Any:
        level = np.broadcast_to(self.quantile, scores.shape[1])[column]
        return context.quantile(np.broadcast_to(y, scores.shape)[:, column] - scores[:, column], level, leaves)


@frozen(repr=False)
class Absolute(Quantile):
    """Absolute error, which the median minimises.

    >>> Absolute().value(np.array([[3.0]]), np.array([[1.0]]), None)
    array([[2.]])
    """

    quantile: Any = field(default=0.5, init=False)

    def gradient(self, y: Array, scores: Floats, context: Context) -> Floats:
        return 2 * super().gradient(y, scores, context)
