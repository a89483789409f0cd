"""Grow one tree on a sample: from Python's values to the kernels' arrays and back."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ensemblekit.contracts import Context, Criterion, PluginError, Sample
from ensemblekit.contracts.arrays import Floats, Ints
from ensemblekit.contracts.peers import Peers
from ensemblekit.data.binning import Binning
from ensemblekit.kernels import read_only
from ensemblekit.trees.cells import PAIR, weight_bits_for
from ensemblekit.trees.criterion import N_SETTINGS, criterion_address, scoring_loop, screening_loop
from ensemblekit.trees.finishing import average_targets, write_tree
from ensemblekit.trees.growth import Ledger, grow
from ensemblekit.trees.planes import with_centres
from ensemblekit.trees.sharing import Sharing
from ensemblekit.trees.state import FEW_ROWS, NONE, Growth, Nodes, Rules, Targets
from ensemblekit.trees.table import Table, binned_table, with_packing
from ensemblekit.trees.tasks import task_address
from ensemblekit.trees.team import DISMISSED, POSTED, Crew, new_board
from ensemblekit.trees.tree import Shape, Training, Tree
from ensemblekit.trees.workspace import Sizes, Workspace, borrowed_workspace

UNLIMITED = 2**31 - 1
HISTOGRAM_BYTES = 1 << 28  # for all of a tree's stored histograms; nodes that get none sum from their rows
LONG_WORK = 200_000_000  # rows times columns times levels: a few tenths of a second
MIN_SCREENED = 8  # with fewer ordered columns to try, a small node searches them one by one as quickly
WORK_PER_THREAD = 30_000  # rows times columns that make another thread worth waking
NO_SIGNS, NO_SETS = np.empty(0, np.int64), np.empty((0, 0), np.int64)
NO_INTS, NO_FLOATS, NO_RESPONSE = map(read_only, (np.empty(0, np.int64), np.empty(0), np.empty((0, 0))))


class Limits(NamedTuple):
    """How one tree may grow, in rows, columns and units of gain."""

    max_bins: int | None = 255
    max_depth: int | None = None
    max_leaves: int | None = None
    min_rows_leaf: int = 1
    min_rows_split: int = 2
    min_weight_leaf: float = 0.0
    min_gain: float = 0.0
    leaf_penalty: float = 0.0
    level_smoothing: float = 0.0
    level_penalty: float = 0.0
    tries: int | None = None
    random_cuts: bool = False
    plane_size: int = 0
    standardize: bool = True
    monotone: Ints | None = None
    interactions: Sequence[Sequence[int]] | None = None


def grow_tree(sample: Sample, criterion: Criterion, limits: Limits, context: Context) -> Tree:
    """Fit one tree. It is the same whatever the number of threads, and of peers."""
    features, workers = sample.features, context.workers
    binning, table = binned_table(features, limits.max_bins, workers)
    if limits.plane_size:
        table = with_centres(table, features, binning, limits.standardize)
    targets, rules = _targets(sample), _rules(sample, table, criterion, limits, context)
    sizes = _sizes(table, rules, len(features), workers.n_threads, context.peers)
    if rules.screen:
        table = with_packing(table, features, binning, workers)
    leaves = np.empty(len(features), np.int32) if sample.counts is None else np.full(len(features), NONE, np.int32)
    with borrowed_workspace(features, binning, table, sizes) as space:
        n_splits = _run_team(space.growth(table, targets, rules, sample.allowed_columns, leaves), space, context)
        shape, sums, weights = _finish(space.nodes, n_splits, binning, table, rules.n_outputs)
    training = Training(features, leaves, sample, sums, weights, limits.monotone)
    if sample.descent is not None or sample.n_classes:
        return Tree.trained(shape, sums / np.maximum(weights, np.finfo(float).tiny)[:, None], training)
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
    try:
        for crew in crews[1:]:
            workers.start(grow, crew, ledger)
        is_long = len(growth.leaves) * growth.rules.tries * growth.rules.max_leaves.bit_length() > LONG_WORK
        n_splits = workers.interruptibly(grow, crews[0], ledger) if is_long else grow(crews[0], ledger)
    finally:
        board[POSTED] = DISMISSED  # also if Ctrl-C came before the leader began
    if sharing:
        sharing.close()
    workers.check()
    return n_splits


def _targets(sample: Sample) -> Targets:
    weight = read_only(np.ascontiguousarray(sample.row_weight))
    counts = NO_INTS if sample.counts is None else read_only(np.ascontiguousarray(sample.counts, np.int64))
    if not sample.is_consistent(sample) or (
        sample.labels is not None and not 0 <= sample.labels.min() <= sample.labels.max() < sample.n_classes
    ):
        raise PluginError("A tree was given a sample whose arrays have the wrong length or range.")
    if sample.labels is not None:
        return Targets(weight, NO_RESPONSE, read_only(np.ascontiguousarray(sample.labels, np.int64)), counts, NO_FLOATS)
    response = sample.descent
    if response is None:  # centred, so that a large constant doesn't use up the grid's digits
        response = (sample.response - np.einsum("i,ij", weight, sample.response) / weight.sum()) * weight[:, None]
    copies = (
        NO_FLOATS if sample.features.weight is None else read_only(np.ascontiguousarray(sample.features.weight, float))
    )
    return Targets(weight, read_only(np.ascontiguousarray(response.T)), NO_INTS, counts, copies)


def _rules(sample: Sample, table: Table, criterion: Criterion, limits: Limits, context: Context) -> Rules:
    n_rows, n_columns = sample.features.total_rows, sample.n_columns
    tries = min(limits.tries or n_columns, UNLIMITED if limits.plane_size else n_columns)
    # Where the rows are random anyway, ties between columns are broken at random too, for diversity.
    shuffle = not limits.plane_size and (tries < n_columns or (sample.counts is not None and sample.descent is None))
    is_random = shuffle or limits.random_cuts or limits.plane_size
    max_depth = min(limits.max_depth or UNLIMITED, UNLIMITED)
    max_leaves = min(limits.max_leaves or UNLIMITED, 2 ** min(max_depth, 31), max(1, n_rows // limits.min_rows_leaf))
    has_bytes = table.by_column.itemsize == 1 and not limits.plane_size
    fits_a_pair = sample.n_outputs == 1 or (sample.labels is not None and sample.n_classes == 2)
    is_stored = fits_a_pair and has_bytes and (8 * tries >= len(table.is_categorical) or context.peers.size > 1)
    n_ordered_tries = tries * (1 - np.count_nonzero(table.is_categorical) / len(table.is_categorical))
    has_even_cuts = (
        limits.min_rows_leaf == 1 and not limits.min_weight_leaf
    )  # else random ones aren't drawn between the ends
    is_screened = (
        has_bytes and not table.sparse and n_ordered_tries >= MIN_SCREENED and (has_even_cuts or not limits.random_cuts)
    )
    return Rules(
        n_outputs=sample.n_outputs,
        n_classes=0 if sample.labels is None else sample.n_classes,
        max_depth=int(max_depth),
        max_leaves=int(max_leaves),
        best_first=limits.max_leaves is not None,
        min_rows_leaf=int(limits.min_rows_leaf),
        min_rows_split=int(max(limits.min_rows_split, 2 * limits.min_rows_leaf)),
        min_weight_leaf=max(float(limits.min_weight_leaf), 5e-324),
        min_gain=float(limits.min_gain),
        leaf_penalty=float(limits.leaf_penalty),
        level_smoothing=float(limits.level_smoothing / sample.features.effective_rows),
        level_penalty=limits.level_penalty if table.has_categories and sample.descent is not None else 0.0,
        tries=int(tries),
        most_tries=int(tries + n_columns if limits.plane_size else n_columns),
        shuffle=bool(shuffle),
        random_cuts=bool(limits.random_cuts),
        plane_size=int(min(limits.plane_size, n_columns)),
        max_rows_screened=FEW_ROWS if is_screened else 0,
        min_rows_stored=0 if table.sparse else int(table.first_cell[-1] * (4 if limits.random_cuts else 0.5) // tries),
        seed=context.draw_seed() if is_random else 0,
        weight_bits=weight_bits_for(n_rows),
        criterion=criterion_address(criterion, scoring_loop, sample.n_outputs),
        screen=criterion_address(criterion, screening_loop, sample.n_outputs) if is_stored else 0,
        settings=np.array([*criterion.settings, *[0.0] * N_SETTINGS], float),
        monotone=NO_SIGNS if limits.monotone is None else limits.monotone,
        interactions=_interaction_bits(limits.interactions, len(table.is_categorical))
        if limits.interactions
        else NO_SETS,
    )


def _interaction_bits(sets: Sequence[Sequence[int]], n_columns: int) -> Ints:
    bits = np.zeros((n_columns, -(-len(sets) // 64)), np.uint64)
    for index, columns in enumerate(sets):
        bits[list(columns), index // 64] |= np.uint64(1 << index % 64)
    return bits.view(np.int64)


def _sizes(table: Table, rules: Rules, n_rows: int, n_threads: int, peers: Peers) -> Sizes:
    affordable = max(2, HISTOGRAM_BYTES // (int(table.first_cell[-1]) * PAIR * 8))
    n_slots = min(affordable, rules.max_leaves, UNLIMITED if rules.best_first else 64) if rules.screen else 0
    if peers.size > 1:  # no process has all of a node's rows, so every waiting leaf needs a slot, and so may its child
        n_slots = 2 * min(rules.max_leaves, UNLIMITED if rules.best_first else rules.max_depth + 1)
    n_shards = max(1, min(n_threads, n_rows * rules.tries // WORK_PER_THREAD))
    return Sizes(
        n_shards,
        rules.n_outputs,
        rules.n_classes,
        rules.max_leaves,
        n_slots,
        PAIR if rules.screen else 1 + rules.n_outputs,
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
