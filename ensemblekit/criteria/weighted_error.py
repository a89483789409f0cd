from collections.abc import Mapping, Sequence

from attrs import frozen

from ensemblekit.contracts import Criterion


@frozen(repr=False)
class WeightedError(Criterion):
    """The fall in misclassified weight: the textbook way to choose AdaBoost's stumps.

    >>> WeightedError.gain(3.0, (3.0, 0.0), 5.0, (3.0, 2.0), ())
    2.0
    """

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "classification"}

    @staticmethod
    def gain(
        left_weight: float, left: Sequence[float], weight: float, total: Sequence[float], settings: Sequence[float]
    ) -> float:
        best_left = best_right = best_whole = 0.0
        for k in range(len(total)):
            best_left, best_right = max(best_left, left[k]), max(best_right, total[k] - left[k])
            best_whole = max(best_whole, total[k])
        return best_left + best_right - best_whole
