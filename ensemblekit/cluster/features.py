"""Features of which this process has only a part."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ensemblekit.cluster.spread import Spread
from ensemblekit.contracts import DataError, Features, Workers
from ensemblekit.contracts.features import Block


class Absent:
    """In place of values that are not at hand."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self.shape = shape

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, *_: Any, **__: Any) -> Any:
        raise DataError("A part of this recipe reads the values of X, but a cluster keeps only their bins for trees.")

    __getitem__ = __array__


class SpreadFeatures(Features):
    """Training rows of which the client sees only what `map_blocks` brings back, which is enough to learn bins."""

    is_sparse = False

    def __init__(self, rows: Spread, like: Features, n_classes: int) -> None:
        super().__init__(Absent((rows.n_rows, like.n_columns)), like.n_levels, like.names, is_time=like.is_time)
        self.rows, self.guide = rows, (np.empty(0), n_classes)

    def as_block(self) -> Block:
        return Block.joined(list(self.map_blocks(lambda block: block, Workers())))

    def map_blocks[Value](self, work: Callable[[Block], Value], workers: Workers) -> Iterator[Value]:
        return self.rows.map(lambda rows, place: work(place.block_of(rows)))

    def kept(self) -> dict[Any, Any]:
        """What learners have derived from these rows."""
        return {key: value for key, value in self._store.items() if key != "values"}


class Probe(Features):
    """A few rows, whose bins are those of `origin`."""

    origin: Any = None

    def __init__(self, origin: Features, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.origin = origin


class Shard(Features):
    """One worker's part of the training rows, with the size of them all."""

    total_rows: int = 0
    total_weight: float = 0.0

    def __init__(self, total_rows: int, total_weight: float, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.total_rows, self.total_weight = total_rows, total_weight
