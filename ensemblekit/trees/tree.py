"""A fitted tree, and many of them as one member."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from attrs import evolve, field, frozen

from ensemblekit.contracts import Context, Features, Formula, LeafMember, Member, PluginError, Sample, Workers
from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.contracts.workers import shares
from ensemblekit.trees.leaf_values import with_shared_leaves
from ensemblekit.trees.monotone import monotone_values
from ensemblekit.trees.prediction import Trail, add_leaf_values, find_leaves, needs_walk
from ensemblekit.trees.routes import Routes
from ensemblekit.trees.shape import Shape
from ensemblekit.trees.tree_sum import Summand, TreeSum

MANY_LEAVES = 254
COARSE_ROWS = 1 << 26  # beyond, the count leaves a cell's weight too few bits to set a leaf's value by; see `cells`


class Training(NamedTuple):
    """What a new tree knows of its sample, which spares the step and the scores a pass over the rows."""

    features: Features
    leaves: Array  # as bytes if they fit; negative for rows outside the bag, until they are asked for
    sample: Sample
    sums: Floats
    weights: Floats
    monotone: Ints  # empty for none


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
        return self._narrow_leaves(features).astype(np.int32, copy=False)

    def predict(self, features: Features) -> Floats:
        return self.values.take(self._narrow_leaves(features), axis=0)

    def _narrow_leaves(self, features: Features) -> Array:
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
            if values is own.sample.descent:
                return own.sums
            is_fine = own.features.total_rows < COARSE_ROWS
            if is_fine and values.shape[1] == 1 and values is own.sample.weight:
                return own.weights[:, None]
        return super().leaf_sums(values, sample, context)

    def add_to(self, total: Floats, features: Features, weight: float, workers: Workers) -> None:
        if total.shape != (len(features), self.values.shape[1]):
            raise PluginError(
                f"A tree with values of shape {self.values.shape} can't be added to scores of shape {total.shape}."
            )
        leaves, values = self._narrow_leaves(features), np.multiply(self.values.T, weight, order="C")

        def add_some(rows: slice) -> None:
            for output in range(len(values)):
                add_leaf_values(values[output], leaves[rows], total[rows, output])

        workers.map(add_some, shares(len(total), workers.n_threads))

    def draw(self, features: Features) -> Floats:
        return (self.values if self.draws is None else self.draws).take(self.leaves(features), axis=0)

    def formula(self) -> Formula:
        return Formula(np.zeros(self.values.shape[1]), tree=self)

    def detached(self) -> Self:
        if not self.training or self.training.sample.labels is None or len(self.values) <= MANY_LEAVES:
            return type(self)(self.shape, self.values, self.draws)
        splits, values = with_shared_leaves(self.shape.splits, self.values)
        return type(self)(evolve(self.shape, splits=splits), values, self.draws)

    @classmethod
    def bundle(cls, members: Sequence[Self], weights: Floats) -> Member:
        terms = [Summand(tree.shape, tree.values * weight, 0) for tree, weight in zip(members, weights, strict=True)]
        return TreeSum.of(terms)

    @classmethod
    def bundle_outputs(cls, rounds: Sequence[Sequence[Self]], weights: Floats) -> Member:
        return TreeSum.of(
            [
                Summand(tree.shape, tree.values * weight, output)
                for trees, weight in zip(rounds, weights, strict=True)
                for output, tree in enumerate(trees)
            ]
        )

    def _route(self, features: Features) -> Ints:
        leaves, routes = np.empty(len(features), np.int32), Routes.of([self.shape], [len(self.values)], [0])
        for rows, codes in self.shape.binning.code_windows(features):
            find_leaves(routes, needs_walk(routes), codes, Trail.for_rows(len(features)), leaves[rows])
        return leaves


def _constrained(shape: Shape, values: Floats, training: Training | None) -> Floats:
    if training is None or not len(training.monotone):
        return values
    return monotone_values(shape.splits, training.monotone, values, training.weights)
