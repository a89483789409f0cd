"""A fitted tree, and many of them as one member."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from typing import NamedTuple, Self

import numpy as np
from attrs import define, evolve, field, frozen

from ensemblekit.contracts import Context, Features, Formula, LeafMember, Member, PluginError, Sample, Workers
from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.contracts.workers import stripes
from ensemblekit.data.binning import Binning
from ensemblekit.kernels import read_only
from ensemblekit.trees.finishing import monotone_values
from ensemblekit.trees.prediction import MAX_SWEPT_SPLITS, Routes, Trail, add_leaf_values, add_trees, find_leaves
from ensemblekit.trees.state import SET_BYTES


@define(eq=False)
class Shape:
    """A tree without its leaf values.

    Attributes:
        splits: (splits, 4): left child, right child, column and rule. A child is a later split's index, or `~row` of
            the tree's values. Each leaf has its own row, except that a finished tree's pure leaves share their class's.
        level_sets: The bit sets of the categorical splits.
        planes: For an oblique tree, each split's threshold, columns and coefficients.
        centres: For an oblique tree, each code's standardised value.
        gain: The gain of all splits together.
        gain_shares: (splits,) of float32.
        leaf_shares: (leaves,) of float32: each one's share of the training weight, in the order of `splits`.
    """

    binning: Binning
    splits: Ints
    level_sets: Array
    planes: Floats
    centres: Floats | None
    gain: float
    gain_shares: Array
    leaf_shares: Array


class Training(NamedTuple):
    """What a new tree knows of its sample, which spares the step and the scores a pass over the rows."""

    features: Features
    leaves: Ints  # negative for rows outside the bag, until they are asked for
    sample: Sample
    sums: Floats
    weights: Floats
    monotone: Ints | None


@frozen(eq=False)
class Tree(LeafMember):
    """A decision tree on binned columns.

    Attributes:
        values: (leaves, outputs).
        draws: For a regression tree whose leaves hold several targets, one of each leaf's.
    """

    shape: Shape
    values: Floats
    draws: Floats | None = None
    training: Training | None = field(default=None, repr=False)

    @classmethod
    def trained(cls, shape: Shape, values: Floats, training: Training, draws: Floats | None = None) -> Self:
        return cls(shape, _constrained(shape, values, training), draws, training)

    def leaves(self, features: Features) -> Ints:
        if self.training is None or features is not self.training.features:
            return self._route(features)
        leaves = self.training.leaves
        if self.training.sample.counts is not None and leaves.min() < 0:
            leaves[:] = self._route(features)
        return leaves

    def with_values(self, values: Floats) -> Self:
        values = np.asarray(values, float)
        if values.ndim != 2 or len(values) != len(self.values) or not np.isfinite(values).all():
            raise PluginError(
                f"A tree of {len(self.values)} leaves needs a row of finite values for each, not shape {values.shape}."
            )
        return type(self)(self.shape, _constrained(self.shape, values, self.training), None, self.training)

    def leaf_sums(self, values: Floats, sample: Sample, context: Context) -> Floats:
        own = self.training
        if own and own.sample.counts is sample.counts:
            if _is_same_data(values, own.sample.descent):
                return own.sums
            if values.shape[1] == 1 and _is_same_data(values, own.sample.weight):
                return own.weights[:, None]
        return super().leaf_sums(values, sample, context)

    def add_to(self, total: Floats, features: Features, weight: float, workers: Workers) -> None:
        if total.shape != (len(features), self.values.shape[1]):
            raise PluginError(
                f"A tree with values of shape {self.values.shape} can't be added to scores of shape {total.shape}."
            )
        leaves, values = self.leaves(features), np.ascontiguousarray(self.values.T) * weight

        def add_some(rows: slice) -> None:
            for output, own in enumerate(values):
                add_leaf_values(own, leaves[rows], total[rows, output])

        workers.map(add_some, stripes(len(total)))

    def draw(self, features: Features) -> Floats:
        return (self.values if self.draws is None else self.draws).take(self.leaves(features), axis=0)

    def formula(self) -> Formula:
        return Formula(np.zeros(self.values.shape[1]), tree=self)

    def detached(self) -> Self:
        n_leaves, n_outputs = self.values.shape
        if not self.training or self.training.sample.labels is None or n_leaves <= 2 * MAX_SWEPT_SPLITS:
            return type(self)(self.shape, self.values, self.draws)
        # Most leaves of a large classification tree hold one class, and their values would be half of its size.
        is_mixed = (np.count_nonzero(self.values, axis=1) != 1) | (self.values.sum(axis=1) != 1)
        rows = np.where(is_mixed, n_outputs + np.cumsum(is_mixed) - 1, self.values.argmax(axis=1))
        splits = self.shape.splits.copy()
        splits[:, :2][splits[:, :2] < 0] = ~rows
        values = np.concatenate([np.eye(n_outputs), self.values[is_mixed]])
        return evolve(self, shape=evolve(self.shape, splits=splits), values=values, training=None)

    @classmethod
    def bundle(cls, members: Sequence[Self], weights: Floats) -> Member:
        runs = []
        for _, run in groupby(zip(members, weights, strict=True), lambda pair: _routing_key(pair[0].shape)):
            trees, own_weights = zip(*run, strict=True)
            values = np.concatenate([tree.values * weight for tree, weight in zip(trees, own_weights, strict=True)])
            routes = _routes(trees)
            for tree, (start, stop) in zip(trees, pairwise(routes.starts[:, 0]), strict=True):
                tree.shape.splits = routes.splits[start:stop]  # the same numbers, held once
            runs.append((trees[0].shape.binning, routes, np.ascontiguousarray(values)))
        return TreeSum(runs)

    def _route(self, features: Features) -> Ints:
        leaves, routes, trail = np.empty(len(features), np.int32), _routes([self]), Trail.for_rows(len(features))
        for rows, codes in self.shape.binning.code_windows(features):
            find_leaves(routes, codes, trail, leaves[rows])
        return leaves


@frozen(eq=False)
class TreeSum(Member):
    """The sum of many trees, with one kernel call for each run of trees that share their bins."""

    runs: list[tuple[Binning, Routes, Floats]]

    def predict(self, features: Features) -> Floats:
        total = np.zeros((len(features), self.runs[0][2].shape[1]))
        for binning, routes, values in self.runs:
            for rows, codes in binning.code_windows(features):
                add_trees(routes, values, codes, Trail.for_rows(len(total)), total[rows])
        return total

    def add_to(self, total: Floats, features: Features, weight: float, workers: Workers) -> None:
        total += self.predict(features) if weight == 1 else weight * self.predict(features)


def _routing_key(shape: Shape) -> tuple[Binning, int, int]:
    return shape.binning, shape.planes.shape[1], id(shape.centres)


def _routes(trees: Sequence[Tree]) -> Routes:
    first, shapes = trees[0].shape, [tree.shape for tree in trees]
    return Routes(
        np.concatenate([shape.splits for shape in shapes]),
        np.concatenate([shape.level_sets.reshape(-1, SET_BYTES) for shape in shapes]),
        np.concatenate([shape.planes for shape in shapes]),
        np.cumsum(
            [(0, 0, 0), *((len(tree.shape.splits), len(tree.shape.level_sets), len(tree.values)) for tree in trees)],
            axis=0,
        ),
        None if first.centres is None else read_only(first.centres),
        first.binning.first_cell,
    )


def _constrained(shape: Shape, values: Floats, training: Training | None) -> Floats:
    if training is None or training.monotone is None:
        return values
    return monotone_values(shape.splits, training.monotone, values, training.weights)


def _is_same_data(one: Floats, other: Floats | None) -> bool:
    return one is other
