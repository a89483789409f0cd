"""Screening for nodes of a few rows, which are most of a deep tree.

A search's work for each column would outweigh that for its rows. Here a vector holds a row's codes in many
columns, with a row's rank in the node as its bin. Only the best then needs a search.
"""

import numpy as np

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.kernels import inlined, u
from ensemblekit.kernels.grid import EXPONENT_BITS
from ensemblekit.kernels.intrinsics import (
    add_to_pair,
    add_to_quad,
    bits_as_float,
    bytes_below,
    choose,
    float_as_bits,
    load_bytes,
    load_pair,
    load_quad,
    quad,
    store_bytes,
    store_quad,
)
from ensemblekit.trees.cells import PAIR, QUAD
from ensemblekit.trees.cuts import rounded, score_cuts
from ensemblekit.trees.node_view import View
from ensemblekit.trees.state import FEW_ROWS, VECTOR, Growth, Scratch


def screen_small_node(growth: Growth, scratch: Scratch, view: View) -> None:
    """Give each of the usual draws that can't win the gain -inf, in `scratch.bounds`."""
    tries, n_rows, running = growth.rules.tries, view.n_rows, scratch.running
    for first in range(0, tries, VECTOR):
        columns, bounds = growth.draws[view.node & 1][first : min(first + VECTOR, tries)], scratch.bounds[first:]
        size = (len(columns) + 1) & -2  # even, so that pairs can move two at a time
        _gather_codes(growth.table.by_column, columns, scratch, n_rows)
        for k in range(n_rows + 1):
            _rank_row(scratch, k if k < n_rows else FEW_ROWS, n_rows)
        for draw in range(len(columns)):  # levels and missing values have other cuts than those of their order
            is_special = growth.table.is_categorical[u(columns[draw])] | (scratch.ranks[FEW_ROWS * VECTOR + draw] > 0)
            bounds[draw] = bits_as_float(EXPONENT_BITS * is_special)
        _sum_by_rank(scratch, n_rows, len(columns), size)
        score_cuts(growth, scratch, view, running, (n_rows - 1) * size, False)
        for draw in range(len(columns)):
            bound = bounds[draw]
            for cut in range(n_rows - 1):
                gain = scratch.gains[cut * size + draw]
                bound = gain if gain > bound else bound
            bounds[draw] = bound
    _keep_the_best(scratch.bounds[:tries])


@inlined
def _gather_codes(by_column: Array, columns: Ints, scratch: Scratch, n_rows: int) -> None:
    for k in range(n_rows):
        row, own = scratch.rows[k], scratch.group[k * VECTOR :]
        for draw in range(len(columns)):
            own[draw] = by_column[u(columns[draw]), row]


@inlined
def _rank_row(scratch: Scratch, k: int, n_rows: int) -> None:
    """In each column, how many rows have a lower code. The row after the last has ones, so it counts the missing."""
    own = load_bytes(scratch.group, k * VECTOR)
    ranks = own - own
    for other in range(n_rows):
        ranks = ranks + bytes_below(load_bytes(scratch.group, other * VECTOR), own)
    store_bytes(scratch.ranks, k * VECTOR, ranks)


@inlined
def _sum_by_rank(scratch: Scratch, n_rows: int, n_columns: int, size: int) -> None:
    """Running sums by rank and then by column."""
    running = scratch.running
    for at in range(n_rows * size * PAIR // QUAD):
        store_quad(running, at * QUAD, quad(0, 0, 0, 0))
    for k in range(n_rows):
        ranks, cell = scratch.ranks[k * VECTOR :], load_pair(scratch.cells, k * PAIR)
        for draw in range(n_columns):
            add_to_pair(running, (ranks[draw] * size + draw) * PAIR, cell)
    for at in range((n_rows - 2) * size * PAIR // QUAD):
        add_to_quad(running, at * QUAD + size * PAIR, load_quad(running, at * QUAD))


@inlined
def _keep_the_best(gains: Floats) -> None:
    """Strike out every finite gain but the first of the highest."""
    best, highest = 0, 0
    for rank in range(len(gains)):
        # Positive floats order as their bits do, which needs no branch. Rounding makes an infinite gain NaN.
        own = float_as_bits(rounded(gains[rank]))
        is_higher = (own > highest) & (own < EXPONENT_BITS)
        best, highest = choose(is_higher, rank, best), choose(is_higher, own, highest)
    for rank in range(len(gains) if highest else 0):
        gains[rank] = choose((gains[rank] < np.inf) & (rank != best), -np.inf, gains[rank])
