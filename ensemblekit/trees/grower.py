"""Grow one tree on a sample: from Python's values to the kernels' arrays and back."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ensemblekit.contracts import Context, Criterion, PluginError, Sample
from ensemblekit.contracts.arrays import Floats, Ints
from ensemblekit.contracts.workers import ALONE
from ensemblekit.kernels.compiling import for_types_of
from ensemblekit.trees.cells import PAIR
from ensemblekit.trees.finishing import write_tree
from ensemblekit.trees.growth import Ledger, grow
from ensemblekit.trees.leaf_values import mean_targets
from ensemblekit.trees.planes import with_centres
from ensemblekit.trees.rules import UNLIMITED, Limits, rules_for
from ensemblekit.trees.shape import Shape
from ensemblekit.trees.sharing import Sharing
from ensemblekit.trees.sparse import divisible_columns
from ensemblekit.trees.state import BYTE_CELLS, NO_TARGETS, NONE, Growth, Rules, Targets
from ensemblekit.trees.table import Table, binned_table, with_packing
from ensemblekit.trees.tasks import screen_address, task_address
from ensemblekit.trees.team import DISMISSED, POSTED, Crew, new_board
from ensemblekit.trees.tree import Training, Tree
from ensemblekit.trees.workspace import Sizes, Workspace

Kernel = Callable[..., Any]

HISTOGRAM_BYTES = 1 << 28  # for all of a tree's stored histograms; nodes that get none sum from their rows
LONG_WORK = 200_000_000  # rows times columns times levels: a few tenths of a second
WORK_PER_THREAD = 150_000  # values and cells to go through that make another thread worth waking
_KERNELS: dict[int, tuple[Kernel, Kernel]] = {}  # by the address of their tasks, which have the same types


class Grower:
    """Grows trees on like samples of one table, from any thread. What they have in common is worked out once.

    Attributes:
        columns: If every node is to try all the columns of a sparse table, those that can be cut at all.
        idle: Workspaces that no tree is using, shared with the table's other growers of the same sizes.
    """

    def __init__(self, sample: Sample, criterion: Criterion, limits: Limits, context: Context) -> None:
        features, workers = sample.features, context.workers
        self.binning, table = binned_table(features, limits.max_bins, workers)
        if limits.plane_size:
            table = with_centres(table, features, self.binning, limits.standardize)
        self.rules = rules = rules_for(sample, table, criterion, limits, context)
        self.table = with_packing(table, features, self.binning, workers) if rules.stores_pairs else table
        self.sizes = _sizes(table, rules, len(features), workers.n_threads, context.peers.size > 1)
        self.idle: list[Workspace] = features.derived((Workspace, self.binning, self.sizes), list)
        self.is_long = len(features) * rules.tries * rules.max_leaves.bit_length() > LONG_WORK
        self.is_random = rules.shuffle or rules.random_cuts or rules.plane_size > 0
        self.columns: Ints | None = None
        if table.sparse and sample.allowed_columns is None and not self.is_random:
            self.columns = divisible_columns(table.sparse, rules.min_rows_leaf)
            self.rules = rules._replace(tries=len(self.columns), most_tries=len(self.columns))
        self.kernels: Any = None
        self.leaf_type = np.int8 if rules.max_leaves < 128 else np.int32

    @staticmethod
    def likeness(sample: Sample, context: Context) -> Hashable:
        """One grower serves the samples of a table that are equal in this."""
        kinds = sample.n_classes, sample.descent is None, sample.counts is None, sample.allowed_columns is None
        return *kinds, sample.n_outputs, sample.n_columns, context.workers.n_threads, context.peers.size

    def grow(self, sample: Sample, context: Context) -> Tree:
        """Fit one tree. It is the same whatever the number of threads, and of peers."""
        n_rows, targets = self.sizes.n_rows, _targets(sample, context.draw_seed() if self.is_random else 0)
        leaves = np.empty(n_rows, self.leaf_type) if sample.counts is None else np.full(n_rows, NONE, self.leaf_type)
        try:
            space = self.idle.pop()
        except IndexError:
            space = Workspace(self.table, self.sizes)
        self.kernels = self.kernels or self._compile(space)
        columns = sample.allowed_columns if self.columns is None else self.columns
        growth = space.growth(self.table, targets, self.rules, columns, leaves)
        shape, values, sums, weights = self._finish(space, self._run_team(growth, space, context))
        self.idle.append(space)
        training = Training(sample.features, leaves, sample, sums, weights, self.rules.monotone)
        if sample.descent is not None or sample.n_classes:
            return Tree.trained(shape, values, training)
        means, draws = mean_targets(targets, sample.response, leaves, len(values), context.rng)
        return Tree.trained(shape, means, training, draws)

    def _run_team(self, growth: Growth, space: Workspace, context: Context) -> int:
        workers = context.workers
        ledger, board = Ledger(space.frontier, space.free_slots, workers.cancelled), new_board(len(space.scratches))
        address, own_grow, _ = self.kernels
        crews = [Crew(growth, scratch, board, address, thread) for thread, scratch in enumerate(space.scratches)]
        sharing = Sharing(crews[0], ledger, context.peers) if context.peers.size > 1 else None
        ledger = ledger._replace(ask_peers=sharing.address) if sharing else ledger
        try:
            for crew in crews[1:]:
                workers.start(own_grow, crew, ledger)
            n_splits = workers.interruptibly(own_grow, crews[0], ledger) if self.is_long else own_grow(crews[0], ledger)
        finally:
            board[POSTED] = DISMISSED  # also if Ctrl-C came before the leader began
        if sharing:
            sharing.close()
        workers.check()
        return int(n_splits)

    def _finish(self, space: Workspace, n_splits: int) -> tuple[Shape, Floats, Floats, Floats]:
        splits, level_sets, planes, gain_shares, leaf_shares, values, sums, weights = arrays = space.tree_arrays(
            n_splits
        )
        n_sets, gain = self.kernels[2](space.nodes, *arrays)
        level_sets = level_sets if n_sets == n_splits else level_sets[:n_sets].copy()
        shape = Shape(self.binning, splits, level_sets, planes, self.table.centres, gain, gain_shares, leaf_shares)
        return shape, values, sums, weights

    def _compile(self, space: Workspace) -> tuple[int, Kernel, Kernel]:
        """The tasks' address, `grow` and `write_tree`. They take arrays whether or not those can be written."""
        growth, scratch = (
            space.growth(self.table, NO_TARGETS, self.rules, None, np.empty(0, np.int8)),
            space.scratches[0],
        )
        address = task_address(growth, scratch)
        if self.rules.max_rows_screened:
            self.rules = self.rules._replace(screen=screen_address(growth, scratch))
        if address not in _KERNELS:
            ledger = Ledger(space.frontier, space.free_slots, ALONE.cancelled)
            own_grow = for_types_of(grow, Crew(growth, scratch, new_board(1), address, 0), ledger)
            _KERNELS[address] = own_grow, for_types_of(write_tree, space.nodes, *space.tree_arrays(0))
        return address, *_KERNELS[address]


def _targets(sample: Sample, seed: int) -> Targets:
    """In the types of `NO_TARGETS`, which nothing checks later."""
    weight, response, labels, counts, copies, _ = NO_TARGETS
    n_rows, weight = len(sample.features), np.ascontiguousarray(sample.row_weight, float)
    if sample.labels is not None:
        labels = np.ascontiguousarray(sample.labels, labels.dtype)
    else:
        given = sample.descent
        if given is None:  # centred, so that a large constant doesn't use up the grid's digits
            given = (sample.response - np.einsum("i,ij", weight, sample.response) / weight.sum()) * weight[:, None]
        response = np.ascontiguousarray(given.T, float)
        copies = copies if sample.features.weight is None else np.ascontiguousarray(sample.features.weight, float)
    counts = counts if sample.counts is None else np.ascontiguousarray(sample.counts, counts.dtype)
    is_whole = weight.shape == (labels.shape if sample.labels is not None else response.shape[1:]) == (n_rows,)
    is_whole &= sample.counts is None or counts.shape == (n_rows,)
    if not is_whole or (len(labels) and np.maximum.reduce(labels.view(np.uint32)) >= sample.n_classes):
        raise PluginError("A tree was given a sample whose arrays have the wrong length or range.")
    return Targets(weight, response, labels, counts, copies, seed)


def _sizes(table: Table, rules: Rules, n_rows: int, n_threads: int, is_shared: bool) -> Sizes:
    n_cells = int(table.first_cell[-1])
    work = rules.tries * (n_rows + min(rules.max_leaves, 24) * min(n_cells // len(table.is_categorical), BYTE_CELLS))
    affordable = max(2, HISTOGRAM_BYTES // (n_cells * PAIR * 8))
    n_slots = min(affordable, rules.max_leaves, UNLIMITED if rules.best_first else 64) if rules.stores_pairs else 0
    if is_shared:  # no process has all of a node's rows, so every waiting leaf needs a slot, and so may its child
        n_slots = 2 * min(rules.max_leaves, UNLIMITED if rules.best_first else rules.max_depth + 1)
    return Sizes(
        n_rows,
        max(1, min(n_threads, work // WORK_PER_THREAD, n_rows)),
        rules.n_outputs,
        rules.n_classes,
        rules.max_leaves,
        n_slots,
        PAIR if rules.stores_pairs else 1 + rules.n_outputs,
        rules.plane_size,
        rules.interactions.shape[1],
    )
