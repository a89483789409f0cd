from collections.abc import Mapping

import numpy as np
from attrs import field, frozen
from scipy.special import xlogy

from ensemblekit.contracts import Array, Context, DataError, Floats, JointLoss, Link, Partition, Task, number
from ensemblekit.kernels.exponential import exp_of


@frozen(repr=False)
class Tweedie(JointLoss):
    """Half the Tweedie deviance, with the logarithm of the mean as the score: for amounts with exact zeros.

    Attributes:
        power: From 1, which is Poisson, to 2, which is gamma.

    >>> Tweedie(1.5).gradient(np.array([[3.0]]), np.array([[0.0]]), None)
    array([[-2.]])
    """

    scope = "row"
    power: float = field(default=1.5, validator=number(1, 2))

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "regression"}

    def link(self, task: Task) -> Link:
        return Link("exp")

    def check_target(self, y: Array, context: Context) -> None:
        is_bad, allowed = (y <= 0, "above 0") if self.power == 2 else (y < 0, "of at least 0")
        if is_bad.any():
            row = int(np.argmax(is_bad.any(axis=1)))
            number = row if context.row_numbers is None else context.row_numbers[row]
            raise DataError(
                f"{self!r} needs targets {allowed}, but row {number} has {y[row].min()}. Try 'squared_error'."
            )

    def value(self, y: Array, scores: Floats, context: Context) -> Floats:
        p, (observed, expected) = self.power, self._terms(y, scores)
        value: Floats
        if p == 1:
            value = xlogy(y, y) - y * scores - y + expected
        elif p == 2:
            value = scores - np.log(y) + observed - 1
        else:
            value = y ** (2 - p) / ((1 - p) * (2 - p)) - observed / (1 - p) + expected / (2 - p)
        return value

    def derivatives(self, y: Array, scores: Floats, context: Context) -> tuple[Floats, Floats]:
        observed, expected = self._terms(y, scores)
        return expected - observed, (2 - self.power) * expected + (self.power - 1) * observed

    def start(self, y: Array, scores: Floats, context: Context) -> Floats:
        ratios = [
            context.sum(own) / context.sum(base)
            for own, base in zip(*(term.T for term in self._terms(y, scores)), strict=True)
        ]
        return np.log(np.maximum(ratios, 1e-100))

    def best_shift(self, y: Array, scores: Floats, column: int, leaves: Partition, context: Context) -> Floats:
        observed, expected = (
            context.sum(term, leaves) + 1e-300 for term in self._terms(y[:, column], scores[:, column])
        )
        limit = self.max_step(context.task)
        shifts: Floats = np.clip(np.log(observed) - np.log(expected), -limit, limit)
        return shifts

    def _terms(self, y: Array, scores: Floats) -> tuple[Floats, Floats]:
        """The two sides of the gradient, which are equal where the mean is the target."""
        observed = y if self.power == 1 else y * exp_of((1 - self.power) * scores)
        return observed, exp_of((2 - self.power) * scores)


@frozen(repr=False)
class Poisson(Tweedie):
    """Half the Poisson deviance, for counts.

    >>> Poisson().link(Task())
    Link(function='exp', scale=1.0, columns=None)
    """

    power: float = field(default=1.0, init=False)


@frozen(repr=False)
class Gamma(Tweedie):
    """Half the gamma deviance, for positive amounts whose spread grows with their mean.

    >>> Gamma().power
    2.0
    """

    power: float = field(default=2.0, init=False)
