from collections.abc import Mapping

import numpy as np
from attrs import frozen

from ensemblekit.contracts import Array, Context, Floats, Loss
from ensemblekit.losses.exponential import exp_in_range


@frozen(repr=False)
class WeightedSquared(Loss):
    """AdaBoost.R2's loss. Each member fits the target itself, and the working scores are the rows' log-weights.

    >>> sorted(WeightedSquared().gives)
    ['curvature', 'log_weights']
    """

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"curvature", "log_weights"})

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "single_regression", "sampler": "curvature_weights", "combiner": "average"}

    def value(self, y: Array, scores: Floats, context: Context) -> Floats:
        """Half the squared error of the ensemble's output, which is what validation passes as `scores`."""
        return (scores - y) ** 2 / 2

    def gradient(self, y: Array, scores: Floats, context: Context) -> Floats:
        return -y * self.curvature(y, scores, context)

    def curvature(self, y: Array, scores: Floats, context: Context) -> Floats:
        return exp_in_range(scores, context)

    def start(self, y: Array, scores: Floats, context: Context) -> Floats:
        return np.zeros(1)
