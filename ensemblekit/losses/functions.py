from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Array, Context, Floats, Link, Loss, Task

Function = Callable[[Array, Floats], Any]


@frozen(repr=False)
class FunctionLoss(Loss):
    """A loss from plain functions of `(y, scores)`. With one score per row, both are flat arrays.

    Attributes:
        gradient: The derivative of each row's loss.
        curvature: The second derivative; None for a numerical one.
        value: Each row's loss, for early stopping.
        link: A `Link` or the name of its function; None for log-odds in classification and identity otherwise.
        row_wise: Whether each row's result depends on that row alone. If so, blocks of rows run on all threads.

    >>> log_cosh = FunctionLoss(lambda y, scores: np.tanh(scores - y))
    >>> log_cosh.gradient(np.array([[2.0]]), np.array([[2.0]]), None)
    array([0.])
    """

    _gradient: Function = field(alias="gradient")
    _curvature: Function | None = field(default=None, alias="curvature", kw_only=True)
    _value: Function | None = field(default=None, alias="value", kw_only=True)
    _link: Any = field(default=None, alias="link", kw_only=True)
    row_wise: bool = field(default=False, kw_only=True)

    @property
    def scope(self) -> str:  # type: ignore[override]
        return "row" if self.row_wise else "global"

    @property
    def has_value(self) -> bool:
        return self._value is not None

    def gradient(self, y: Array, scores: Floats, context: Context) -> Floats:
        return _call(self._gradient, y, scores)

    def curvature(self, y: Array, scores: Floats, context: Context) -> Floats | float:
        return _call(self._curvature, y, scores) if self._curvature else super().curvature(y, scores, context)

    def value(self, y: Array, scores: Floats, context: Context) -> Floats:
        return _call(self._value, y, scores) if self._value else super().value(y, scores, context)

    def link(self, task: Task) -> Link:
        return Link(self._link) if isinstance(self._link, str) else self._link or super().link(task)  # type: ignore[arg-type]


def _call(function: Function, y: Array, scores: Floats) -> Floats:
    flat_y, flat_scores = (array[:, 0] if array.shape[1] == 1 else array for array in (y, scores))
    return np.asarray(function(flat_y, flat_scores), float)
