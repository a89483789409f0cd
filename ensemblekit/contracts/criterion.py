"""How good is a split?"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from ensemblekit.contracts.part import Part


class Criterion(Part, ABC):
    """Scores a tree's candidate splits. This is the only kind of part that numba compiles.

    >>> class Gap(Criterion):
    ...     @staticmethod
    ...     def gain(left_weight, left, weight, total, settings):
    ...         return abs(left[0] - total[0] * left_weight / weight)
    >>> Gap.gain(2.0, [3.0], 4.0, [4.0], ())
    1.0
    """

    __slots__ = ()
    kind = "criterion"

    @property
    def settings(self) -> tuple[float, ...]:
        """Up to four numbers that `gain` receives."""
        return ()

    @staticmethod
    @abstractmethod
    def gain(
        left_weight: float, left: Sequence[float], weight: float, total: Sequence[float], settings: Sequence[float]
    ) -> float:
        """The improvement from splitting a node; the highest wins, and a negative one is never taken.

        `total` holds the node's sum of weighted response for each output, and `left` the left child's; the right
        child has the rest. For classes these are the classes' weights; of more than two, those absent from the
        node are left out. Both children have positive weight. Use only `len`, indexing, arithmetic and `math`.
        """
