"""What are the gradient and the curvature at the working scores?"""

from abc import ABC, abstractmethod
from functools import cache
from typing import Any

import numpy as np

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.contracts.context import Context, Partition, Task
from ensemblekit.contracts.errors import PluginError, RecipeError
from ensemblekit.contracts.link import Link
from ensemblekit.contracts.part import Part
from ensemblekit.contracts.roots import descend

_IDENTITY, _SOFTMAX = Link("identity"), Link("softmax")


class Loss(Part, ABC):
    """What boosting minimises. Only `gradient` is required; the rest follows from it.

    `scores` is (rows, scores). `y` is (rows, targets), so it broadcasts against the scores; classes are numbered
    from 0. A loss never sees sample weights: the engine and the context's reductions apply them.

    >>> from ensemblekit import GradientBoostingRegressor
    >>> class Residual(Loss):
    ...     def gradient(self, y, scores, context):
    ...         return scores - y
    >>> GradientBoostingRegressor(loss=Residual()).fit([[0], [1]], [2.0, 4.0]).predict([[1]]).round(1)
    array([4.])
    """

    __slots__ = ()
    kind = "loss"

    @property
    def gives(self) -> frozenset[str]:
        """`"curvature"`: Newton steps make sense. `"scores"`: the working scores are the ensemble's output."""
        return frozenset({"curvature", "scores"})

    @abstractmethod
    def gradient(self, y: Array, scores: Floats, context: Context) -> Floats:
        """(rows, scores): the derivative of each row's loss."""

    def value(self, y: Array, scores: Floats, context: Context) -> Floats:
        """Each row's loss. Early stopping needs it."""
        raise RecipeError(f"{self!r} has no `value` method. Add one, or stop early by a scorer: `scoring=`.")

    @property
    def has_value(self) -> bool:
        """Whether `value` can be called."""
        return type(self).value is not Loss.value

    def curvature(self, y: Array, scores: Floats, context: Context) -> Floats | float:
        """The second derivative, or a bound on it: (rows, scores), (rows, 1) or one number. By default, numerical."""
        curvature = np.empty_like(scores)
        for column in range(scores.shape[1]):
            shift = np.zeros_like(scores)
            shift[:, column] = 1e-5 * np.maximum(np.abs(scores[:, column]), 1)
            rise = self.checked_gradient(y, scores + shift, context) - self.checked_gradient(y, scores - shift, context)
            curvature[:, column] = rise[:, column] / (2 * shift[:, column])
        return curvature

    def derivatives(self, y: Array, scores: Floats, context: Context) -> tuple[Floats, Floats | float]:
        """Gradient and curvature. Where they share work, write a `JointLoss`."""
        return self.gradient(y, scores, context), self.curvature(y, scores, context)

    def n_scores(self, task: Task) -> int:
        """How many scores a row has: by default one for two classes, and otherwise one per class or target."""
        return 1 if task.n_classes == 2 else task.n_outputs

    @property
    def predicts_target(self) -> bool:
        """Whether several scores are estimates of as many target columns, rather than, say, a mean and a spread."""
        return type(self).n_scores is Loss.n_scores

    def link(self, task: Task) -> Link:
        """How scores become predictions: by default they are log-odds, or the prediction itself."""
        return _SOFTMAX if task.n_classes else _IDENTITY

    def max_step(self, task: Task) -> float:
        """The furthest that one leaf may move a score. A pure leaf's best log-odds would be infinite."""
        link = self.link(task)
        return 10 / link.scale if link.function in ("softmax", "exp") and link.columns is None else np.inf

    def check_target(self, y: Array, context: Context) -> None:
        """Raise `DataError` if this loss is not defined for the target."""

    def start(self, y: Array, scores: Floats, context: Context) -> Floats:
        """(scores,): the best constant to add to `scores`, which hold zeros or the user's offset."""
        everything = Partition(np.zeros(len(y), np.int32), 1)
        start = np.zeros(scores.shape[1])
        for _ in range(1 if len(start) == 1 and self.max_step(context.task) == np.inf else 30):
            before = start.copy()
            for column in range(len(start)):
                start[column] += self.best_shift(y, scores + start, column, everything, context)[0]
            if np.allclose(start, before, rtol=1e-8, atol=1e-10) or np.abs(start).max() > 5 * self.max_step(
                context.task
            ):
                break
        return start

    def best_shift(self, y: Array, scores: Floats, column: int, leaves: Partition, context: Context) -> Floats:
        """For each leaf, the addition to one score that minimises the loss over its rows."""
        trial = np.array(scores, order="C")

        def slope(shifts: Floats) -> Any:
            trial[:, column] = scores[:, column] + shifts[leaves.ids]
            return context.sum(self.checked_gradient(y, trial, context)[:, column], leaves)

        return descend(slope, leaves.size, self.max_step(context.task))

    def line_search(self, y: Array, scores: Floats, direction: Floats, limit: float, context: Context) -> float:
        """The multiple of `direction`, at most `limit` in size, that minimises the loss over all rows."""

        def slope(step: Floats) -> Floats:
            gradient = self.checked_gradient(y, np.ascontiguousarray(scores + step[0] * direction), context)
            return np.array([context.sum(np.einsum("ij,ij->i", gradient, direction))])

        return float(descend(slope, 1, limit)[0])

    def label_weight(
        self, y: Array, scores: Floats, direction: Floats, error: float, limit: float, context: Context
    ) -> float:
        """`line_search` along a member that outputs label codes. `error` is the gradient's share on its mistakes."""
        return self.line_search(y, scores, direction, limit, context)

    def checked_gradient(self, y: Array, scores: Floats, context: Context) -> Floats:
        """`gradient`, with its shape checked."""
        return self.shaped(self.gradient(y, scores, context), "gradient", scores.shape)

    def shaped(self, result: Any, method: str, *shapes: tuple[int, ...]) -> Floats:
        """What `method` returned as a float array, if it has one of these shapes."""
        array = np.asarray(result, float)
        array = array[:, None] if array.ndim == 1 else array
        if array.shape not in shapes:
            raise PluginError(f"The {method} of {self!r} has shape {np.shape(result)}; it must be {shapes[0]}.")
        return array


class JointLoss(Loss):
    """A loss that writes `derivatives` in place of `gradient` and `curvature`, because the two share their work.

    >>> class Cosh(JointLoss):
    ...     def derivatives(self, y, scores, context):
    ...         return np.sinh(scores - y), np.cosh(scores - y)
    >>> Cosh().curvature(np.zeros((1, 1)), np.zeros((1, 1)), None)
    array([[1.]])
    """

    __slots__ = ()

    @abstractmethod
    def derivatives(self, y: Array, scores: Floats, context: Context) -> tuple[Floats, Floats | float]:
        """Gradient and curvature."""

    def gradient(self, y: Array, scores: Floats, context: Context) -> Floats:
        return self.derivatives(y, scores, context)[0]

    def curvature(self, y: Array, scores: Floats, context: Context) -> Floats | float:
        return self.derivatives(y, scores, context)[1]


@cache
def label_codes(n_classes: int, n_scores: int) -> Floats:
    """(classes, scores): the scores that stand for each label. They are ±1 for one score, and otherwise sum to 0.

    >>> label_codes(3, 3)[0]
    array([ 1. , -0.5, -0.5])
    """
    codes = np.array([[-1.0], [1.0]]) if n_scores == 1 else np.where(np.eye(n_classes), 1.0, -1 / (n_classes - 1))
    codes.setflags(write=False)
    return codes


def true_class_score(y: Ints, scores: Floats) -> Floats:
    """(rows,): each row's score for its own class. A single score counts for class 1 and against class 0.

    >>> true_class_score(np.array([0, 1]), np.array([[2.0], [3.0]]))
    array([-2.,  3.])
    """
    labels = y.reshape(len(y))
    if scores.shape[1] == 1:
        return scores[:, 0] * label_codes(2, 1)[:, 0].take(labels)
    own: Floats = scores[np.arange(len(y)), labels]
    return own


def class_pull(y: Ints, descent: Floats) -> Floats:
    """(rows,): how hard a gradient pulls each row towards its own class."""
    return np.abs(descent[:, 0] if descent.shape[1] == 1 else true_class_score(y, descent))
