"""An exponential that vectorises; a call to the C library's would stop that."""

import math

import numpy as np

from ensemblekit.contracts import Floats
from ensemblekit.kernels import helper, kernel, read_only
from ensemblekit.kernels.intrinsics import bits_as_float, float_as_bits

LOG2_E, LN2_HIGH, LN2_LOW = 1.4426950408889634, 0.6931471803691238, 1.9082149292705877e-10
ROUNDER = 1.5 * 2.0**52  # adding it leaves the nearest integer in the low bits
C2, C3, C4, C5, C6, C7, C8, C9, C10, C11, C12 = (1 / math.factorial(power) for power in range(2, 13))


def _exp(x: float) -> float:
    """e**x to about 1e-15, with x clipped to ±700."""
    x = -700.0 if x < -700.0 else (700.0 if x > 700.0 else x)
    rounded = x * LOG2_E + ROUNDER
    twos = rounded - ROUNDER
    r = x - twos * LN2_HIGH - twos * LN2_LOW
    r2 = r * r
    r4 = r2 * r2
    low = 1.0 + r + r2 * (C2 + r * C3)
    middle = C4 + r * C5 + r2 * (C6 + r * C7)
    high = C8 + r * C9 + r2 * (C10 + r * C11) + r4 * C12
    power: float = bits_as_float((float_as_bits(rounded) + 1023) << 52)
    return (low + r4 * (middle + r4 * high)) * power


exp = helper(_exp, forceinline=True, fastmath={"contract"})


def exp_of(values: Floats) -> Floats:
    """`exp` of a whole array."""
    result = np.empty(values.shape)
    _exp_each(read_only(np.ravel(values)), result.reshape(-1))
    return result


@kernel
def _exp_each(values: Floats, result: Floats) -> None:
    for i in range(len(values)):
        result[i] = exp(values[i])
