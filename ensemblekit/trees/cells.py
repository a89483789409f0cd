"""Cells packed into two integers, the form in which rows are entered and histograms are summed and stored.

The first integer holds the weight in grid steps, with the row count above it. The second holds the response in steps.
That is half the memory of a cell of floats, so twice as many stay in cache, and one vector addition still adds a row.
"""

from typing import NamedTuple

from ensemblekit.kernels import inlined
from ensemblekit.kernels.grid import GRID_BITS, as_steps, from_steps
from ensemblekit.kernels.intrinsics import quad

PAIR = 2


class Grid(NamedTuple):
    """How one tree's cells are packed."""

    weight_rounder: float
    response_rounder: float
    weight_bits: int


def weight_bits_for(n_rows: int) -> int:
    """What the count leaves of a positive 64-bit integer."""
    return min(GRID_BITS, 63 - n_rows.bit_length())


@inlined
def weight_steps(weight: float, grid: Grid) -> int:
    """Any weight is at least a step, or rows whose weights all round to 0 would seem to gain without bound."""
    return max(as_steps(weight, grid.weight_rounder), int(weight > 0))


@inlined
def with_count(count: int, steps: int, grid: Grid) -> int:
    return (count << grid.weight_bits) + steps


@inlined
def count_in(packed: int, grid: Grid) -> int:
    return packed >> grid.weight_bits


@inlined
def weight_in(packed: int, grid: Grid) -> float:
    return from_steps(packed & (1 << grid.weight_bits) - 1, grid.weight_rounder)


@inlined
def response_in(packed: int, grid: Grid) -> float:
    return from_steps(packed, grid.response_rounder)


@inlined
def as_quad(count: float, weight: float, response: float) -> float:
    """The cell of floats, for a single output or for two classes."""
    cell: float = quad(count, weight, response, weight - response)
    return cell
