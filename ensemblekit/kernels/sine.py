"""Sine waves through points. Unlike a matrix product, this gives a row the same bits in any batch."""

import math

import numpy as np

from ensemblekit.contracts import Floats
from ensemblekit.kernels import helper, kernel, read_only

PER_PI = 1 / math.pi
TAYLOR = tuple((-1) ** term / math.factorial(2 * term + 1) for term in reversed(range(10)))


def _sine(angle: float) -> float:
    """It vectorises, which a call to the C library's would not."""
    half_turns = np.rint(angle * PER_PI)
    rest, series = angle - half_turns * math.pi, 0.0
    for coefficient in TAYLOR:
        series = series * (rest * rest) + coefficient
    is_even = half_turns == 2 * np.rint(half_turns / 2)
    return float(series * (rest if is_even else -rest))


sine = helper(_sine, forceinline=True, fastmath={"contract"})


def wave_heights(points: Floats, frequencies: Floats, phases: Floats) -> Floats:
    """`sin(points @ frequencies + phases)`."""
    heights = np.empty((len(points), len(phases)))
    arrays = (read_only(np.ascontiguousarray(array)) for array in (points, frequencies, phases))
    _fill_heights(*arrays, heights)  # type: ignore[call-arg]
    return heights


@kernel
def _fill_heights(points: Floats, frequencies: Floats, phases: Floats, heights: Floats) -> None:
    for row in range(len(points)):
        angles = heights[row]
        for wave in range(len(angles)):
            angles[wave] = phases[wave]
        for axis in range(len(frequencies)):
            position, along = points[row, axis], frequencies[axis]
            if position:  # most flags are 0
                for wave in range(len(angles)):
                    angles[wave] += position * along[wave]
        for wave in range(len(angles)):
            angles[wave] = sine(angles[wave])
