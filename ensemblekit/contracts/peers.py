"""The processes that share the rows of one fit."""

from collections.abc import Callable

import numpy as np

from ensemblekit.contracts.arrays import Floats, Ints


class Peers:
    """On a cluster, every worker runs the same fit on its own rows, and they meet here. This class is a fit alone.

    All peers must make the same calls in the same order, from one thread.

    Attributes:
        size: How many there are.

    >>> Peers().merge(3, max)
    3
    """

    size = 1

    def merge[Value](self, value: Value, combine: Callable[[Value, Value], Value]) -> Value:
        """Every peer's value, combined in pairs. All get the same result."""
        return value

    def random(self, rng: np.random.Generator, n_rows: int, counts: Ints | None = None) -> Floats:
        """For each training row here, or each of its `counts` copies, what `rng.random` gives it among all of them."""
        return rng.random(n_rows if counts is None else int(counts.sum()))

    def integers(self, rng: np.random.Generator, n_draws: int, n_rows: int, counts: Ints | None = None) -> Ints:
        """Draw from all the training rows, or their copies. Return the draws that fall here, numbered among ours."""
        return rng.integers(n_rows if counts is None else int(counts.sum()), size=n_draws)


NO_PEERS = Peers()
