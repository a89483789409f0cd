"""Kernels that turn values into bin codes.

A value's code is the number of its column's floors that it reaches; a floor is the lowest value of a bin. The floors
form the lowest rung of a ladder, and each higher rung has every eighth key of the one below. So one comparison with
eight keys leads down a rung. NaN ends each rung, and reaches no floor itself.
"""

from ensemblekit.contracts.arrays import Array, Ints
from ensemblekit.kernels import inlined, kernel, u
from ensemblekit.kernels.intrinsics import count_reached, prefetch

MISSING = 0
FAN_BITS = 3
TILE = 64  # rows coded at a time, so that they stay in cache while their columns are read
AHEAD = 48  # values; the processor doesn't foresee reads that go along so many rows at once
#: A row of a ladder's `guide`: the column of the values, its number of levels if it is categorical, its top rung,
#: and where each rung starts in `keys`. A categorical column's only rung holds the code of each level.
SOURCE, N_LEVELS, TOP, RUNGS = range(4)


@kernel
def encode_rows(values: Array, keys: Array, guide: Ints, codes: Array, first_row: int) -> None:
    row_step, column_step = values.strides[0] // values.itemsize, values.strides[1] // values.itemsize
    for start in range(0, len(values), TILE):
        size = min(TILE, len(values) - start)
        for column in range(len(guide)):
            own, out = guide[column], codes[column][first_row + start :]
            some, n_levels, top = values[start:, own[SOURCE]], own[N_LEVELS], own[TOP]
            for i in range(column & 7, size, 8):
                prefetch(values, (start + i) * row_step + own[SOURCE] * column_step + AHEAD)
            at = own[RUNGS + top]
            if n_levels:
                for i in range(size):
                    out[i] = _level_code(keys, at, n_levels, some[i])
                continue
            for i in range(size):
                out[i] = _down_a_rung(keys, at, 0, some[i])
            for rung in range(top - 1, -1, -1):
                at = own[RUNGS + rung]
                for i in range(size):
                    out[i] = _down_a_rung(keys, at, out[i], some[i])


@kernel
def encode_stored(values: Array, columns: Ints, keys: Array, guide: Ints, codes: Array) -> None:
    """The codes of a sparse matrix's values. `columns` are rows of `guide`."""
    for i in range(len(codes)):
        codes[i] = code_of(keys, guide[u(columns[i])], values[i])


@kernel
def write_stored(row_starts: Ints, columns: Ints, codes: Array, is_by_column: bool, window: Array) -> None:
    """Put a code at each stored position of some CSR rows: the position's own, or its column's."""
    for row in range(len(row_starts) - 1):
        for at in range(row_starts[row], row_starts[row + 1]):
            window[u(columns[u(at)]), row] = codes[u(columns[u(at)] if is_by_column else at)]


@inlined
def code_of(keys: Array, guide: Ints, value: float) -> int:
    """For one value, given its column's row of the guide."""
    if guide[N_LEVELS]:
        return _level_code(keys, guide[RUNGS], guide[N_LEVELS], value)
    code = 0
    for rung in range(guide[TOP], -1, -1):
        code = _down_a_rung(keys, guide[u(RUNGS + rung)], code, value)
    return code


@inlined
def _level_code(keys: Array, start: int, n_levels: int, level: float) -> int:
    return int(keys[u(start + int(level))]) if 0 <= level < n_levels else MISSING


@inlined
def _down_a_rung(keys: Array, start: int, reached_above: int, value: float) -> int:
    """How many of a rung's keys the value reaches."""
    known = reached_above << FAN_BITS
    return int(known + count_reached(keys, start + known, value))
