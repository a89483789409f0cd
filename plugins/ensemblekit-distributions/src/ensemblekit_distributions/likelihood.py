"""What the losses of this package share."""

from abc import abstractmethod

import numpy as np

from ensemblekit.contracts import Array, Context, Floats, JointLoss, RecipeError, Task

MAX_LOG_SCALE = 120.0  # its exponential can be squared without overflow


class Likelihood(JointLoss):
    """A negative log-likelihood whose first score is a location, and whose second, if any, is a log scale."""

    __slots__ = ()
    scope = "row"

    @property
    def gives(self) -> frozenset[str]:
        return super().gives | {"approximate_curvature"}

    @abstractmethod
    def check_values(self, y: Array) -> None:
        """Raise `DataError` unless the distribution can give these targets."""

    @abstractmethod
    def log_likelihood(self, y: Array, scores: Floats) -> Floats:
        """(rows,)."""

    def check_target(self, y: Array, context: Context) -> None:
        self.check_values(y)
        if context.task.has_offset and self.n_scores(context.task) > 1:
            raise RecipeError(f"{self!r} can't take an offset, which would be added to its log scale too.")

    def value(self, y: Array, scores: Floats, context: Context) -> Floats:
        return -self.log_likelihood(y, scores)

    def n_scores(self, task: Task) -> int:
        return 2


def scale_of(scores: Floats) -> Floats:
    scale: Floats = np.exp(scores[:, 1].clip(-MAX_LOG_SCALE, MAX_LOG_SCALE))
    return scale
