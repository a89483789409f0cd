"""The compiled loop over the pairs of rows in each query."""

import math
from contextlib import suppress

import numba
import numpy as np

from ensemblekit.contracts import Floats, Ints


@numba.njit(nogil=True, error_model="numpy")  # type: ignore[untyped-decorator]
def add_lambdas(
    rows: Ints,
    starts: Ints,
    gains: Floats,
    scores: Floats,
    discounts: Floats,
    truncation: int,
    normalize: bool,
    gradient: Floats,
    curvature: Floats,
) -> None:
    """Add each pair's pull to `gradient` and `curvature`. Query q has the rows `rows[starts[q] : starts[q + 1]]`."""
    for query in range(len(starts) - 1):
        own = rows[starts[query] : starts[query + 1]]
        ranked = own[np.argsort(-scores[own], kind="mergesort")]
        n_top, ideal, total_pull = min(truncation, len(own)), 0.0, 0.0
        for place, row in enumerate(own[np.argsort(-gains[own], kind="mergesort")][:n_top]):
            ideal += gains[row] * discounts[place]
        by_distance = normalize and scores[ranked[0]] != scores[ranked[-1]]
        for upper in range(n_top):
            for lower in range(upper + 1, len(own)):
                better, worse = ranked[upper], ranked[lower]
                if gains[better] == gains[worse]:
                    continue
                if gains[better] < gains[worse]:
                    better, worse = worse, better
                lead = scores[better] - scores[worse]
                stake = (gains[better] - gains[worse]) * (discounts[upper] - discounts[lower]) / ideal
                if by_distance:
                    stake /= 0.01 + abs(lead)
                doubt = 1 / (1 + math.exp(lead))
                pull = stake * doubt
                gradient[better] -= pull
                gradient[worse] += pull
                curvature[better] += pull * (1 - doubt)
                curvature[worse] += pull * (1 - doubt)
                total_pull += 2 * pull
        if normalize and total_pull > 0:
            factor = math.log1p(total_pull) / (math.log(2) * total_pull)
            for row in own:
                gradient[row] *= factor
                curvature[row] *= factor


with suppress(RuntimeError):  # no folder is writable: compile in each process instead
    add_lambdas.enable_caching()
