"""Packed cells: the sums of some rows, as integers.

The first lane holds the weight in grid steps, with the row count above it. The others hold each output's response in
steps. One output makes a *pair*, and so do two classes, since the second has the rest of the weight. Wider cells are
padded to a multiple of four lanes.
"""

from typing import NamedTuple

from ensemblekit.kernels import inlined
from ensemblekit.kernels.grid import GRID_BITS, as_steps, from_steps

PAIR, QUAD = 2, 4


class Grid(NamedTuple):
    """How one tree's cells are packed."""

    weight_rounder: float
    response_rounder: float
    weight_bits: int


def weight_bits_for(n_rows: int) -> int:
    """What the count leaves of a positive 64-bit integer."""
    return min(GRID_BITS, 63 - n_rows.bit_length())


@inlined
def cell_width(n_outputs: int, are_classes: bool) -> int:
    return PAIR if n_outputs <= 1 + are_classes else (n_outputs + QUAD) & -QUAD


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
def steps_in(packed: int, grid: Grid) -> int:
    return packed & (1 << grid.weight_bits) - 1


@inlined
def weight_in(packed: int, grid: Grid) -> float:
    return from_steps(steps_in(packed, grid), grid.weight_rounder)


@inlined
def response_in(packed: int, grid: Grid) -> float:
    return from_steps(packed, grid.response_rounder)
