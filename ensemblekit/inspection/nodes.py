"""One tree in the user's units, instead of bin codes."""

from functools import cached_property

import numpy as np
from attrs import evolve, frozen

from ensemblekit.contracts import Array, Features, Floats, Ints
from ensemblekit.trees import Tree
from ensemblekit.trees.shape import COLUMN, RULE

SMALLEST_SHARE = float(np.finfo(np.float32).tiny)


@frozen(eq=False)
class Nodes:
    """A tree's nodes. The splits come first, each before its children; then the leaves. The root is node 0."""

    tree: Tree

    def __len__(self) -> int:
        return 2 * self.n_splits + 1

    @property
    def n_splits(self) -> int:
        return len(self.tree.shape.splits)

    @property
    def is_oblique(self) -> bool:
        return self.tree.shape.centres is not None

    @property
    def columns(self) -> Ints:
        """(splits,): the column that each one tests, or -1 in an oblique tree."""
        return self.tree.shape.splits[:, COLUMN]

    @property
    def gains(self) -> Floats:
        """(splits,)."""
        gains: Floats = self.tree.shape.gain_shares.astype(float) * self.tree.shape.gain
        return gains

    @cached_property
    def children(self) -> Ints:
        """(splits, 2): the left and the right node."""
        children = self.tree.shape.splits[:, :2].copy()
        children[children < 0] = np.arange(self.n_splits, len(self)) if self.n_splits else 0
        return children

    @cached_property
    def leaf_values(self) -> Floats:
        """(leaves, outputs), in the order of the nodes."""
        children = self.tree.shape.splits[:, :2]
        return self.tree.values[~children[children < 0] if self.n_splits else [0]]

    @cached_property
    def leaf_shares(self) -> Floats:
        """(leaves,): each one's share of the training weight."""
        shares: Floats = np.fmax(self.tree.shape.leaf_shares.astype(float), SMALLEST_SHARE)
        shares /= shares.sum()
        return shares

    @cached_property
    def shares(self) -> Floats:
        """(nodes,): each one's share of the training weight."""
        return self._summed_upwards(self.leaf_shares)

    @cached_property
    def values(self) -> Floats:
        """(nodes, outputs): a leaf's output, and for a split the weighted mean of its leaves'."""
        means = self._summed_upwards(self.leaf_values * self.leaf_shares[:, None]) / self.shares[:, None]
        return np.concatenate([means[: self.n_splits], self.leaf_values])

    @cached_property
    def depths(self) -> Ints:
        """(nodes,): 0 for the root."""
        depths = np.zeros(len(self), np.int64)
        for depth, splits in enumerate(self._splits_by_depth):
            depths[self.children[splits]] = depth + 1
        return depths

    @cached_property
    def is_categorical(self) -> Array:
        """(splits,): whether each one divides a column's levels into two sets."""
        is_categorical: Array = self.tree.shape.binning.is_categorical[self.columns] & (not self.is_oblique)
        return is_categorical

    @cached_property
    def thresholds(self) -> Floats:
        """(splits,): the largest value that goes left. It is -inf if none does, and NaN for a categorical split."""
        shape, thresholds = self.tree.shape, np.full(self.n_splits, np.nan)
        ordered = np.flatnonzero(~self.is_categorical & (not self.is_oblique))
        columns, rules = self.columns[ordered], shape.splits[ordered, RULE]
        first, stop = shape.binning.starts[columns], shape.binning.starts[columns + 1]
        edge = first + (rules >> 1) + (rules & 1) - 1
        is_inner = (edge >= first) & (edge < stop)
        thresholds[ordered] = np.where(edge < first, -np.inf, np.inf)
        thresholds[ordered[is_inner]] = shape.binning.table[edge[is_inner]]
        return thresholds

    @cached_property
    def takes_no_value_left(self) -> Array:
        """(splits,): whether only missing values go left. A threshold can't say so, as -inf is a value too."""
        is_bare: Array = (self.tree.shape.splits[:, RULE] == 0) & ~self.is_categorical & (not self.is_oblique)
        return is_bare

    @cached_property
    def missing_goes_left(self) -> Array:
        """(splits,). Unseen levels go the same way."""
        return self.codes_go_left(np.arange(self.n_splits), np.zeros((self.n_splits, 1), np.uint8))[:, 0]

    def level_codes(self, column: int) -> Array:
        """The code of each level of a categorical column."""
        return self.tree.shape.binning.edges(column).astype(np.uint8)

    def codes_go_left(self, splits: Ints, codes: Array) -> Array:
        """For some splits, each with a row of codes, by the rules in `trees.routing`."""
        rules = self.tree.shape.splits[splits, RULE, None]
        goes_left: Array = (codes - (rules & 1)).astype(np.uint32) <= rules >> 1
        if (by_set := rules[:, 0] < 0).any():
            codes = codes[by_set]
            goes_left[by_set] = (self.tree.shape.level_sets[~rules[by_set], codes >> 3] >> (codes & 7)) & 1 == 0
        return goes_left

    def plane(self, split: int) -> tuple[float, Ints, Floats]:
        """For an oblique split: its threshold, columns and coefficients."""
        plane = self.tree.shape.planes[split]
        return float(plane[0]), plane[1::2].astype(np.int64), plane[2::2]

    def leaves(self, features: Features) -> Ints:
        """The node in which each row ends."""
        splits = self.tree.shape.splits.copy()  # leaves may share a row of values, so each is given its own
        splits[:, :2] = np.where(self.children < self.n_splits, self.children, ~(self.children - self.n_splits))
        numbered = Tree(evolve(self.tree.shape, splits=splits), np.zeros((self.n_splits + 1, 1)))
        return numbered.leaves(features) + self.n_splits

    @cached_property
    def _splits_by_depth(self) -> list[Ints]:
        levels: list[Ints] = [np.zeros(min(1, self.n_splits), np.int64)]
        while len(levels[-1]):
            below = self.children[levels[-1]]
            levels.append(below[below < self.n_splits])
        return levels[:-1]

    def _summed_upwards(self, of_leaves: Floats) -> Floats:
        totals = np.concatenate([np.empty_like(of_leaves[1:]), of_leaves])
        for splits in reversed(self._splits_by_depth):
            totals[splits] = totals[self.children[splits]].sum(axis=1)
        return totals
