"""Columns' cells, summed straight from a node's gathered rows.

This serves small nodes, nodes that try few columns, and responses too wide for a stored histogram. Its cost follows
the node's rows and classes, not the number of bins. Each column adds the rows to `scratch.histogram` from a base of
its own, and flags the bins that it fills. Those are then listed, and drained into running sums.
"""

from typing import Any

import numpy as np

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.kernels import helper, inlined, u
from ensemblekit.kernels.intrinsics import (
    add_to_pair,
    add_to_quad,
    count_bits,
    load_pair,
    load_quad,
    lowest_bit,
    pair,
    quad,
    store_pair,
    store_quad,
    take_flags,
)
from ensemblekit.trees.cells import PAIR, QUAD, steps_in
from ensemblekit.trees.node_view import View
from ensemblekit.trees.sparse import SEARCH_COST, SparseCodes, stored_at
from ensemblekit.trees.state import FLAG_RUN, Scratch


@inlined
def add_columns(scratch: Scratch, view: View, codes: Array, segments: Any) -> None:
    """Four at a time where possible: additions to one column's cells wait for each other, or may have to."""
    for first in range(0, len(segments) - 3, 4):
        a, b, c, d = segments[first], segments[first + 1], segments[first + 2], segments[first + 3]
        _add_rows(scratch, view, codes, (a.column, b.column, c.column, d.column), (a.base, b.base, c.base, d.base))
    for own in segments[len(segments) & -4 :]:
        _add_rows(scratch, view, codes, (max(own.column, 0),), (own.base,))


@inlined
def _add_rows(scratch: Scratch, view: View, codes: Array, columns: tuple[int, ...], bases: tuple[int, ...]) -> None:
    histogram, width = scratch.histogram, view.width
    for k in range(view.n_rows if width == PAIR else 0):  # the usual case, with its sizes known to the compiler
        row, cell = scratch.rows[k], load_pair(scratch.cells, k * PAIR)
        for i in range(len(columns)):
            own = bases[i] + codes[u(columns[i]), row]
            scratch.flags[u(own)] = 1
            add_to_pair(histogram, own * PAIR, cell)
    for k in range(view.n_rows if width > PAIR else 0):
        row = scratch.rows[k]
        for i in range(len(columns)):
            own = bases[i] + codes[u(columns[i]), row]
            scratch.flags[u(own)] = 1
            _add_wide_row(scratch, view, k, histogram, own * width)


@inlined
def _add_wide_row(scratch: Scratch, view: View, k: int, histogram: Ints, at: int) -> None:
    if view.by_class:
        packed, lane = scratch.cells[k * PAIR], scratch.cells[k * PAIR + 1]
        histogram[u(at)] += packed
        histogram[u(at + lane)] += steps_in(packed, view.grid)
    else:
        for lane in range(0, view.width, QUAD):
            add_to_quad(histogram, at + lane, load_quad(scratch.cells, k * view.width + lane))


@inlined
def add_sparse_column(sparse: SparseCodes | None, scratch: Scratch, view: View, column: int, base: int) -> bool:
    """Add the rows that both the node and the column have, then the zeros. Tell whether there were any such rows."""
    if sparse is None:
        return False
    start, stop, n_stored = sparse.column_starts[column], sparse.column_starts[column + 1], 0
    if stop - start > SEARCH_COST * view.n_rows:  # find them from whichever side is quicker
        for k in range(view.n_rows):
            scratch.shared[u(n_stored), 0] = k
            scratch.shared[u(n_stored), 1] = at = stored_at(sparse, column, scratch.rows[k])
            n_stored += at >= 0
    else:
        for at in range(start, stop):
            scratch.shared[u(n_stored), 0] = k = scratch.positions[sparse.rows[u(at)]]
            scratch.shared[u(n_stored), 1] = at
            n_stored += k >= 0
    if n_stored:
        _add_stored_rows(sparse, scratch, view, base + sparse.zero_codes[column], base, n_stored)
    return n_stored > 0


@helper
def _add_stored_rows(sparse: SparseCodes, scratch: Scratch, view: View, zero: int, base: int, n_stored: int) -> None:
    """The bin of zero gets what they leave of the node's total."""
    histogram, width, stored = scratch.histogram, view.width, scratch.shifted
    for lane in range(width):
        stored[lane] = 0
    for i in range(n_stored):
        k, own = scratch.shared[i, 0], base + sparse.codes[u(scratch.shared[i, 1])]
        scratch.flags[u(own)] = 1
        if width == PAIR:
            add_to_pair(histogram, own * PAIR, load_pair(scratch.cells, k * PAIR))
            add_to_pair(stored, 0, load_pair(scratch.cells, k * PAIR))
        else:
            _add_wide_row(scratch, view, k, histogram, own * width)
            _add_wide_row(scratch, view, k, stored, 0)
    for lane in range(width):
        histogram[u(zero * width + lane)] += scratch.whole[lane] - stored[lane]
    scratch.flags[u(zero)] = histogram[u(zero * width)] != 0


@inlined
def take_flagged(scratch: Scratch, base: int, n_bins: int, n_filled: int) -> int:
    """Append the flagged bins to `scratch.filled`, and clear the flags. Return the list's new length."""
    for first in range(base, base + n_bins, FLAG_RUN):
        bits, at = take_flags(scratch.flags, first), n_filled
        n_filled += count_bits(bits)
        while True:  # four at a time, even past the last, so that the number of turns is easier to foresee
            for k in range(4):
                scratch.filled[u(at + k)], bits = first + lowest_bit(bits), bits & bits - 1
            at += 4
            if not bits:
                break
    return n_filled


@helper
def sort_flagged(scratch: Scratch, codes: Array, rows: Array, base: int, start: int) -> int:
    """`take_flagged`, where sorting a few codes beats looking through very many flags."""
    size = 0
    for row in rows:
        scratch.gains[u(size)] = own = base + codes[row]
        size += scratch.flags[u(own)]
        scratch.flags[u(own)] = 0
    for i in range(size):
        scratch.filled[u(start + place_among(scratch.gains[:size], i))] = scratch.gains[i]
    return start + size


@inlined
def drain(scratch: Scratch, n_filled: int, width: int) -> None:
    """Empty the filled cells of the scratch histogram into running sums."""
    histogram, total = scratch.histogram, pair(0, 0)
    for i in range(n_filled if width == PAIR else 0):
        at = scratch.filled[i] * PAIR
        total = total + load_pair(histogram, at)
        store_pair(scratch.running, i * PAIR, total)
        store_pair(histogram, at, pair(0, 0))
    for lane in range(0, width if width > PAIR else 0, QUAD):
        totals = quad(0, 0, 0, 0)
        for i in range(n_filled):
            at = scratch.filled[i] * width + lane
            totals = totals + load_quad(histogram, at)
            store_quad(scratch.running, i * width + lane, totals)
            store_quad(histogram, at, quad(0, 0, 0, 0))


@inlined
def gather_codes(scratch: Scratch, codes: Array, n_rows: int) -> tuple[int, int]:
    """Copy the rows' codes to `scratch.gathered`. Return the lowest and the highest."""
    lowest, highest = np.inf, 0.0  # as floats, whose minimum the compiler doesn't turn into a branch
    for k in range(n_rows):
        scratch.gathered[k] = code = codes[scratch.rows[k]]
        lowest, highest = code if code < lowest else lowest, code if code > highest else highest
    return int(lowest), int(highest)


@inlined
def sum_sides(scratch: Scratch, view: View, last_left_code: int, sides: Ints) -> None:
    """Two running sums, for gathered codes that are to have only this cut. The second has only its first lane."""
    codes, cells = scratch.gathered, scratch.cells
    if view.width == PAIR:
        packed = response = 0
        for k in range(view.n_rows):
            mask = -int(codes[k] <= last_left_code)
            packed, response = packed + (cells[k * PAIR] & mask), response + (cells[k * PAIR + 1] & mask)
        store_pair(sides, 0, pair(packed, response))
    else:
        for lane in range(0, view.width, QUAD):
            store_quad(sides, lane, quad(0, 0, 0, 0))
        for k in range(view.n_rows):
            _add_wide_row(scratch, view, k, sides, view.width * (codes[k] > last_left_code))
    sides[u(view.width)] = view.packed


@inlined
def place_among(keys: Floats, index: int) -> int:
    """Where one of some distinct keys comes in their order. For a few hundred, counting beats a sort's branches."""
    place, own = 0, keys[index]
    for i in range(len(keys)):
        place += keys[i] < own
    return place
