from collections.abc import Sequence

from attrs import field, frozen

from ensemblekit.contracts import Criterion, number


@frozen(repr=False, kw_only=True)
class SquaredError(Criterion):
    """The fall in weighted squared error. On classes it is Gini, and on reweighted gradients the Newton gain.

    Attributes:
        l1_regularization: A penalty on the size of leaf values.
        l2_regularization: A penalty on their square.

    >>> SquaredError.gain(2.0, (2.0,), 4.0, (0.0,), (0.0, 0.0))
    4.0
    """

    l1_regularization: float = field(default=0.0, validator=number(0))
    l2_regularization: float = field(default=0.0, validator=number(0))

    @property
    def settings(self) -> tuple[float, ...]:
        return self.l1_regularization, self.l2_regularization

    @staticmethod
    def gain(
        left_weight: float, left: Sequence[float], weight: float, total: Sequence[float], settings: Sequence[float]
    ) -> float:
        l1, l2 = settings[0], settings[1]
        a, b, whole = left_weight + l2, weight - left_weight + l2, weight + l2
        gain = 0.0
        if l1 > 0:
            for k in range(len(total)):
                own, other = max(abs(left[k]) - l1, 0.0), max(abs(total[k] - left[k]) - l1, 0.0)
                gain += own**2 / a + other**2 / b - max(abs(total[k]) - l1, 0.0) ** 2 / whole
            return gain
        # The same sum, arranged to need one division and to keep its digits when the node's mean is large.
        squares = 0.0
        for k in range(len(total)):
            gain += (left[k] * b - (total[k] - left[k]) * a) ** 2
            squares += total[k] ** 2
        return gain / (a * b * (whole + l2)) - squares * (l2 / whole / (whole + l2))
