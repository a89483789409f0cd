"""Grow one tree on a sample: from Python's values to the kernels' arrays and back."""

import sys
from collections.abc import Callable

import numpy as np

from ensemblekit.contracts import Context, Criterion, PluginError, Sample
from ensemblekit.contracts.arrays import Floats
from ensemblekit.contracts.peers import Peers
from ensemblekit.data.binning import Binning
from ensemblekit.kernels import read_only
from ensemblekit.kernels.compiling import for_types_of
from ensemblekit.trees.cells import PAIR
from ensemblekit.trees.finishing import average_targets, write_tree
from ensemblekit.trees.growth import Ledger, grow
from ensemblekit.trees.planes import with_centres
from ensemblekit.trees.rules import UNLIMITED, Limits, rules_for
from ensemblekit.trees.sharing import Sharing
from ensemblekit.trees.state import NONE, Growth, Nodes, Rules, Targets
from ensemblekit.trees.table import Table, binned_table, with_packing
from ensemblekit.trees.tasks import task_address
from ensemblekit.trees.team import DISMISSED, POSTED, Crew, new_board
from ensemblekit.trees.tree import Shape, Training, Tree
from ensemblekit.trees.workspace import Sizes, Workspace, borrowed_workspace

HISTOGRAM_BYTES = 1 << 28  # for all of a tree's stored histograms; nodes that get none sum from their rows
LONG_WORK = 200_000_000  # rows times columns times levels: a few tenths of a second
WORK_PER_THREAD = 150_000  # rows times columns that make another thread worth waking
NO_INTS, NO_FLOATS, NO_RESPONSE = map(read_only, (np.empty(0, np.int64), np.empty(0), np.empty((0, 0))))
_GROWERS: dict[int, Callable[..., int]] = {}  # by the address of their tasks, which have the same types


def grow_tree(sample: Sample, criterion: Criterion, limits: Limits, context: Context) -> Tree:
    """Fit one tree. It is the same whatever the number of threads, and of peers."""
    features, workers = sample.features, context.workers
    binning, table = binned_table(features, limits.max_bins, workers)
    if limits.plane_size:
        table = with_centres(table, features, binning, limits.standardize)
    targets, rules = _targets(sample), rules_for(sample, table, criterion, limits, context)
    sizes = _sizes(table, rules, len(features), workers.n_threads, context.peers)
    if rules.stores_pairs:
        table = with_packing(table, features, binning, workers)
    leaves = np.empty(len(features), np.int32) if sample.counts is None else np.full(len(features), NONE, np.int32)
    with borrowed_workspace(features, binning, table, sizes) as space:
        n_splits = _run_team(space.growth(table, targets, rules, sample.allowed_columns, leaves), space, context)
        shape, sums, weights = _finish(space.nodes, n_splits, binning, table, rules.n_outputs)
    training = Training(features, leaves, sample, sums, weights, rules.monotone if limits.monotone else None)
    if sample.descent is not None or sample.n_classes:
        return Tree.trained(shape, sums / np.maximum(weights, sys.float_info.min)[:, None], training)
    means, draws = np.zeros_like(sums), np.zeros_like(sums)
    y, luck = read_only(np.ascontiguousarray(sample.response)), context.rng.random(len(features))
    average_targets(targets, y, leaves, luck, means, draws, np.zeros(len(sums)))
    return Tree.trained(shape, means, training, None if np.array_equal(means, draws) else draws)


def _run_team(growth: Growth, space: Workspace, context: Context) -> int:
    workers = context.workers
    ledger, board = Ledger(space.frontier, space.free_slots, workers.cancelled), new_board(len(space.scratches))
    address = task_address(growth, space.scratches[0])
    crews = [Crew(growth, scratch, board, address, thread) for thread, scratch in enumerate(space.scratches)]
    sharing = Sharing(crews[0], ledger, context.peers) if context.peers.size > 1 else None
    ledger = ledger._replace(ask_peers=sharing.address) if sharing else ledger
    if address not in _GROWERS:
        _GROWERS[address] = for_types_of(grow, crews[0], ledger)
    own_grow = _GROWERS[address]
    try:
        for crew in crews[1:]:
            workers.start(own_grow, crew, ledger)
        is_long = len(growth.leaves) * growth.rules.tries * growth.rules.max_leaves.bit_length() > LONG_WORK
        n_splits = workers.interruptibly(own_grow, crews[0], ledger) if is_long else own_grow(crews[0], ledger)
    finally:
        board[POSTED] = DISMISSED  # also if Ctrl-C came before the leader began
    if sharing:
        sharing.close()
    workers.check()
    return n_splits


def _targets(sample: Sample) -> Targets:
    weight = read_only(np.ascontiguousarray(sample.row_weight))
    counts = NO_INTS if sample.counts is None else read_only(np.ascontiguousarray(sample.counts, np.int64))
    labels = NO_INTS if sample.labels is None else read_only(np.ascontiguousarray(sample.labels, np.int64))
    if not sample.is_consistent(sample) or (len(labels) and labels.view(np.uint64).max() >= sample.n_classes):
        raise PluginError("A tree was given a sample whose arrays have the wrong length or range.")
    if sample.labels is not None:
        return Targets(weight, NO_RESPONSE, labels, counts, NO_FLOATS)
    response = sample.descent
    if response is None:  # centred, so that a large constant doesn't use up the grid's digits
        response = (sample.response - np.einsum("i,ij", weight, sample.response) / weight.sum()) * weight[:, None]
    copies = (
        NO_FLOATS if sample.features.weight is None else read_only(np.ascontiguousarray(sample.features.weight, float))
    )
    return Targets(weight, read_only(np.ascontiguousarray(response.T)), NO_INTS, counts, copies)


def _sizes(table: Table, rules: Rules, n_rows: int, n_threads: int, peers: Peers) -> Sizes:
    affordable = max(2, HISTOGRAM_BYTES // (int(table.first_cell[-1]) * PAIR * 8))
    n_slots = min(affordable, rules.max_leaves, UNLIMITED if rules.best_first else 64) if rules.stores_pairs else 0
    if peers.size > 1:  # no process has all of a node's rows, so every waiting leaf needs a slot, and so may its child
        n_slots = 2 * min(rules.max_leaves, UNLIMITED if rules.best_first else rules.max_depth + 1)
    n_shards = max(1, min(n_threads, n_rows * rules.tries // WORK_PER_THREAD))
    return Sizes(
        n_shards,
        rules.n_outputs,
        rules.n_classes,
        rules.max_leaves,
        n_slots,
        PAIR if rules.stores_pairs else 1 + rules.n_outputs,
        rules.plane_size,
        rules.interactions.shape[1],
    )


def _finish(
    nodes: Nodes, n_splits: int, binning: Binning, table: Table, n_outputs: int
) -> tuple[Shape, Floats, Floats]:
    splits, planes = np.empty((n_splits, 4), np.int32), np.empty((n_splits, nodes.planes.shape[1]))
    level_sets = np.empty((n_splits, nodes.level_sets.shape[1]), np.uint8)
    shares = np.empty(n_splits, np.float32), np.empty(n_splits + 1, np.float32)
    sums, weights = np.empty((n_splits + 1, n_outputs)), np.empty(n_splits + 1)
    n_sets, gain = write_tree(nodes, splits, level_sets, planes, *shares, sums, weights)
    return Shape(binning, splits, level_sets[:n_sets].copy(), planes, table.centres, gain, *shares), sums, weights
