"""Exact Shapley values of a sum of trees, with absent columns averaged out by the trees' training weights."""

import math
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import roots_sh_legendre

from ensemblekit.contracts import Features, Floats, Ints, Workers
from ensemblekit.contracts.workers import blocks
from ensemblekit.data.binning import Binning
from ensemblekit.inspection.nodes import Nodes
from ensemblekit.inspection.shapley_kernels import PLACE, Grove, Stack, add_shapley_values, find_places
from ensemblekit.inspection.sums import WeightedTree
from ensemblekit.trees.shape import COLUMN
from ensemblekit.trees.state import SET_BYTES

SPLITS_PER_BATCH = 20_000
ROWS_PER_BLOCK, MOST_ROWS_PER_JOB = 136, 4096
VALUES_PER_JOB = 1 << 21  # in its result, and again in its stack
STEPS_PER_JOB = 1 << 28  # rows times splits times points: a tenth of a second, so that Ctrl-C is felt
STEPS_PER_THREAD = 1 << 22


class Batch(NamedTuple):
    """Trees that share their bins and outputs. Their splits number only the `columns` that they use."""

    binning: Binning
    columns: Ints
    outputs: slice
    grove: Grove
    n_depths: int
    n_points: int
    expected: Floats

    @classmethod
    def of(cls, parts: Sequence[WeightedTree]) -> Batch:
        trees, output = [part.tree for part in parts], parts[0].output
        splits = np.concatenate([tree.shape.splits for tree in trees])
        columns, splits[:, COLUMN] = np.unique(splits[:, COLUMN], return_inverse=True)
        places, rules, expected = [], [], np.zeros(trees[0].values.shape[1])
        for tree, weight, _ in parts:
            nodes = Nodes(tree)
            places.append(np.zeros(nodes.n_splits, PLACE))
            n_distinct = np.empty(nodes.n_splits, np.int64)
            find_places(np.array(tree.shape.splits), nodes.leaf_shares, places[-1], n_distinct)
            rules.append(quadrature(int(n_distinct.max())))
            expected += weight * np.einsum("l,lo", nodes.leaf_shares, nodes.leaf_values)
        sizes = [
            (len(tree.shape.splits), len(tree.shape.level_sets), len(tree.values), len(rule))
            for tree, rule in zip(trees, rules, strict=True)
        ]
        grove = Grove(
            splits,
            np.concatenate(places),
            np.concatenate([tree.shape.level_sets.reshape(-1, SET_BYTES) for tree in trees]),
            np.ascontiguousarray(np.concatenate([weight * tree.values for tree, weight, _ in parts]).T),
            np.concatenate(rules),
            np.cumsum([(0, 0, 0, 0), *sizes], axis=0),
        )
        outputs = slice(None) if output is None else slice(output, output + 1)
        n_depths = int(grove.places["depth"].max()) + 1
        n_points = max(map(len, rules))
        return cls(trees[0].shape.binning, columns, outputs, grove, n_depths, n_points, expected)

    @property
    def steps_per_row(self) -> int:
        return len(self.grove.splits) * self.n_points * len(self.grove.values)

    @property
    def most_rows(self) -> int:
        by_memory = VALUES_PER_JOB // (len(self.columns) * len(self.grove.values))
        return max(1, min(by_memory, max(ROWS_PER_BLOCK // 4, STEPS_PER_JOB // self.steps_per_row)))

    def credit(self, features: Features) -> Floats:
        """(rows, the batch's columns, its outputs)."""
        n_rows = max(1, min(len(features), ROWS_PER_BLOCK, VALUES_PER_JOB // (3 * self.n_depths * self.n_points)))
        stack = Stack.sized(self.n_depths, self.n_points, n_rows, len(self.grove.splits))
        codes = np.empty((len(self.columns), len(features)), self.binning.zero_codes.dtype)
        for rows, window in self.binning.code_windows(features):
            codes[:, rows] = window[self.columns, : codes[:, rows].shape[1]]
        credit = np.zeros((len(self.grove.values), *codes.shape))
        add_shapley_values(self.grove, codes, stack, credit)
        return credit.T


class Explainer:
    """A sum of trees that each have a split, laid out for the kernel.

    Attributes:
        expected: (outputs,): the sum when no column is known.
    """

    def __init__(self, constant: Floats, trees: Sequence[WeightedTree]) -> None:
        self.batches = [Batch.of(parts) for parts in _batched(trees)]
        self.expected = constant.copy()
        for batch in self.batches:
            self.expected[batch.outputs] += batch.expected

    def shapley_values(self, features: Features, n_threads: int) -> Floats:
        """(rows, columns, outputs). A row's values depend neither on the other rows nor on the threads."""
        n_rows = len(features)
        values = np.zeros((n_rows, features.n_columns, len(self.expected)))
        steps = max(n_rows, ROWS_PER_BLOCK // 8) * sum(batch.steps_per_row for batch in self.batches)
        n_threads = min(n_threads, 1 + steps // STEPS_PER_THREAD)
        shared = n_rows if len(self.batches) >= 4 * n_threads else -(-n_rows // n_threads)
        size = max(1, min(shared, MOST_ROWS_PER_JOB, *(batch.most_rows for batch in self.batches)))
        row_blocks = ((rows, features.take(rows)) for rows in blocks(n_rows, size))
        jobs = ((rows, block, batch) for rows, block in row_blocks for batch in self.batches)
        with Workers(n_threads) as workers:
            for rows, batch, credit in workers.stream(lambda job: (job[0], job[2], job[2].credit(job[1])), jobs):
                values[rows, batch.columns, batch.outputs] += credit
        return values


def _batched(trees: Sequence[WeightedTree]) -> Iterator[list[WeightedTree]]:
    alike: dict[tuple[Binning, int | None], list[WeightedTree]] = {}
    for part in trees:
        alike.setdefault((part.tree.shape.binning, part.output), []).append(part)
    for parts in alike.values():
        numbers = np.cumsum([len(part.tree.shape.splits) for part in parts]) // SPLITS_PER_BATCH
        bounds = [0, *np.flatnonzero(np.diff(numbers)) + 1, len(parts)]
        yield from (parts[start:stop] for start, stop in pairwise(bounds))


@cache
def quadrature(n_columns: int) -> Floats:
    """(points, 2): points on [0, 1] and their weights, for paths of up to this many distinct columns.

    n points are exact for 2n columns. On longer paths, the Chebyshev terms of a product of d positive linear factors
    fall as exp(-k² / d), so those that √(10 d) points leave out are below float64's rounding.
    """
    return np.column_stack(roots_sh_legendre(math.ceil(min(n_columns / 2, math.sqrt(10 * n_columns)))))
