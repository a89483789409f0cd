"""Learning a `Binning`'s table from the training rows: the edges of ordered columns, and the codes of levels."""

from functools import partial

import numpy as np
from scipy.sparse import csc_array

from ensemblekit.contracts import Features, Workers
from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.contracts.features import Block
from ensemblekit.contracts.workers import blocks
from ensemblekit.data.edges import Entries, cut
from ensemblekit.data.tails import Signal
from ensemblekit.data.thinning import Exceptions, Thinning, Usual
from ensemblekit.kernels import read_only

MAX_LEVEL_BINS = 255
#: In a column of more than `FEW_LEVELS` levels, those with fewer than `RARE_ROWS` rows share one bin.
#: Otherwise a tree would learn an id column by heart.
FEW_LEVELS, RARE_ROWS = 16, 5
MOST_COPIES = 2**22  # of one row, so that counts of levels stay exact
VALUES_PER_JOB = 1 << 17


def learn_table(features: Features, max_bins: int, workers: Workers) -> tuple[Floats, Ints]:
    """Each column's part of the table, end to end, and their sizes."""
    thinning, n_levels = Thinning.of(len(features), features.n_columns, max_bins), features.n_levels
    n_classes = features.guide[1] if features.guide else 0
    if features.is_sparse:
        return cut(_sparse_entries(features.as_block(), n_classes, thinning, max_bins), max_bins)
    if thinning.stride == 1:
        whole = features.as_block()
        edges = _edges_from_all(whole, n_levels == 0, n_classes, max_bins, workers)
        counts = _level_counts(n_levels, whole)
    else:
        edges, counts = _thinned(features, n_classes, thinning, max_bins, workers)
    ordered, categorical = iter(edges), map(_level_codes, counts)
    tables = [next(categorical if size else ordered) for size in n_levels]
    return np.concatenate(tables), np.array([len(table) for table in tables])


def _edges_from_all(whole: Block, is_ordered: Array, n_classes: int, max_bins: int, workers: Workers) -> list[Floats]:
    signal = Signal.learn(whole, n_classes).of(whole)

    def cut_some(columns: slice) -> list[Floats]:
        some, wanted = whole.values[:, columns].T, is_ordered[columns]
        edges, sizes = cut(Entries.of(some if wanted.all() else some[wanted], whole.weight, signal), max_bins)
        return np.split(edges, np.cumsum(sizes))[:-1]

    jobs = blocks(len(is_ordered), max(1, VALUES_PER_JOB // len(whole.values)))
    return [edges for some in workers.map(cut_some, jobs) for edges in some]


def _thinned(
    features: Features, n_classes: int, thinning: Thinning, max_bins: int, workers: Workers
) -> tuple[list[Floats], list[Floats]]:
    """The edges and the levels' counts, from two passes over the rows."""
    parts = list(features.map_blocks(partial(_sample, thinning), workers))
    sample = Block.joined([part._replace(values=np.empty(0)) for part in parts])

    def sampled(column: int) -> Array:
        return np.concatenate([part.values[:, column] for part in parts])

    ordered, signal = np.flatnonzero(features.n_levels == 0).tolist(), Signal.learn(sample, n_classes)
    usual = Usual.anything(features.n_columns, max_bins)
    workers.map(lambda column: usual.learn(column, sampled(column), thinning.tail), ordered)
    found, counts = [], [np.zeros(size) for size in features.n_levels if size]
    for exceptions, own_counts in features.map_blocks(partial(_survey, usual, features.n_levels), workers):
        found.append(exceptions)
        counts = list(map(np.add, counts, own_counts, strict=True))
    unseen = np.concatenate([own.unseen for own in found])

    def cut_one(column: int) -> Floats:
        tail = Block.joined([own.tails_of(column) for own in found])
        values, (low, high) = sampled(column), usual.bounds[column]
        if size := usual.n_known[column]:
            distinct = np.unique(np.r_[usual.known[column, :size], tail.values, unseen[unseen[:, 0] == column, 1]])
            if len(distinct) <= max_bins:
                return cut(Entries.of(distinct.astype(values.dtype)[None], None, np.empty(0)), max_bins)[0]
        middle = sample._replace(values=np.where((values < low) | (values > high), np.nan, values))
        rows = Block.joined([middle, tail])
        entries = Entries.of(rows.values[None], rows.weight, signal.of(rows))
        return cut(entries._replace(bounds=usual.bounds[[column]], stride=thinning.stride), max_bins)[0]

    return workers.map(cut_one, ordered), counts


def _sample(thinning: Thinning, block: Block) -> Block:
    sample = thinning.sample(block)
    return sample._replace(values=np.asfortranarray(sample.values))  # it is read a column at a time


def _survey(usual: Usual, n_levels: Ints, block: Block) -> tuple[Exceptions, list[Floats]]:
    return usual.exceptions(block), _level_counts(n_levels, block)


def _level_counts(n_levels: Ints, block: Block) -> list[Floats]:
    """For each categorical column, how many rows have each level. A row counts as often as its weight says."""
    columns = np.flatnonzero(n_levels)
    copies = None if block.weight is None or not len(columns) else block.weight.clip(1, MOST_COPIES).round()
    return [  # missing becomes one more level
        np.bincount(np.fmin(block.values[:, column], size).astype(np.intp), copies, size)[:size].astype(float)
        for column, size in zip(columns, n_levels[columns].tolist(), strict=True)
    ]


def _level_codes(counts: Floats) -> Floats:
    least = RARE_ROWS if len(counts) > FEW_LEVELS else 0
    if len(counts) > MAX_LEVEL_BINS:
        least = max(least, np.sort(counts)[-MAX_LEVEL_BINS] + 1)
    has_own_bin = counts >= least
    return np.where(has_own_bin, np.cumsum(has_own_bin), has_own_bin.sum() + 1).astype(float)


def _sparse_entries(whole: Block, n_classes: int, thinning: Thinning, max_bins: int) -> Entries:
    """The same entries for a CSR matrix, for all its columns at once."""
    matrix = whole.values
    (n_rows, n_columns), per_row = matrix.shape, np.diff(matrix.indptr)
    with_zeros = np.flatnonzero(np.bincount(matrix.indices, minlength=n_columns) < n_rows)
    values = np.concatenate([matrix.data, np.zeros(len(with_zeros), matrix.dtype)])
    order = np.argsort(values, kind="stable")
    columns = np.concatenate([matrix.indices, with_zeros])[order]
    grouped = csc_array((order, (np.arange(len(order)), columns)), (len(order), n_columns))  # by column, then by value
    starts, ordered = grouped.indptr.astype(np.int64), values[grouped.data]
    is_new = np.r_[False, ordered[1:] != ordered[:-1]]
    if np.add.reduceat(is_new, starts[:-1], dtype=int).max() < max_bins:  # counts or flags: each value gets a bin
        return Entries(starts, read_only(ordered), np.empty(0), ordered, np.empty(0))

    def for_entries(by_row: Floats) -> Floats:
        """A column's unstored values enter as one zero, with the sum of their rows."""
        if not len(by_row):
            return by_row
        stored = np.repeat(by_row, per_row)
        unstored = by_row.sum() - np.bincount(matrix.indices, stored, n_columns)[with_zeros]
        entries: Floats = np.concatenate([stored, unstored]).take(grouped.data)
        return entries

    rows = whole._replace(values=np.empty((n_rows, 0)))
    signal = Signal.learn(thinning.sample(rows), n_classes).of(rows)
    weight = np.ones(n_rows) if whole.weight is None else whole.weight
    if thinning.stride == 1:
        return Entries(starts, read_only(ordered.copy()), for_entries(signal), ordered, for_entries(weight).clip(0))
    in_sample = np.bincount(thinning.sampled_rows(0, n_rows), minlength=n_rows).astype(float)
    bounds, in_tail, is_kept = thinning.of_sorted(starts, ordered, for_entries(in_sample), max_bins)

    def for_kept(by_row: Floats) -> Floats:
        if not len(by_row):
            return by_row
        kept: Floats = np.where(in_tail, for_entries(by_row), for_entries(by_row * in_sample))[is_kept]
        return kept

    starts, ordered = np.r_[0, np.cumsum(is_kept)][starts], ordered[is_kept]
    signal, weights = for_kept(signal), for_kept(weight).clip(0)
    return Entries(starts, read_only(ordered.copy()), signal, ordered, weights, bounds, thinning.stride)
