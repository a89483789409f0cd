"""Exact floating-point sums.

Values that are rounded to a common power-of-two grid add without error while their total stays below
2**53 grid steps. Threads and machines can then add them in any order and get the same bits.
"""

from ensemblekit.kernels import inlined
from ensemblekit.kernels.intrinsics import bits_as_float, float_as_bits

EXPONENT_BITS = 0x7FF << 52
STEP = 2.0**-52  # the grid's step, as a share of its rounder


@inlined
def rounder_for(magnitude: float) -> float:
    """The number that `on_grid` takes, for values whose absolute sum is at most `magnitude`."""
    # The odd factor keeps round totals, such as 1, away from the boundary between two grids.
    power_of_two: float = bits_as_float(float_as_bits(magnitude * 1.0123) & EXPONENT_BITS)
    return 6.0 * power_of_two


@inlined
def on_grid(value: float, rounder: float) -> float:
    return (value + rounder) - rounder


@inlined
def to_bits(value: float, n_bits: int) -> float:
    """The value rounded to this many significant bits, by Veltkamp's split."""
    split = value * ((1 << 53 - n_bits) + 1)
    return split - (split - value)
