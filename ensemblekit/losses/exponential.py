import math
from collections.abc import Mapping
from functools import cache

import numpy as np
from attrs import frozen

from ensemblekit.contracts import (
    Array,
    Context,
    Floats,
    JointLoss,
    Link,
    Partition,
    Task,
    label_codes,
    true_class_score,
)
from ensemblekit.kernels.exponential import exp_of
from ensemblekit.losses.logistic import centred_log_shares

SAFE_EXPONENT = 30.0


@frozen(repr=False)
class Exponential(JointLoss):
    """AdaBoost's loss, exp(-margin), and SAMME's for more than two classes.

    When the largest row's loss leaves e**±30, gradient and curvature are both rescaled, which no AdaBoost step
    notices. For K > 2 classes the curvature is the one column that makes the reweighted response a label's code.

    >>> Exponential().value(np.array([[1]]), np.array([[0.0]]), None)
    array([1.])
    """

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"curvature", "scores", "approximate_curvature"})

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "classification"}

    def link(self, task: Task) -> Link:
        return _link(task.n_classes)

    def value(self, y: Array, scores: Floats, context: Context) -> Floats:
        return exp_of(np.minimum(_log_loss(y, scores), 600))

    def derivatives(self, y: Array, scores: Floats, context: Context) -> tuple[Floats, Floats]:
        curvature = exp_in_range(_log_loss(y, scores), context)[:, None]
        if scores.shape[1] > 1:
            curvature /= scores.shape[1]
        return (-label_codes(context.task.n_classes, scores.shape[1])).take(y[:, 0], axis=0) * curvature, curvature

    def start(self, y: Array, scores: Floats, context: Context) -> Floats:
        if context.peers.merge(bool(scores.any()), max):
            return super().start(y, scores, context)
        log_shares = centred_log_shares(y, context)
        return log_shares[1:] if scores.shape[1] == 1 else log_shares * (scores.shape[1] - 1)

    def best_shift(self, y: Array, scores: Floats, column: int, leaves: Partition, context: Context) -> Floats:
        if scores.shape[1] > 1:
            return super().best_shift(y, scores, column, leaves, context)
        logs = _log_sums(_log_loss(y, scores), Partition(2 * leaves.ids + y[:, 0], 2 * leaves.size), context)
        limit = self.max_step(context.task)
        return np.clip((logs[1::2] - logs[::2]) / 2, -limit, limit)

    def label_weight(
        self, y: Array, scores: Floats, direction: Floats, error: float, limit: float, context: Context
    ) -> float:
        others = context.task.n_classes - 1
        odds = max(1 - error, 1e-300) / max(error, 1e-300)
        return min((math.log(odds) + math.log(others)) * others**2 / (others + 1), limit)


@cache  # each round asks for it
def _link(n_classes: int) -> Link:
    return Link("softmax", 2.0 if n_classes == 2 else 1 / (n_classes - 1))


def exp_in_range(logs: Floats, context: Context) -> Floats:
    """The exponentials, times a common factor if they would otherwise overflow or vanish."""
    top = context.max(logs)
    return exp_of(logs if abs(top) < SAFE_EXPONENT else logs - top)


def _log_loss(y: Array, scores: Floats) -> Floats:
    own = true_class_score(y, scores)
    return -own if scores.shape[1] == 1 else (scores.mean(axis=1) - own) / (scores.shape[1] - 1)


def _log_sums(logs: Floats, by: Partition, context: Context) -> Floats:
    """Each set has its own scale, so a leaf of well-fitted rows keeps its digits. An empty set is very low."""
    tops = np.maximum(context.max(logs, by), -1e300)
    sums: Floats = tops + np.log(np.maximum(context.sum(exp_of(logs - tops.take(by.ids)), by), 1e-300))
    return sums
