"""Many trees as one member."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import groupby, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from attrs import frozen
from scipy.sparse import issparse

from ensemblekit.contracts import Features, Member, PluginError, Workers
from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.contracts.workers import ALONE, blocks
from ensemblekit.data.coder import Coder
from ensemblekit.trees.prediction import Trail, add_trees, add_trees_by_row, needs_walk
from ensemblekit.trees.routes import FIRST_SPLIT, SPLIT_SIZE, Routes
from ensemblekit.trees.routing import last_left_codes
from ensemblekit.trees.shape import COLUMN, RULE, Shape

FEW_ROWS = 16  # they go down the trees one by one
FEW_VALUES = 1 << 17  # sparse rows of this many cells are made dense for that
COPIED_SPLITS = 1 << 17  # so few may be held twice
CODES_PER_JOB, LEAST_ROWS_PER_JOB = 1 << 20, 512  # a job's codes stay in cache
STEPS_PER_THREAD = 400_000  # fewer don't repay starting a thread
INT32 = np.dtype(np.int32)


class Summand(NamedTuple):
    """A tree with its values weighted, and the first of the outputs that they are added to."""

    shape: Shape
    values: Floats
    output: int


@frozen(eq=False)
class Grove:
    """Trees that share their bins, laid out for one kernel call.

    Attributes:
        walks: See `needs_walk`.
        sole: For many outputs, the only one that is not zero in each row of `values`, or -1.
        steps: The work for one row, roughly in values coded and small trees swept.
    """

    coder: Coder
    routes: Routes
    walks: bool | None
    values: Floats
    sole: Ints | None
    steps: int

    @classmethod
    def of(cls, summands: Sequence[Summand]) -> Self:
        shapes, values, outputs = zip(*sorted(summands, key=lambda summand: summand.output), strict=True)
        routes, joined = Routes.of(shapes, list(map(len, values)), outputs), np.concatenate(values)
        coder, walks, sole = _narrow_or_share(shapes, routes), needs_walk(routes), None
        if walks and joined.shape[1] > 3:
            sole = np.where(np.count_nonzero(joined, axis=1) == 1, np.argmax(joined != 0, axis=1), -1).astype(np.int32)
        steps = len(coder.columns) + len(shapes) * (16 if walks else 1)
        return cls(coder, routes, walks, np.ascontiguousarray(joined), sole, steps)

    def adder(self) -> Callable[[Array, Floats], None]:
        """A function that adds to the scores of a few dense rows. It is a closure, since each look-up counts."""
        coder, rest, arguments = self.coder, (*self.routes, self.values), {}
        n_inputs, shape = coder.n_inputs, (3, max(len(coder.columns), len(self.routes.starts)))

        def add(table: Array, total: Floats) -> None:
            if table.shape[1] != n_inputs or table.dtype not in arguments:
                coder.check_width(table)
                arguments[table.dtype] = (*coder.ladder(table), *rest)
            keys, guide, splits, starts, level_sets, oblique, values = arguments[table.dtype]
            scratch = np.empty(shape, INT32)
            add_trees_by_row(table, total, scratch, keys, guide, splits, starts, level_sets, oblique, values)

        return add

    def add_many(self, total: Floats, table: Any, workers: Workers) -> None:
        n_rows = len(total)
        n_shares = min(workers.n_threads, n_rows * self.steps // STEPS_PER_THREAD)
        size = n_rows if issparse(table) else max(LEAST_ROWS_PER_JOB, CODES_PER_JOB // len(self.coder.columns)) | 64
        if n_shares > 1:
            size = min(size, -(-n_rows // n_shares))
        if size >= n_rows:
            self._add_block(total, table)
        else:
            team = workers if n_shares > 1 else ALONE
            team.map(lambda rows: self._add_block(total[rows], table[rows]), blocks(n_rows, size))

    def _add_block(self, total: Floats, table: Any) -> None:
        trail = Trail.for_rows(len(total))
        for rows, codes in self.coder.windows(self.coder.encode(table, ALONE, -len(total) % 32)):
            by_output = np.ascontiguousarray(total[rows].T)
            add_trees(self.routes, self.walks, self.values, self.sole, codes, trail, by_output)
            total[rows] = by_output.T


@frozen(eq=False)
class TreeSum(Member):
    """The sum of many trees. Each output adds its trees in their order, whichever way a row takes."""

    groves: tuple[Grove, ...]
    n_outputs: int

    @classmethod
    def of(cls, summands: Sequence[Summand]) -> Self:
        runs = groupby(
            summands,
            lambda own: (own.shape.binning, own.shape.planes.shape[1], id(own.shape.centres), own.values.shape[1]),
        )
        n_outputs = max(own.output + own.values.shape[1] for own in summands)
        return cls(tuple(Grove.of(list(run)) for _, run in runs), n_outputs)

    def predict(self, features: Features) -> Floats:
        total = np.zeros((len(features), self.n_outputs))
        self.add_to(total, features, 1.0, ALONE)
        return total

    def add_to(self, total: Floats, features: Features, weight: float, workers: Workers) -> None:
        table, n_rows = features.values, features.n_rows
        if total.shape != (n_rows, self.n_outputs):
            raise PluginError(f"Trees of {self.n_outputs} outputs can't be added to scores of shape {total.shape}.")
        if weight != 1:
            total += weight * self.predict(features)
        elif n_rows > FEW_ROWS or (issparse(table) and n_rows * features.n_columns > FEW_VALUES):
            for grove in self.groves:
                grove.add_many(total, table, workers)
        else:
            for add in self._adders:
                add(table.toarray() if issparse(table) else table, total)

    def row_predictor(self) -> Callable[[Array], Floats]:
        adders, shape = self._adders, (1, self.n_outputs)

        def predict(row: Array) -> Floats:
            total = np.zeros(shape)
            for add in adders:
                add(row, total)
            return total

        return predict

    @cached_property
    def _adders(self) -> list[Callable[[Array, Floats], None]]:
        return [grove.adder() for grove in self.groves]


def _narrow_or_share(shapes: Sequence[Shape], routes: Routes) -> Coder:
    """Rewrite the routes for a coder of only the columns and edges that they use, and return that.

    A large forest uses nearly all of them anyway. It keeps its coder, and its splits are held only once.
    """
    splits, coder = routes.splits.reshape(-1, SPLIT_SIZE), shapes[0].binning.coder
    is_full = (
        len(splits) > COPIED_SPLITS and 2 * np.count_nonzero(np.bincount(splits[:, COLUMN].clip(0))) > coder.n_inputs
    )
    if is_full or routes.oblique:
        for shape, (start, stop) in zip(shapes, pairwise(routes.starts[:, FIRST_SPLIT]), strict=True):
            shape.splits = splits[start:stop]
        return coder
    codes = last_left_codes(splits[:, RULE])
    coder, splits[:, COLUMN], new_codes = coder.narrowed(splits[:, COLUMN], codes)
    splits[:, RULE] += 2 * (new_codes - codes)
    return coder
