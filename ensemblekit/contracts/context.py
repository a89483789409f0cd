"""What every call to a part is told about the fit."""

from collections.abc import Mapping
from functools import cached_property
from hashlib import blake2b
from typing import Any, NamedTuple, Protocol

import numpy as np
from attrs import field, frozen

from ensemblekit.contracts.arrays import Array, Floats, Ints, Rows
from ensemblekit.contracts.errors import DataError
from ensemblekit.contracts.peers import NO_PEERS, Peers
from ensemblekit.contracts.values import changed
from ensemblekit.contracts.workers import Workers


@frozen
class Task:
    """What is to be predicted.

    Attributes:
        n_classes: 0 for regression. Classes are numbered from 0.
        n_targets: How many columns the target has.
        has_offset: Whether `features.offset` is to be added to the scores.

    >>> Task(n_classes=3).n_outputs
    3
    """

    n_classes: int = 0
    n_targets: int = 1
    has_offset: bool = False

    @property
    def n_outputs(self) -> int:
        """The width of a plain prediction: a share for each class, or a value for each target."""
        return self.n_classes or self.n_targets


class Partition(NamedTuple):
    """Rows divided into `size` sets, such as a tree's leaves; `ids` gives each row's set.

    >>> Partition.of(np.array(["b", "a", "b"]))
    Partition(ids=array([0, 1, 0]), size=2)
    """

    ids: Ints
    size: int

    @classmethod
    def of(cls, labels: Array) -> Partition:
        """A set for each distinct label, numbered in the order of their first rows."""
        numbers: dict[Any, int] = {}
        ids = np.array([numbers.setdefault(label, len(numbers)) for label in labels.tolist()], np.intp)
        return cls(ids, len(numbers))


class SideData(dict[str, Array]):
    """Per-row data by name. It notes which names are read, in a set that it shares with its subsets."""

    def __init__(self, arrays: Mapping[str, Array] | None = None, read: set[str] | None = None) -> None:
        super().__init__(arrays or {})
        self.read = set() if read is None else read

    def __getitem__(self, name: str) -> Array:
        self.read.add(name)
        return super().__getitem__(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default

    def __missing__(self, name: str) -> Array:
        raise DataError(
            f"A part of this recipe needs {name!r}, with one value per row. "
            f"Pass it as fit(X, y, {name}=...), and as {name}_val=... with validation data."
        )

    @cached_property
    def groups(self) -> Partition:
        """Kept here because the contexts of all rounds share their side data."""
        if self["groups"].ndim != 1:
            raise DataError(f"groups must be one label per row, not shape {self['groups'].shape}.")
        return Partition.of(self["groups"])


class Reductions(Protocol):
    """Results over all rows that don't depend on the rows' order or on where they are held.

    >>> from ensemblekit.testing import Problem
    >>> reductions = Problem([[0], [1]], [0, 0]).context().reductions
    >>> reductions.sum(np.array([1.0, 5.0]), np.array([2.0, 1.0]), Partition(np.array([0, 0]), 1))
    array([7.])
    """

    def sum(self, values: Floats, weight: Floats, by: Partition) -> Floats:
        """The weighted sum of each set."""

    def max(self, values: Floats, by: Partition) -> Floats:
        """The largest value of each set."""

    def quantile(self, values: Floats, weight: Floats, share: float, by: Partition) -> Floats:
        """The weighted quantile of each set."""


@frozen(eq=False, kw_only=True, slots=False)
class Context:
    """Read-only facts about one call. It may gain fields, so parts never build one themselves.

    Attributes:
        task: What is to be predicted.
        round: The number of the round or member, from 0.
        side: Named per-row data given to `fit`, such as `groups`, aligned with the rows of this call.
        weight: The rows' weights, which the reductions apply.
        row_numbers: In `check_target`, each row's position in the user's table, for messages.
        classes: The user's label for each class number, or None.
        cv: The estimator's `cv` parameter.
        deadline: The `time.monotonic()` at which a long fit should end with what it has, or None.
        workers: The threads that this call may use.
        peers: On a cluster, the workers that hold the other rows. The reductions already take those in.

    >>> from ensemblekit.testing import Problem
    >>> context = Problem([[0], [1], [2]], [0, 0, 0], weight=[2, 1, 1]).context()
    >>> context.mean(np.array([1.0, 4.0, 8.0]), by=Partition(np.array([0, 0, 1]), 2))
    array([2., 8.])
    """

    task: Task
    weight: Floats
    reductions: Reductions
    round: int = 0
    seed: int = 0
    path: tuple[int, ...] = ()
    side: Mapping[str, Array] = field(factory=SideData)
    row_numbers: Ints | None = None
    classes: Array | None = None
    cv: Any = None
    deadline: float | None = None
    workers: Workers = field(factory=Workers)
    peers: Peers = NO_PEERS

    @cached_property
    def rng(self) -> np.random.Generator:
        """The random generator of this round. It depends on the seed and the member, never on the thread."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(*self.path, self.round)))

    @property
    def groups(self) -> Partition:
        """The rows divided by the `groups` given to `fit`, which may be text and in any order. Computed once."""
        return (self.side if isinstance(self.side, SideData) else SideData(self.side)).groups

    def draw_seed(self) -> int:
        """A 63-bit seed for this round, for a generator of the part's own. It is much cheaper to make than `rng`."""
        digest = blake2b(repr((self.seed, self.path, self.round)).encode(), digest_size=8).digest()
        return int.from_bytes(digest) >> 1

    def ensemble_rng(self) -> np.random.Generator:
        """A generator that starts alike in every round, for draws that the members must agree on."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(*self.path, 2**32 - 1)))

    def nested(self, *branch: int, **changes: Any) -> Context:
        """A context for work inside this round, with random draws of its own."""
        return changed(self, path=(*self.path, self.round, *branch), round=0, **changes)

    def take(self, rows: Rows, weight: Floats | None = None) -> Context:
        """The context of a subset of the rows, optionally with other weights."""
        side = SideData({name: values[rows] for name, values in self.side.items()}, getattr(self.side, "read", None))
        return changed(self, side=side, weight=self.weight[rows] if weight is None else weight)

    def sum(self, values: Array, by: Partition | None = None) -> Any:
        """The weighted sum of one value per row: a number, or an array with one for each set of `by`."""
        sums = self.reductions.sum(values, self.weight, by or self._as_one_set)
        return sums if by else float(sums[0])

    def mean(self, values: Array, by: Partition | None = None) -> Any:
        """The weighted mean; 0 for an empty set."""
        return self.sum(values, by) / np.maximum(self.sum(np.ones(len(values)), by), np.finfo(float).tiny)

    def max(self, values: Array, by: Partition | None = None) -> Any:
        """The largest value; -inf for an empty set."""
        largest = self.reductions.max(values, by or self._as_one_set)
        return largest if by else float(largest[0])

    def quantile(self, values: Array, share: float, by: Partition | None = None) -> Any:
        """The lowest value with at least `share` of the weight at or below it; 0 for an empty set."""
        quantiles = self.reductions.quantile(values, self.weight, share, by or self._as_one_set)
        return quantiles if by else float(quantiles[0])

    @property
    def _as_one_set(self) -> Partition:
        return Partition(np.zeros(len(self.weight), np.int32), 1)
