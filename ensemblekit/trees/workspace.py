"""Buffers for growing trees, allocated once and lent to one tree after another."""

from typing import NamedTuple

import numpy as np

from ensemblekit.contracts import Array, Ints, PluginError
from ensemblekit.contracts.workers import stripes
from ensemblekit.trees.cells import PAIR, cell_width
from ensemblekit.trees.planes import PLANE_BINS
from ensemblekit.trees.state import (
    AHEAD,
    BLOCK,
    BYTE_CELLS,
    FEW_ROWS,
    FLAG_RUN,
    NODE,
    NONE,
    OUTPUTS,
    PENDING_LANES,
    READY_LANES,
    ROWS_PER_TASK,
    SEGMENT,
    SET_BYTES,
    SHORT_COLUMN,
    TILE_WORDS,
    VECTOR,
    WORD,
    Growth,
    Nodes,
    Rules,
    Scratch,
    Targets,
    aligned,
)
from ensemblekit.trees.table import Table

NO_INTS, NO_BYTES = np.empty(0, np.int32), np.empty(0, np.int8)
RUN = 256
COLUMN_COST = 100  # the work that a column takes whatever its bins, counted in cells


class Sizes(NamedTuple):
    n_rows: int
    n_shards: int
    n_outputs: int
    n_classes: int
    max_leaves: int
    n_slots: int
    stored_width: int  # of a cell in a stored histogram
    plane_size: int
    n_interaction_words: int


class Workspace:
    """Sized for the worst case. Memory that a tree never touches costs nothing."""

    def __init__(self, table: Table, sizes: Sizes) -> None:
        n_rows, self.n_outputs = sizes.n_rows, sizes.n_outputs
        n_nodes, n_lanes = 2 * sizes.max_leaves + ROWS_PER_TASK * sizes.n_shards, OUTPUTS + max(sizes.n_outputs, 2)
        plane_width = 1 + 2 * sizes.plane_size if sizes.plane_size else 0
        self.nodes = Nodes(
            info=np.empty(n_nodes, NODE),
            totals=np.zeros((n_nodes, n_lanes)),
            left_totals=np.empty((n_nodes, n_lanes)),
            spans=np.empty((n_nodes, sizes.n_shards, 2), np.int64),
            level_sets=np.empty((n_nodes, SET_BYTES * bool(table.n_categorical)), np.uint8),
            planes=np.empty((n_nodes, plane_width)),
            interactions=np.empty((n_nodes, sizes.n_interaction_words), np.int64),
        )
        self.entries = aligned(n_rows, PAIR if sizes.n_classes else 1 + sizes.n_outputs)
        self.scales = np.empty(3)
        least_stripes = max(len(stripes(n_rows)), 24 * sizes.n_shards * _is_sorted(table.by_column))
        n_stripes = -(-least_stripes // sizes.n_shards) * sizes.n_shards
        self.stripes = np.arange(n_stripes + 1) * n_rows // n_stripes
        self.rows = np.empty((sizes.n_shards, n_rows // sizes.n_shards + n_stripes + 1), np.uint32)
        n_cells = int(table.first_cell[-1]) * (sizes.n_slots > 0)
        self.histograms = aligned(sizes.n_slots, n_cells * sizes.stored_width)
        self.partials = aligned(sizes.n_shards, (len(table.by_row.sizes) * BYTE_CELLS or n_cells) * PAIR)
        self.is_spent = np.zeros((sizes.n_slots, len(table.is_categorical)), bool)
        self.frontier = np.empty(sizes.max_leaves + 1, np.int32)
        self.free_slots = np.empty(sizes.n_slots + 1, np.int32)
        n_bins = max(PLANE_BINS, int(np.diff(table.first_cell).max()))
        width = cell_width(sizes.n_outputs, sizes.n_classes > 0)
        n_listed, n_ready = PENDING_LANES // PAIR + n_bins + FLAG_RUN, READY_LANES // PAIR + SHORT_COLUMN
        n_summed = PENDING_LANES + n_bins * width
        self.scratches = [
            Scratch(
                rows=np.empty(n_rows, np.uint32),
                cells=aligned(n_rows * (PAIR if sizes.n_classes else width)),
                lane_of_output=np.empty(sizes.n_outputs, np.int32),
                total=np.zeros(n_lanes),
                whole=aligned(width),
                gathered=np.empty(n_rows, table.by_column.dtype),
                shared=np.empty((n_rows + 1 if table.sparse else 0, 2), np.int64),
                pending=np.empty(n_listed // FLAG_RUN, SEGMENT),
                histogram=_zeroed(aligned(n_summed)),
                flags=_zeroed(aligned(n_listed // 8 + 1)).view(np.uint8),
                filled=np.empty(n_listed, np.int64),
                running=aligned(n_summed),
                ready=np.empty(n_ready, SEGMENT),
                ready_cells=aligned(READY_LANES + SHORT_COLUMN * width),
                in_order=np.arange(max(n_bins, n_ready)),
                own_codes=np.empty(n_bins, np.int64),
                shifted=aligned(n_bins * width),
                sums=aligned(n_summed).view(float),
                gains=np.empty(n_listed),
                bounds=np.empty(len(table.is_categorical)),
                group=np.ones((FEW_ROWS + 1) * VECTOR, np.uint8),
                ranks=np.empty((FEW_ROWS + 1) * VECTOR, np.uint8),
                block=np.zeros(BLOCK + AHEAD, np.uint32),
                words=aligned(TILE_WORDS * BLOCK // 2).view(np.uint32),
                packed=aligned(BLOCK * PAIR),
                projections=np.empty(n_rows * bool(plane_width)),
                codes=np.empty((1, n_rows), table.by_column.dtype),
                positions=np.full(n_rows if table.sparse else 0, NONE, np.int32),
                plane=np.empty(plane_width),
            )
            for _ in range(sizes.n_shards)
        ]
        self.columns = np.arange(len(table.is_categorical))
        self.draws = np.empty((2, len(self.columns)), np.int64)
        self.used_bytes = _used_bytes(table, self.columns)
        self.min_rows_divided = _min_rows_divided(table, n_rows, sizes.n_shards)
        self.byte_shares, self.owners = _share_columns(table, sizes.n_shards)

    def growth(self, table: Table, targets: Targets, rules: Rules, allowed: Ints | None, leaves: Array) -> Growth:
        columns = self.columns if allowed is None else np.array(allowed, np.int64)
        if allowed is not None and not 0 <= columns.min() <= columns.max() < len(self.columns) >= len(columns):
            raise PluginError("A tree was given a sample that allows columns which the table doesn't have.")
        used_bytes = self.used_bytes if allowed is None else _used_bytes(table, columns)
        return Growth(
            table,
            targets,
            rules,
            self.nodes,
            self.entries,
            self.scales,
            self.rows,
            self.histograms,
            self.is_spent,
            self.partials,
            self.stripes,
            columns,
            self.owners,
            self.byte_shares,
            self.min_rows_divided,
            self.draws,
            used_bytes,
            *((NO_INTS, leaves) if leaves.itemsize == 1 else (leaves, NO_BYTES)),
        )

    def tree_arrays(self, n_splits: int) -> tuple[Array, ...]:
        """What `write_tree` fills in."""
        return (
            np.empty((n_splits, 4), np.int32),
            np.empty((n_splits, self.nodes.level_sets.shape[1]), np.uint8),
            np.empty((n_splits, self.nodes.planes.shape[1])),
            np.empty(n_splits, np.float32),
            np.empty(n_splits + 1, np.float32),
            np.empty((n_splits + 1, self.n_outputs)),
            np.empty((n_splits + 1, self.n_outputs)),
            np.empty(n_splits + 1),
        )


def _used_bytes(table: Table, columns: Ints) -> Ints:
    used = np.zeros(table.by_row.n_words, np.int64)
    if len(used):
        words, places = np.divmod(table.by_row.byte[columns], WORD)
        np.maximum.at(used, words, places + 1)
    return used


def _is_sorted(by_column: Array) -> bool:
    """Judged from eight runs of rows. It affects only speed."""
    if by_column.shape[1] < 8 * RUN:
        return False
    runs = by_column[:, np.linspace(0, by_column.shape[1] - RUN, 8, dtype=int)[:, None] + np.arange(RUN)]
    return bool(np.any(runs.mean(axis=2).var(axis=1) > 0.3 * runs.var(axis=(1, 2))))


def _min_rows_divided(table: Table, n_rows: int, n_tasks: int) -> int:
    """Dividing by rows passes cells between the cores, and by columns passes rows. The figures are measured."""
    n_cells = int(table.by_row.sizes.sum())
    if table.by_row.n_words >= TILE_WORDS * n_tasks:  # so wide that no task fetches codes that another does
        return n_rows + 1
    return n_cells // (10 if n_rows > 32 * n_cells else 3)


def _share_columns(table: Table, n_tasks: int) -> tuple[Ints, Ints]:
    """Give each task a run of packed bytes, or else of columns, with about the same number of cells to search."""
    n_bins = np.diff(table.first_cell)
    units = table.by_row.byte if table.by_row.n_words else np.arange(len(n_bins))
    work = np.bincount(units, n_bins + COLUMN_COST)
    owners = ((work.cumsum() - work / 2) * n_tasks // work.sum()).astype(np.int64)
    return np.searchsorted(owners, np.arange(n_tasks + 1)), owners[units]


def _zeroed(array: np.ndarray) -> np.ndarray:
    array.fill(0)
    return array
