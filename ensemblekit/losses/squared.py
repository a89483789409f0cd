from collections.abc import Mapping
from typing import Any

from attrs import frozen

from ensemblekit.contracts import Array, Context, Floats, Loss, Partition


@frozen(repr=False)
class Squared(Loss):
    """Half the squared error. Its negative gradient is the residual.

    >>> import numpy as np
    >>> Squared().gradient(np.array([[3.0]]), np.array([[1.0]]), None)
    array([[-2.]])
    """

    scope = "row"

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "regression"}

    def value(self, y: Array, scores: Floats, context: Context) -> Floats:
        return (scores - y) ** 2 / 2

    def gradient(self, y: Array, scores: Floats, context: Context) -> Floats:
        return scores - y

    def curvature(self, y: Array, scores: Floats, context: Context) -> float:
        return 1.0

    def best_shift(self, y: Array, scores: Floats, column: int, leaves: Partition, context: Context) -> Any:
        return context.mean(y[:, column] - scores[:, column], leaves)

    def line_search(self, y: Array, scores: Floats, direction: Floats, limit: float, context: Context) -> float:
        length = context.sum((direction**2).sum(axis=1))
        return float(context.sum(((y - scores) * direction).sum(axis=1)) / length) if length else 0.0
