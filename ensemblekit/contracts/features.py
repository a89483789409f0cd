"""The checked columns that learners and members read."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from threading import RLock
from typing import Any, NamedTuple

import numpy as np

from ensemblekit.contracts.arrays import Array, Floats, Ints, Rows
from ensemblekit.contracts.workers import Workers, blocks


class Block(NamedTuple):
    """Consecutive training rows, from number `first` on."""

    first: int
    values: Any
    weight: Floats | None
    target: Array | None

    def take(self, rows: Rows) -> Block:
        weight, target = (None if own is None else own[rows] for own in (self.weight, self.target))
        return Block(self.first, self.values[rows], weight, target)

    @classmethod
    def joined(cls, parts: Sequence[Block]) -> Block:
        """The rows of dense blocks, end to end."""
        values, weight, target = (
            None if own[0] is None else np.concatenate(own) for own in list(zip(*parts, strict=True))[1:]
        )
        return cls(parts[0].first, values, weight, target)


class Features:
    """Rows of numbers, with a store for what is derived from them, such as bins.

    Attributes:
        n_levels: For each column, how many levels it has if it is categorical, and 0 if it is ordered.
        is_time: For each column, whether it holds dates or durations, in microseconds.
        names: The columns' names, or None if the user's data had none.
        origin: The whole table of which this is a subset; itself otherwise.
        weight: The user's sample weights, or None.
        offset: What each row adds to its scores, or None.
        guide: For the whole training table, its target and number of classes, which a preparation may consult.

    >>> features = Features(np.array([[1.0, 2.0], [3.0, 4.0]]))
    >>> features.derived("means", lambda: features.values.mean(axis=0))
    array([2., 3.])
    """

    def __init__(
        self,
        values: Any,
        n_levels: Ints | None = None,
        names: tuple[Any, ...] | None = None,
        *,
        is_time: Array | None = None,
        weight: Floats | None = None,
        offset: Floats | None = None,
        row_numbers: Ints | None = None,
        source: Callable[[Ints, Ints | None], Any] | None = None,
    ) -> None:
        self.n_rows, self.n_columns = values.shape
        self.n_levels = np.zeros(self.n_columns, np.int64) if n_levels is None else n_levels
        self.is_time = np.zeros(self.n_columns, bool) if is_time is None else is_time
        self.names, self.weight, self.offset = names, weight, offset
        self.guide: tuple[Array, int] | None = None
        self._source, self._row_numbers = source, row_numbers
        self._subset: tuple[Features, Rows] | None = None
        self._store: dict[Hashable, Any] = {"values": values}
        self._lock = RLock()

    def __len__(self) -> int:
        return int(self.n_rows)

    @property
    def values(self) -> Any:
        """(rows, columns) of float32 or float64: a read-only array, or a SciPy CSR array for sparse input.

        NaN is missing. A categorical column holds the number of each row's level.
        """
        if "values" in self._store:
            return self._store["values"]
        return self.derived("values", lambda: self._store["values"], lambda values, rows: values[rows])

    @property
    def is_sparse(self) -> bool:
        """Whether `values` is a sparse array."""
        return not isinstance(self.values, np.ndarray)

    @property
    def origin(self) -> Features:
        """The whole table of which this is a subset; itself otherwise."""
        return self._subset[0].origin if self._subset else self

    @property
    def total_rows(self) -> int:
        """The number of rows, with those that other workers of a cluster hold."""
        return len(self)

    @property
    def total_weight(self) -> float:
        """The sum of the sample weights, with those that other workers of a cluster hold."""
        return self.derived("weight", lambda: float(len(self) if self.weight is None else self.weight.sum()))

    @property
    def effective_rows(self) -> float:
        """The number of rows, or of the rows that integer weights stand for."""
        return max(self.total_rows, self.total_weight)

    @property
    def row_numbers(self) -> Ints:
        """Each row's position in the table that the user gave."""
        return self._numbers_of(np.arange(len(self)))

    def _numbers_of(self, numbers: Ints) -> Ints:
        if not self._subset:
            return numbers if self._row_numbers is None else self._row_numbers[numbers]
        parent, own = self._subset
        return parent._numbers_of(own.start + numbers if isinstance(own, slice) else own[numbers])

    def frame(self, columns: Ints | None = None) -> Any:
        """These rows, with all or some columns, as the user's kind of dataframe; None if the user gave an array."""
        return self._source(self.row_numbers, columns) if self._source else None

    def take(self, rows: Rows) -> Features:
        """A subset, by row numbers or a slice. Nothing is copied until it is read."""
        if isinstance(rows, slice):
            rows = slice(*rows.indices(len(self))[:2])
        subset = object.__new__(Features)
        vars(subset).update(vars(self), _subset=(self, rows), guide=None, _store={}, _lock=RLock())
        subset.n_rows = rows.stop - rows.start if isinstance(rows, slice) else len(rows)
        subset.weight = None if self.weight is None else self.weight[rows]
        subset.offset = None if self.offset is None else self.offset[rows]
        return subset

    def as_block(self) -> Block:
        """All the rows, with the target of `guide`."""
        return Block(0, self.values, self.weight, None if self.guide is None else self.guide[0])

    def map_blocks[Value](self, work: Callable[[Block], Value], workers: Workers) -> Iterable[Value]:
        """What `work` makes of each block of the rows, in order. It runs where the rows are, which may be elsewhere."""
        whole, parts = self.as_block(), blocks(len(self), -(-len(self) // workers.n_threads))
        return workers.map(lambda rows: work(whole.take(rows)._replace(first=rows.start)), parts)

    def derived[Value](
        self, key: Hashable, build: Callable[[], Value], take: Callable[[Value, Rows], Value] | None = None
    ) -> Value:
        """What `build` returns, computed once for each `key`.

        If `take` is given and a table of which this is a subset has the value already, that one is cut down instead.
        """
        if key not in self._store:
            with self._lock:
                if key not in self._store:
                    inherited = self._inherit(key, take) if take else None
                    self._store[key] = build() if inherited is None else inherited
        value: Value = self._store[key]
        return value

    def keep(self, key: Hashable, value: Any) -> None:
        """Give `derived` a value that was computed elsewhere."""
        self._store[key] = value

    def _inherit(self, key: Hashable, take: Callable[[Any, Rows], Any]) -> Any:
        if not self._subset:
            return None
        parent, rows = self._subset
        whole = parent._store[key] if key in parent._store else parent._inherit(key, take)
        return None if whole is None else take(whole, rows)
