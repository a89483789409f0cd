"""Which way a row goes at a split: the one rule that growing and predicting share.

A split is a column and a rule. The missing code is 0.

- `rule >= 0` is `2 * cut + wrap`: go right if `code - wrap`, as an unsigned number, is above `cut`.
  With `wrap` 1 the missing code becomes the largest number, so it goes right.
- `rule < 0` is `~index` of a level set: go right if the code's bit is set.
- If the column is `OBLIQUE`, the rule is the index of a plane: a threshold, then pairs of column and coefficient.
"""

import math

from numba import uint8, uint32

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.kernels import inlined, u
from ensemblekit.kernels.intrinsics import holds_bytes

OBLIQUE = -1


@inlined
def ordered_rule(last_left_code: int, missing_goes_right: bool) -> int:
    wrap = 1 if missing_goes_right else 0
    return 2 * (last_left_code - wrap) + wrap


def last_left_codes(rules: Ints) -> Ints:
    """What `ordered_rule` was given. A rule changes by 2 for each step that this code moves."""
    codes: Ints = (rules + 1) >> 1
    return codes


@inlined
def is_above(codes: Array, row: int, rule: int) -> bool:
    if holds_bytes(codes):  # byte-wide arithmetic handles 32 rows in one instruction
        return bool(uint8(codes[u(row)] - uint8(rule & 1)) > uint8(rule >> 1))
    return bool(uint32(codes[u(row)] - (rule & 1)) > uint32(rule >> 1))


@inlined
def is_in_set(level_sets: Array, index: int, code: int) -> bool:
    return has_bit(level_sets[u(index), u(byte_of(code))], code)


@inlined
def byte_of(code: int) -> int:
    """Which byte of a level set has the code's bit."""
    return code >> 3


@inlined
def has_bit(byte: int, code: int) -> bool:
    return bool(uint8(byte) & uint8(1 << (code & 7)))


@inlined
def plane_term(centres: Floats, code: int, coefficient: float) -> float:
    centre = float(centres[u(code)])
    if math.isnan(centre):  # a category: the coefficient's low digits pick a random half of the levels
        centre = 2.0 * (int(code * coefficient * 1e6) & 1) - 1.0
    return coefficient * centre


@inlined
def is_beyond(centres: Floats | None, plane: Floats, by_column: Array, first_cell: Ints, row: int) -> bool:
    """Whether the row's projection on the plane's direction is above its threshold."""
    total = 0.0
    if centres is not None:
        for term in range(1, len(plane), 2):
            column = u(plane[u(term)])
            total += plane_term(centres[first_cell[column] :], by_column[column, u(row)], plane[u(term + 1)])
    return bool(total > plane[0])
