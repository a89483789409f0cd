import math
from collections.abc import Mapping, Sequence

from attrs import frozen

from ensemblekit.contracts import Criterion


@frozen(repr=False)
class Entropy(Criterion):
    """The information gained about the class, in bits, times the node's weight.

    >>> Entropy.gain(2.0, (2.0, 0.0), 4.0, (2.0, 2.0), ())
    4.0
    """

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "classification"}

    @staticmethod
    def gain(
        left_weight: float, left: Sequence[float], weight: float, total: Sequence[float], settings: Sequence[float]
    ) -> float:
        gain = 0.0
        for k in range(len(total)):
            right = total[k] - left[k]
            if left[k] > 0:
                gain += left[k] * math.log2(left[k] * weight / (left_weight * total[k]))
            if right > 0:
                gain += right * math.log2(right * weight / ((weight - left_weight) * total[k]))
        return gain
