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
from ensemblekit.trees.state import OUTPUTS, QUAD, WEIGHT

POINTER = numba.types.CPointer(numba.float64)
ARGUMENTS = POINTER, numba.int64, numba.int64, numba.int64, POINTER, POINTER, POINTER
N_SETTINGS = 4
_compiling = Lock()


def criterion_address(criterion: Criterion) -> int:
    try:
        with _compiling:
            return int(_compile(criterion.gain).address)
    except Exception as error:  # numba lets some errors of the code that it reads through as they are
        raise PluginError(f"numba can't compile the gain of {criterion!r}: {error}") from error


@cache
def _compile(gain: Callable[..., float]) -> Any:
    loose_math = {"reassoc", "contract"}
    register_jitable(forceinline=True, fastmath=loose_math, error_model="numpy")(gain)

    def score_cuts(running: Any, n_cuts: int, n_lanes: int, n_outputs: int, cell: Any, given: Any, gains: Any) -> None:
        weight, settings = cell[WEIGHT], (given[0], given[1], given[2], given[3])
        if n_outputs == 1:  # with tuples of a fixed size the loop vectorises
            one = (cell[OUTPUTS],)
            for cut in range(n_cuts):
                at = cut * QUAD
                gains[cut] = gain(running[at + WEIGHT], (running[at + OUTPUTS],), weight, one, settings)
        elif n_outputs == 2:
            two = cell[OUTPUTS], cell[OUTPUTS + 1]
            for cut in range(n_cuts):
                at = cut * QUAD
                left = running[at + OUTPUTS], running[at + OUTPUTS + 1]
                gains[cut] = gain(running[at + WEIGHT], left, weight, two, settings)
        else:
            total = numba.carray(cell, n_lanes)[OUTPUTS : OUTPUTS + n_outputs]
            cells = numba.carray(running, (n_cuts, n_lanes))
            for cut in range(n_cuts):
                sums = cells[u(cut)][OUTPUTS : OUTPUTS + n_outputs]
                gains[cut] = gain(cells[u(cut), WEIGHT], sums, weight, total, settings)

    return compile_apart(score_cuts, ARGUMENTS, _version(gain), _nrt=True)


def _version(gain: Callable[..., float]) -> str | None:
    """A fingerprint of the criterion's file, or None if another process couldn't find the same function again."""
    source = Path(inspect.getfile(gain))
    if not source.is_file() or gain.__module__ == "__main__" or "<locals>" in gain.__qualname__:
        return None
    return hashlib.sha256(source.read_bytes() + gain.__qualname__.encode()).hexdigest()[:12]
