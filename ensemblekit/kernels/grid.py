"""Exact floating-point sums.

Values that are rounded to a common power-of-two grid add without error while their total stays below
2**53 grid steps. Threads and machines can then add them in any order and get the same bits.
"""

from ensemblekit.kernels import inlined
from ensemblekit.kernels.intrinsics import bits_as_float, float_as_bits

EXPONENT_BITS = 0x7FF << 52
GRID_BITS = 51
STEP = 2.0**-52  # the grid's step, as a share of its rounder


@inlined
def rounder_for(magnitude: float, n_bits: int) -> float:
    """What `on_grid` takes, such that values of absolute sum `magnitude` stay under 2**n_bits steps."""
    # The odd factor keeps round totals, such as 1, away from the boundary between two grids.
    power_of_two: float = bits_as_float(float_as_bits(max(magnitude * 1.0123, 1e-300)) & EXPONENT_BITS)
    return power_of_two * (6 << GRID_BITS - n_bits)


@inlined
def on_grid(value: float, rounder: float) -> float:
    return (value + rounder) - rounder


@inlined
def as_steps(value: float, rounder: float) -> int:
    """The value on the grid, as a whole number of steps. Near the rounder, neighbouring floats are a step apart."""
    return int(float_as_bits(value + rounder) - float_as_bits(rounder))


@inlined
def from_steps(steps: int, rounder: float) -> float:
    return float(bits_as_float(float_as_bits(rounder) + steps) - rounder)


@inlined
def to_bits(value: float, n_bits: int) -> float:
    """The value rounded to this many significant bits, by Veltkamp's split."""
    split = value * ((1 << 53 - n_bits) + 1)
    return split - (split - value)
