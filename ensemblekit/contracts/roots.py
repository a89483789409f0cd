"""Minimising along a line when only the slope is known."""

from collections.abc import Callable

import numpy as np
from scipy.optimize.elementwise import find_root

from ensemblekit.contracts.arrays import Floats, Ints


def descend(slope: Callable[[Floats], Floats], size: int, limit: float, scale: float = 1.0) -> Floats:
    """For `size` separate functions, where each stops falling, going downhill from 0 by at most `limit`.

    `slope` gives all their slopes at once. `scale` is a guess at the distance.
    """
    near = np.zeros(size)
    downhill = -np.sign(slope(near))
    far = downhill * min(scale, limit)
    for _ in range(40):
        falling = slope(far) * downhill < 0
        widen = falling & (np.abs(far) < limit)
        if not widen.any():
            break
        near = np.where(widen, far, near)
        far = np.where(widen, np.clip(4 * far, -limit, limit), far)
    bracketed = np.flatnonzero(~falling & (downhill != 0))

    def slope_of(points: Floats, which: Ints) -> Floats:
        trial = np.zeros(size)
        trial[which] = points
        return slope(trial)[which]

    if len(bracketed):
        ends = np.sort([near[bracketed], far[bracketed]], axis=0)
        tolerances = {"xrtol": 1e-11, "xatol": 1e-13 * scale}
        far[bracketed] = find_root(slope_of, tuple(ends), args=(bracketed,), tolerances=tolerances).x
    return far
