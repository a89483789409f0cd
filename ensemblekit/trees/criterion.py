"""Compile a criterion into a loop over a column's cuts.

The grower calls that loop by its address, so a new criterion compiles in a moment and the grower not again.
"""

import hashlib
import inspect
import math
from collections.abc import Callable
from functools import cache
from pathlib import Path
from threading import Lock
from types import FunctionType
from typing import Any

import numba
from numba.extending import register_jitable

from ensemblekit.contracts import Criterion, PluginError
from ensemblekit.kernels import inlined, u
from ensemblekit.kernels.compiling import compile_apart
from ensemblekit.kernels.intrinsics import bits_as_float, choose, float_as_bits
from ensemblekit.trees.cells import PAIR, response_in, weight_in
from ensemblekit.trees.node_view import VIEW_REFERENCE, View, is_allowed
from ensemblekit.trees.state import OUTPUTS, WEIGHT

Gain = Callable[..., float]

INT, INTS, FLOATS = numba.int64, numba.types.CPointer(numba.int64), numba.types.CPointer(numba.float64)
MANY = 3  # outputs
N_SETTINGS = 4
_compiling = Lock()


def settings_of(criterion: Criterion) -> tuple[float, ...]:
    return (*criterion.settings, *[0.0] * N_SETTINGS)[:N_SETTINGS]


def criterion_address(criterion: Criterion, n_outputs: int, are_classes: bool) -> int:
    """The address of `_scoring_loop`, compiled for this criterion and this kind of response."""
    try:
        with _compiling:
            kind = n_outputs if n_outputs <= 1 + are_classes else MANY
            return int(_scoring_loop(criterion.gain, kind, tuple(map(bool, settings_of(criterion)))).address)
    except Exception as error:  # numba lets some errors of the code that it reads through as they are
        raise PluginError(f"numba can't compile the gain of {criterion!r}: {error}") from error


@cache
def _scoring_loop(gain: Gain, kind: int, is_set: tuple[bool, ...]) -> Any:
    """Writes the gain of each packed cell, and after them the highest if that is positive.

    The compiler is told which settings are 0, so that it can leave out their work.
    """
    a, b, c, d = is_set
    # A cut of pairs may fall in the vectorised part of its loop or in the rest, and must get the same bits in both.
    pair_gain, wide_gain = _callable(gain, {"nsz"}), _callable(gain, {"nsz", "reassoc", "contract"})

    def score_pairs(
        cells: Any, n_cuts: int, are_allowed: bool, view: View, total: Any, settings: Any, gains: Any
    ) -> int:
        """With tuples of a fixed size the loop vectorises."""
        weight, first, second, highest = total[WEIGHT], total[OUTPUTS], total[OUTPUTS + 1], 0
        for cut in range(n_cuts):
            packed = cells[cut * PAIR]
            left_weight, left = weight_in(packed, view.grid), response_in(cells[cut * PAIR + 1], view.grid)
            if kind == 1:
                own = pair_gain(left_weight, (left,), weight, (first,), settings)
            else:
                own = pair_gain(left_weight, (left, left_weight - left), weight, (first, second), settings)
            gains[cut] = own = choose(are_allowed | is_allowed(view, packed), own, -math.inf)
            highest = max(highest, float_as_bits(own))  # positive floats order as their bits do
        return highest

    inlined(score_pairs)

    def score_cuts(
        cells: Any, n_cuts: int, are_allowed: int, view: View, total: Any, given: Any, sums: Any, gains: Any
    ) -> None:
        settings = given[0] if a else 0.0, given[1] if b else 0.0, given[2] if c else 0.0, given[3] if d else 0.0
        highest, width = 0, view.width
        if width == PAIR and are_allowed:
            highest = score_pairs(cells, n_cuts, True, view, total, settings, gains)
        elif width == PAIR:
            highest = score_pairs(cells, n_cuts, False, view, total, settings, gains)
        elif kind == MANY:
            for lane in range(n_cuts * width):
                sums[lane] = response_in(cells[lane], view.grid)
            whole, lefts = numba.carray(total, OUTPUTS + view.n_outputs)[OUTPUTS:], numba.carray(sums, (n_cuts, width))
            for cut in range(n_cuts):
                packed, own = cells[cut * width], -math.inf
                if is_allowed(view, packed):
                    left = lefts[u(cut)][1 : 1 + view.n_outputs]
                    own = wide_gain(weight_in(packed, view.grid), left, total[WEIGHT], whole, settings)
                gains[cut], highest = own, max(highest, float_as_bits(own))
        gains[n_cuts] = bits_as_float(highest)

    version, arguments = (
        _version(gain),
        (INTS, INT, INT, VIEW_REFERENCE, FLOATS, FLOATS, FLOATS, FLOATS),
    )
    return compile_apart(score_cuts, arguments, version and f"{version}_{kind}_{a:d}{b:d}{c:d}{d:d}", _nrt=True)


def _callable(gain: Gain, fastmath: set[str]) -> Gain:
    """A copy that compiled code can call."""
    copy = FunctionType(gain.__code__, gain.__globals__, gain.__name__, gain.__defaults__, gain.__closure__)
    register_jitable(forceinline=True, fastmath=fastmath, error_model="numpy")(copy)
    return copy


def _version(gain: Gain) -> str | None:
    """A fingerprint of the criterion's file, or None if another process couldn't find the same function again."""
    source = Path(inspect.getfile(gain))
    if not source.is_file() or gain.__module__ == "__main__" or "<locals>" in gain.__qualname__:
        return None
    return hashlib.sha256(source.read_bytes() + gain.__qualname__.encode()).hexdigest()[:12]
