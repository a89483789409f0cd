"""Keeping leaf values within monotone constraints, whoever has set them."""

import numpy as np

from ensemblekit.contracts.arrays import Floats, Ints
from ensemblekit.kernels import kernel
from ensemblekit.trees.shape import COLUMN, LEFT, RIGHT


def monotone_values(splits: Ints, signs: Ints, values: Floats, weights: Floats) -> Floats:
    """The leaf values, clipped where they break a constraint. Of two outputs, the first mirrors the second."""
    result = np.array(values.T, order="C")
    for output, own in enumerate(result):
        direction = 1 if output == len(result) - 1 else -1
        _clip_to_monotone(splits, signs * direction, own, weights, np.empty((2 * len(values), 6)))
    return np.ascontiguousarray(result.T)


LOW, HIGH, MASS, MOMENT, FLOOR, CEILING = range(6)


@kernel
def _clip_to_monotone(splits: Ints, signs: Ints, values: Floats, weights: Floats, stats: Floats) -> None:
    """`stats` is indexed by child number: splits from the front, leaves from the back."""
    for leaf in range(len(values)):
        own = stats[~leaf]
        own[LOW] = own[HIGH] = values[leaf]
        own[MASS], own[MOMENT] = weights[leaf], weights[leaf] * values[leaf]
    for index in range(len(splits) - 1, -1, -1):
        own, left, right = stats[index], stats[splits[index, LEFT]], stats[splits[index, RIGHT]]
        own[LOW], own[HIGH] = min(left[LOW], right[LOW]), max(left[HIGH], right[HIGH])
        own[MASS], own[MOMENT] = left[MASS] + right[MASS], left[MOMENT] + right[MOMENT]
    root = stats[0 if len(splits) else -1]
    root[FLOOR], root[CEILING] = -np.inf, np.inf
    for index in range(len(splits)):
        own, sign = stats[index], signs[splits[index, COLUMN]]
        low, high = stats[splits[index, RIGHT if sign < 0 else LEFT]], stats[splits[index, LEFT if sign < 0 else RIGHT]]
        low[FLOOR] = high[FLOOR] = own[FLOOR]
        low[CEILING] = high[CEILING] = own[CEILING]
        if sign and low[HIGH] > high[LOW]:
            middle = (low[MOMENT] / low[MASS] + high[MOMENT] / high[MASS]) / 2
            middle = min(max(middle, high[LOW]), low[HIGH])  # within the overlap, so that nothing else is clipped
            low[CEILING] = high[FLOOR] = min(max(middle, own[FLOOR]), own[CEILING])
    for leaf in range(len(values)):
        values[leaf] = min(max(values[leaf], stats[~leaf, FLOOR]), stats[~leaf, CEILING])
