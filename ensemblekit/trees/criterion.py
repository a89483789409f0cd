"""Compile a criterion into a loop over a column's cuts.

The grower calls that loop by its address, so a new criterion compiles in a moment and the grower not again.
"""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import numba
from numba.extending import register_jitable

from ensemblekit.contracts import Criterion, PluginError
from ensemblekit.kernels import u
from ensemblekit.kernels.compiling import compile_apart
from ensemblekit.kernels.intrinsics import bits_as_float, float_as_bits
from ensemblekit.trees.cells import PAIR, Grid, response_in, weight_in
from ensemblekit.trees.state import OUTPUTS, QUAD, RESPONSE_GRID, WEIGHT, WEIGHT_GRID

Gain = Callable[..., float]

INT, INTS, FLOATS = numba.int64, numba.types.CPointer(numba.int64), numba.types.CPointer(numba.float64)
MANY = 3  # outputs
N_SETTINGS = 4
_compiling = Lock()


def criterion_address(criterion: Criterion, loop: Callable[..., Any], n_outputs: int) -> int:
    """The address of `scoring_loop` or `screening_loop`, compiled for this criterion and this many outputs."""
    try:
        with _compiling:
            return int(loop(criterion.gain, min(n_outputs, MANY)).address)
    except Exception as error:  # numba lets some errors of the code that it reads through as they are
        raise PluginError(f"numba can't compile the gain of {criterion!r}: {error}") from error


@cache
def scoring_loop(gain: Gain, width: int) -> Any:
    """Writes the gain of each cut. With tuples of a fixed size the loop vectorises."""

    def score_cuts(running: Any, n_cuts: int, n_lanes: int, n_outputs: int, cell: Any, given: Any, gains: Any) -> None:
        weight, settings = cell[WEIGHT], (given[0], given[1], given[2], given[3])
        if width == 1:
            one = (cell[OUTPUTS],)
            for cut in range(n_cuts):
                at = cut * QUAD
                gains[cut] = gain(running[at + WEIGHT], (running[at + OUTPUTS],), weight, one, settings)
        elif n_outputs == 2:  # a node of many classes may have only two
            two = cell[OUTPUTS], cell[OUTPUTS + 1]
            for cut in range(n_cuts):
                at = cut * QUAD
                left = running[at + OUTPUTS], running[at + OUTPUTS + 1]
                gains[cut] = gain(running[at + WEIGHT], left, weight, two, settings)
        elif width == MANY:
            total = numba.carray(cell, n_lanes)[OUTPUTS : OUTPUTS + n_outputs]
            cells = numba.carray(running, (n_cuts, n_lanes))
            for cut in range(n_cuts):
                sums = cells[u(cut)][OUTPUTS : OUTPUTS + n_outputs]
                gains[cut] = gain(cells[u(cut), WEIGHT], sums, weight, total, settings)

    return _compile(score_cuts, (FLOATS, INT, INT, INT, FLOATS, FLOATS, FLOATS), gain, width)


@cache
def screening_loop(gain: Gain, width: int) -> Any:
    """Writes the top gain of a run of packed running sums, each less one cell, or 0 if that is more."""

    def screen_cuts(
        cells: Any, n_cuts: int, less: int, less_sum: int, scales: Any, bits: int, cell: Any, given: Any, top: Any
    ) -> None:
        weight, first, second, settings = (
            cell[WEIGHT],
            cell[OUTPUTS],
            cell[OUTPUTS + 1],
            (given[0], given[1], given[2], given[3]),
        )
        grid, highest = Grid(scales[WEIGHT_GRID], scales[RESPONSE_GRID], bits), 0
        for cut in range(n_cuts):
            left_weight, left = (
                weight_in(cells[cut * PAIR] - less, grid),
                response_in(cells[cut * PAIR + 1] - less_sum, grid),
            )
            if width == 1:
                own = gain(left_weight, (left,), weight, (first,), settings)
            else:
                own = gain(left_weight, (left, left_weight - left), weight, (first, second), settings)
            highest = max(highest, float_as_bits(own))  # positive floats order as their bits do, and this vectorises
        top[0] = bits_as_float(highest)

    return _compile(screen_cuts, (INTS, INT, INT, INT, FLOATS, INT, FLOATS, FLOATS, FLOATS), gain, width)


def _compile(loop: Callable[..., None], arguments: tuple[Any, ...], gain: Gain, width: int) -> Any:
    _make_callable(gain)
    version = _version(gain)
    return compile_apart(loop, arguments, version and f"{version}_{width}", _nrt=True)


@cache
def _make_callable(gain: Gain) -> None:
    register_jitable(forceinline=True, fastmath={"reassoc", "contract"}, error_model="numpy")(gain)


def _version(gain: Gain) -> str | None:
    """A fingerprint of the criterion's file, or None if another process couldn't find the same function again."""
    source = Path(inspect.getfile(gain))
    if not source.is_file() or gain.__module__ == "__main__" or "<locals>" in gain.__qualname__:
        return None
    return hashlib.sha256(source.read_bytes() + gain.__qualname__.encode()).hexdigest()[:12]
