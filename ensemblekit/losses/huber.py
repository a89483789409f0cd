from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Array, Context, Floats, Loss, Partition, number


@frozen(repr=False, kw_only=True)
class Huber(Loss):
    """Squared error for small residuals and absolute error for large ones.

    Attributes:
        delta: The residual at which it changes. None follows the data, as Friedman's M-regression does.
        alpha: Without `delta`, the share of each round's residuals that count as small.

    >>> Huber(delta=1.0).gradient(np.array([[0.5], [9.0]]), np.zeros((2, 1)), None).ravel()
    array([-0.5, -1. ])
    """

    delta: float | None = field(default=None, validator=number(0, np.inf, None, exclusive=True))
    alpha: float = field(default=0.9, validator=number(0, 1, exclusive=True))

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"scores", "approximate_minimum"})

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "regression"}

    def value(self, y: Array, scores: Floats, context: Context) -> Floats:
        slope = self.gradient(y, scores, context)
        return slope * (scores - y - slope / 2)

    def gradient(self, y: Array, scores: Floats, context: Context) -> Floats:
        errors = scores - y
        delta = np.array([self._delta(column, context) for column in errors.T])
        return np.clip(errors, -delta, delta)

    def start(self, y: Array, scores: Floats, context: Context) -> Floats:
        start, everything = np.zeros(scores.shape[1]), Partition(np.zeros(len(y), np.int32), 1)
        for column, residuals in enumerate((y - scores).T):
            start[column] = context.quantile(residuals, 0.5)
            delta = self._delta(residuals - start[column], context)
            for _ in range(20):
                start[column] += context.mean(np.clip(residuals - start[column], -delta, delta), everything)[0]
        return start

    def best_shift(self, y: Array, scores: Floats, column: int, leaves: Partition, context: Context) -> Any:
        """Friedman's estimate: one step from each leaf's median."""
        residuals = y[:, column] - scores[:, column]
        delta, medians = self._delta(residuals, context), context.quantile(residuals, 0.5, leaves)
        return medians + context.mean(np.clip(residuals - medians[leaves.ids], -delta, delta), leaves)

    def _delta(self, residuals: Floats, context: Context) -> float:
        if self.delta is not None:
            return self.delta
        # Where most residuals are exactly 0, a delta of 0 would leave nothing to fit.
        return float(context.quantile(np.abs(residuals), self.alpha) or context.mean(np.abs(residuals)))
