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
        # The squared overlap is kept as a fraction, which leaves one root and no division for each class.
        numerator = denominator = 1.0
        unit = 1 / weight  # fourth powers of raw weights could overflow
        for k in range(1 if len(total) == 2 else len(total)):
            own, own_left = total[k] * unit, left[k] * unit
            rest, rest_left = 1 - own, left_weight * unit - own_left
            # Rounding can leave an empty side slightly negative.
            on_left, on_right = max(own_left * rest_left, 0.0), max((own - own_left) * (rest - rest_left), 0.0)
            overlap, most = on_left + on_right + 2 * math.sqrt(on_left * on_right), own * rest
            is_least = overlap * denominator < numerator * most
            numerator, denominator = (overlap, most) if is_least else (numerator, denominator)
        return weight * (1 - math.sqrt(numerator / denominator))
