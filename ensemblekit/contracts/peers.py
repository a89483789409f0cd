"""The processes that share the rows of one fit."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ensemblekit.contracts.arrays import Floats

Value = TypeVar("Value")


class Peers:
    """On a cluster, every worker runs the same fit on its own rows, and they meet here. This class is a fit alone.

    All peers must make the same calls in the same order, from one thread.

    Attributes:
        size: How many there are.

    >>> Peers().merge(3, max)
    3
    """

    size = 1

    def merge(self, value: Value, combine: Callable[[Value, Value], Value]) -> Value:
        """Every peer's value, combined in pairs. All get the same result."""
        return value

    def random(self, rng: np.random.Generator, n_rows: int) -> Floats:
        """For each training row here, the number that `rng.random` would give it among all the training rows."""
        return rng.random(n_rows)


ALONE = Peers()
