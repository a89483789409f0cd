import math
from collections.abc import Mapping, Sequence

from attrs import frozen

from ensemblekit.contracts import Criterion


@frozen(repr=False)
class Hellinger(Criterion):
    """The squared Hellinger distance between how two classes divide at a split, times the node's weight.

    It ignores the classes' sizes. Of more than two classes, each is set against the rest, and all count equally.
    """

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "classification"}

    @staticmethod
    def gain(
        left_weight: float, left: Sequence[float], weight: float, total: Sequence[float], settings: Sequence[float]
    ) -> float:
        n_contrasts = 1 if len(total) == 2 else len(total)
        squared_overlaps = 0.0
        unit = 1 / weight  # fourth powers of raw weights could overflow
        for k in range(n_contrasts):
            own, own_left = total[k] * unit, left[k] * unit
            rest, rest_left = 1 - own, left_weight * unit - own_left
            # Rounding can leave an empty side slightly negative.
            on_left = max(own_left * rest_left, 0.0)
            on_right = max((own - own_left) * (rest - rest_left), 0.0)
            overlap = on_left + on_right + 2 * math.sqrt(on_left * on_right)  # (√left + √right)², with one root
            squared_overlaps += overlap / (own * rest) if own * rest > 0 else 1.0
        return weight * max(1 - math.sqrt(squared_overlaps / n_contrasts), 0.0)
