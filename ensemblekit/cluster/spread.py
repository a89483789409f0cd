"""The client's view of rows that lie on the workers."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from dask import delayed

from ensemblekit.cluster.watching import stream
from ensemblekit.contracts import DataError, Ints
from ensemblekit.contracts.features import Block
from ensemblekit.orchestration.run import Rowset

Inputs = tuple[Any, dict[str, Any]]  # one partition of X, and of what comes with it by name


def submit_each(client: Any, partitions: dict[int, Inputs], work: Callable[..., Any]) -> list[Any]:
    """Futures of `work(number, X, others)`. Dask computes a partition for that call, and then releases it."""
    shared = delayed(work, traverse=False)
    tasks = [delayed(_in_partition)(shared, number, X, others) for number, (X, others) in partitions.items()]
    return list(client.compute(tasks))


def _in_partition[Value](work: Callable[..., Value], number: int, X: Any, others: dict[str, Any]) -> Value:
    try:
        return work(number, X, others)
    except DataError as error:
        raise type(error)(f"In partition {number}: {error}") from error


class Count(NamedTuple):
    """What one partition holds."""

    n_given: int
    n_rows: int  # those with weight
    weight: float
    is_weighted: bool


class Place(NamedTuple):
    """Where a partition's rows come among all the rows."""

    first: int  # among those with weight
    first_given: int
    n_rows: int
    is_weighted: bool  # whether any partition is

    def block_of(self, rows: Rowset) -> Block:
        sample = rows.sample
        return Block(self.first, sample.features.values, sample.row_weight if self.is_weighted else None, sample.target)


class Spread:
    """Partitions, each of which `read` turns into rows. Those without a row of any weight are left out."""

    def __init__(
        self, client: Any, partitions: Sequence[Inputs], counts: Sequence[Count], read: Callable[..., Rowset]
    ) -> None:
        self.client, self.read, self.places = client, read, {}
        self.n_given = self.n_rows = 0
        self.weight = sum(own.weight for own in counts)
        is_weighted = any(own.is_weighted for own in counts)
        for number, own in enumerate(counts):
            if own.n_rows:
                self.places[number] = Place(self.n_rows, self.n_given, own.n_rows, is_weighted)
            self.n_given, self.n_rows = self.n_given + own.n_given, self.n_rows + own.n_rows
        self.partitions = {number: partitions[number] for number in self.places}
        self.sizes: Ints = np.array([place.n_rows for place in self.places.values()])

    def submit(self, work: Callable[[Rowset, Place], Any], only_first: bool = False) -> list[Any]:
        chosen = dict(list(self.partitions.items())[: 1 if only_first else None])
        return submit_each(self.client, chosen, partial(_on_rows, self.read, self.places, work))

    def map[Value](self, work: Callable[[Rowset, Place], Value], only_first: bool = False) -> Iterator[Value]:
        return stream(self.client, self.submit(work, only_first))


def _on_rows[Value](
    read: Callable[..., Rowset], places: dict[int, Place], work: Callable[..., Value], number: int, *partition: Any
) -> Value:
    rows, place = read(*partition), places[number]
    if len(rows.sample.target) != place.n_rows:
        raise DataError("It has other rows each time that Dask computes it. Call persist() on the data first.")
    return work(rows, place)
