"""From a learner's limits to the rules that the kernels follow, including which of their quicker ways apply."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ensemblekit.contracts import Context, Criterion, Sample
from ensemblekit.contracts.arrays import Ints
from ensemblekit.trees.cells import weight_bits_for
from ensemblekit.trees.criterion import criterion_address, settings_of
from ensemblekit.trees.state import FEW_ROWS, Rules
from ensemblekit.trees.table import Table

UNLIMITED = 2**31 - 1

MIN_SCREENED = 8  # with fewer ordered columns to try, a small node is searched as quickly without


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
    monotone: tuple[int, ...] | None = None
    interactions: tuple[tuple[int, ...], ...] | None = None


class Dimensions(NamedTuple):
    """All that the rules depend on in the data."""

    n_rows: int
    effective_rows: float
    n_columns: int
    n_allowed: int
    n_categorical: int
    n_cells: int
    has_bytes: bool
    is_sparse: bool
    n_outputs: int
    n_classes: int
    is_gradient: bool
    is_bagged: bool
    is_shared: bool


def rules_for(sample: Sample, table: Table, criterion: Criterion, limits: Limits, context: Context) -> Rules:
    features, n_outputs = sample.features, sample.n_outputs
    data = Dimensions(
        features.total_rows,
        features.effective_rows,
        features.n_columns,
        sample.n_columns,
        table.n_categorical,
        int(table.first_cell[-1]),
        table.by_column.itemsize == 1,
        table.sparse is not None,
        n_outputs,
        0 if sample.labels is None else sample.n_classes,
        sample.descent is not None,
        sample.counts is not None,
        context.peers.size > 1,
    )
    return _rules(data, criterion, limits)


def _rules(data: Dimensions, criterion: Criterion, limits: Limits) -> Rules:
    n_allowed, n_outputs = data.n_allowed, data.n_outputs
    tries = min(limits.tries or n_allowed, UNLIMITED if limits.plane_size else n_allowed)
    max_depth = min(limits.max_depth or UNLIMITED, UNLIMITED)
    most_leaves = min(2 ** min(max_depth, 31), max(1, data.n_rows // limits.min_rows_leaf))
    # Where the rows are random anyway, ties between columns are broken at random too, for diversity.
    shuffle = not limits.plane_size and (tries < n_allowed or (data.is_bagged and not data.is_gradient))
    cell_cost = 4 if limits.random_cuts else 0.5  # in rows; a random cut is quick to sum from them
    return Rules(
        n_outputs=n_outputs,
        n_classes=data.n_classes,
        max_depth=int(max_depth),
        max_leaves=int(min(limits.max_leaves or UNLIMITED, most_leaves)),
        best_first=limits.max_leaves is not None,
        min_rows_leaf=int(limits.min_rows_leaf),
        min_rows_split=int(max(limits.min_rows_split, 2 * limits.min_rows_leaf)),
        min_weight_leaf=float(limits.min_weight_leaf),
        min_gain=float(limits.min_gain),
        leaf_penalty=float(limits.leaf_penalty),
        level_smoothing=float(limits.level_smoothing / data.effective_rows),
        level_penalty=limits.level_penalty if data.n_categorical and data.is_gradient else 0.0,
        tries=int(tries),
        most_tries=int(tries + n_allowed if limits.plane_size else n_allowed),
        shuffle=bool(shuffle),
        random_cuts=bool(limits.random_cuts),
        plane_size=int(min(limits.plane_size, n_allowed)),
        draws_cuts_first=_draws_cuts_first(data, limits),
        max_rows_screened=FEW_ROWS if _screens_small_nodes(data, limits, tries) else 0,
        stores_pairs=_stores_histograms(data, limits, tries),
        min_rows_stored=0 if data.is_sparse else int(data.n_cells * cell_cost // tries),
        weight_bits=weight_bits_for(data.n_rows),
        criterion=criterion_address(criterion, n_outputs, data.n_classes > 0),
        screen=0,
        settings=np.array(settings_of(criterion), float),
        monotone=np.array(limits.monotone or (), np.int64),
        interactions=_interaction_bits(limits.interactions or (), data.n_columns),
    )


def _stores_histograms(data: Dimensions, limits: Limits, tries: int) -> bool:
    fits_a_pair = data.n_outputs == 1 or data.n_classes == 2
    pays = 8 * tries >= data.n_columns or data.is_shared
    return fits_a_pair and pays and data.has_bytes and not limits.plane_size


def _draws_cuts_first(data: Dimensions, limits: Limits) -> bool:
    """Under a limit on the leaves, a random cut is not drawn between the node's lowest and highest code."""
    is_unlimited = limits.min_rows_leaf == 1 and not limits.min_weight_leaf
    return bool(limits.random_cuts and is_unlimited and not data.is_sparse and not limits.plane_size)


def _screens_small_nodes(data: Dimensions, limits: Limits, tries: int) -> bool:
    pays = tries * (1 - data.n_categorical / data.n_columns) >= MIN_SCREENED and 2 * limits.min_rows_leaf <= FEW_ROWS
    is_plain = not (limits.plane_size or limits.random_cuts or limits.monotone or limits.interactions)
    return pays and is_plain and data.has_bytes and not data.is_sparse


def _interaction_bits(sets: Sequence[Sequence[int]], n_columns: int) -> Ints:
    bits = np.zeros((n_columns, -(-len(sets) // 64)), np.uint64)
    for index, columns in enumerate(sets):
        bits[list(columns), index // 64] |= np.uint64(1 << index % 64)
    return bits.view(np.int64)
