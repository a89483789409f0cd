from collections.abc import Mapping

import numpy as np
from attrs import frozen

from ensemblekit.contracts import Array, Context, Floats, Ints, JointLoss, Partition, true_class_score
from ensemblekit.kernels import kernel, read_only, u
from ensemblekit.kernels.exponential import exp

MIN_CURVATURE = 1e-16


@frozen(repr=False)
class Logistic(JointLoss):
    """Log loss: one log-odds score for two classes, and a softmax over one score per class for more.

    With K > 2 classes the curvature is K / (K - 1) times the second derivative: Friedman's correction for moving
    all K scores at once.

    >>> Logistic().gradient(np.array([[1]]), np.array([[0.0]]), None)
    array([[-0.5]])
    """

    scope = "row"

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"curvature", "scores", "approximate_curvature"})

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "classification"}

    def value(self, y: Array, scores: Floats, context: Context) -> Floats:
        own = true_class_score(y, scores)
        if scores.shape[1] == 1:
            value: Floats = np.logaddexp(0, -own)
            return value
        top = scores.max(axis=1)  # SciPy's logsumexp would take longer than growing the round's tree
        softmax_value: Floats = np.log(np.exp(scores - top[:, None]).sum(axis=1)) + (top - own)
        return softmax_value

    def derivatives(self, y: Array, scores: Floats, context: Context) -> tuple[Floats, Floats]:
        gradient, curvature = np.empty((2, *scores.shape))
        labels, flat = read_only(np.ascontiguousarray(y, np.int32).reshape(-1)), read_only(np.ravel(scores))
        (_two_classes if scores.shape[1] == 1 else _many_classes)(
            labels, flat, gradient.reshape(-1), curvature.reshape(-1)
        )
        return gradient, curvature

    def start(self, y: Array, scores: Floats, context: Context) -> Floats:
        if context.peers.merge(bool(scores.any()), max):
            return super().start(y, scores, context)
        log_shares = centred_log_shares(y, context)
        return 2 * log_shares[1:] if scores.shape[1] == 1 else log_shares


def centred_log_shares(y: Ints, context: Context) -> Floats:
    """The logarithm of each class's share, less their mean. A class that is absent gets a tiny share."""
    weights = context.sum(np.ones(len(y)), Partition(y[:, 0], context.task.n_classes))
    logs: Floats = np.log(np.maximum(weights / weights.sum(), 1e-15))
    start: Floats = logs - logs.mean()
    return start


@kernel
def _two_classes(labels: Ints, scores: Floats, gradient: Floats, curvature: Floats) -> None:
    for row in range(len(labels)):
        sign = 1.0 if labels[row] else -1.0
        odds = exp(sign * scores[row])
        wrong = 1 / (1 + odds)
        gradient[row], curvature[row] = -sign * wrong, max(odds * wrong * wrong, MIN_CURVATURE)


@kernel
def _many_classes(labels: Ints, scores: Floats, gradient: Floats, curvature: Floats) -> None:
    n_classes = len(scores) // len(labels)
    for first in range(0, len(scores), n_classes):
        top = scores[first]
        for at in range(first, first + n_classes):
            top = scores[u(at)] if scores[u(at)] > top else top
        for at in range(first, first + n_classes):
            gradient[u(at)] = scores[u(at)] - top
    for at in range(len(scores)):  # in one long loop, so that it vectorises
        gradient[at] = exp(gradient[at])
    correction = n_classes / (n_classes - 1)
    for row in range(len(labels)):
        first, total = row * n_classes, 0.0
        for at in range(first, first + n_classes):
            total += gradient[u(at)]
        scale = 1 / total
        for at in range(first, first + n_classes):
            share = gradient[u(at)] * scale
            gradient[u(at)] = share - (at - first == labels[row])
            curvature[u(at)] = max(correction * share * (1 - share), MIN_CURVATURE)
