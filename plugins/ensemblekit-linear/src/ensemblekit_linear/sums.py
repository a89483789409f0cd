"""The compiled pass over the rows."""

from contextlib import suppress

import numba

from ensemblekit.contracts import Floats, Ints


@numba.njit(nogil=True)  # type: ignore[untyped-decorator]
def add_sums(
    first: Ints, values: Floats, columns: Ints, weight: Floats, weighted_response: Floats, gram: Floats, moments: Floats
) -> None:
    """Add both sides of these columns' normal equations. `gram[d, i]` is the entry for the cells i + d and i."""
    width = values.shape[2]
    for column in columns:
        for row in range(len(weight)):
            cell = first[column, row]
            for shift in range(width):
                value = values[column, row, shift]
                moments[cell + shift] += value * weighted_response[row]
                for other in range(shift, width):
                    gram[other - shift, cell + shift] += weight[row] * value * values[column, row, other]


with suppress(RuntimeError):  # no folder is writable: compile in each process instead
    add_sums.enable_caching()
