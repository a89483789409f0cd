from collections.abc import Mapping

import numpy as np
from attrs import field, frozen
from scipy.special import exprel, log_expit, log_softmax

from ensemblekit.contracts import Array, Context, Floats, JointLoss, number

TINY = 1e-16


@frozen(repr=False)
class Focal(JointLoss):
    """Log loss times (1 - p) ** gamma, where p is the true class's probability: easy rows count for little.

    The loss is not convex, so the curvature is a positive bound on the second derivative. With K > 2 classes it has
    Friedman's factor K / (K - 1), as the built-in logistic loss does.

    Attributes:
        gamma: How strongly easy rows are discounted; 0 gives log loss.
    """

    scope = "row"
    gamma: float = field(default=2.0, validator=number(0))

    @property
    def gives(self) -> frozenset[str]:
        return super().gives | {"approximate_curvature"}

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "classification"}

    def value(self, y: Array, scores: Floats, context: Context) -> Floats:
        log_right = _log_loss_terms(y, scores)[0][:, 0]
        value: Floats = -(np.abs(np.expm1(log_right)) ** self.gamma) * log_right
        return value

    def derivatives(self, y: Array, scores: Floats, context: Context) -> tuple[Floats, Floats]:
        """By the chain rule: focal loss is a function of log loss, with derivatives `slope` and `bend`."""
        log_right, gradient, curvature = _log_loss_terms(y, scores)
        right, wrong = np.exp(log_right), np.maximum(-np.expm1(log_right), TINY)
        ratio = right / exprel(log_right)  # -p log(p) / (1 - p), which stays finite as p nears 1
        discount = wrong**self.gamma
        slope = discount * (1 + self.gamma * ratio)
        bend = self.gamma * right * discount / wrong * (2 + log_right + (self.gamma - 1) * ratio)
        bound = slope * curvature + np.maximum(bend, 0) * gradient**2
        n_classes = scores.shape[1]
        return slope * gradient, np.maximum(bound * (n_classes / (n_classes - 1) if n_classes > 1 else 1), TINY)


def _log_loss_terms(y: Array, scores: Floats) -> tuple[Floats, Floats, Floats]:
    """The log of the true class's probability, and log loss's first and second derivatives."""
    if scores.shape[1] == 1:
        sign = 2.0 * y - 1
        log_right = log_expit(sign * scores)
        wrong = -np.expm1(log_right)
        return log_right, -sign * wrong, wrong * np.exp(log_right)
    logs = log_softmax(scores, axis=1)
    shares = np.exp(logs)
    return np.take_along_axis(logs, y, axis=1), shares - (y == np.arange(scores.shape[1])), shares * (1 - shares)
