import math
from collections.abc import Mapping, Sequence

from attrs import frozen

from ensemblekit.contracts import Criterion


@frozen(repr=False)
class Hellinger(Criterion):
    """The squared Hellinger distance between how two classes divide at a split, times the node's weight.

    It ignores the classes' sizes. Of more than two classes, the one that differs most from the rest decides.
    """

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "classification"}

    @staticmethod
    def gain(
        left_weight: float, left: Sequence[float], weight: float, total: Sequence[float], settings: Sequence[float]
    ) -> float:
        least_overlap = 1.0
        for k in range(1 if len(total) == 2 else len(total)):
            rest, rest_left = weight - total[k], left_weight - left[k]
            # Rounding can leave an empty side slightly negative.
            on_left = math.sqrt(max(left[k] * rest_left, 0.0))
            on_right = math.sqrt(max((total[k] - left[k]) * (rest - rest_left), 0.0))
            if total[k] * rest > 0:
                least_overlap = min(least_overlap, (on_left + on_right) / math.sqrt(total[k] * rest))
        return weight * (1 - least_overlap)
