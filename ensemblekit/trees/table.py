"""The training codes, laid out for growing trees."""

from typing import NamedTuple

import numpy as np

from ensemblekit.contracts import Features, Workers
from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.contracts.workers import blocks
from ensemblekit.data.binning import Binning
from ensemblekit.kernels import kernel, u
from ensemblekit.trees.state import QUAD, TILE_WORDS


class Table(NamedTuple):
    """Codes twice over: by column for partitions and single columns, by row for whole histograms."""

    by_column: Array  # (columns, rows)
    by_row: Array  # flat, as words of four one-byte codes; empty if codes are wider or no histogram is stored
    n_words: int  # per row
    first_cell: Ints  # where each column's cells begin in a histogram; padding columns have one cell each
    is_categorical: Array
    centres: Floats  # for oblique splits, each cell's standardised value; otherwise empty


def binned_table(features: Features, max_bins: int | None, workers: Workers) -> tuple[Binning, Table]:
    """The bins of the whole training set and the codes of these rows, each computed once."""
    whole = features.origin
    binning = whole.derived((Binning, max_bins), lambda: Binning.learn(whole, max_bins, workers))
    return binning, features.derived((Table, binning), lambda: _lay_out(binning, features, workers))


def _lay_out(binning: Binning, features: Features, workers: Workers) -> Table:
    by_column = binning.codes(features, workers)
    n_words = -(-features.n_columns // QUAD)
    by_row = np.zeros(len(features) * n_words + TILE_WORDS if by_column.itemsize == 1 else 0, np.uint32)
    if len(by_row):
        as_bytes = by_row[:-TILE_WORDS].view(np.uint8).reshape(len(features), -1)
        workers.map(lambda rows: _transpose(by_column, rows.start, as_bytes[rows]), blocks(len(features), 1 << 16))
    first_cell = np.cumsum(np.r_[0, binning.n_bins, np.ones(n_words * QUAD - features.n_columns, np.int64)])
    return Table(by_column, by_row, n_words, first_cell, binning.is_categorical.copy(), np.empty(0))


@kernel
def _transpose(by_column: Array, first_row: int, by_row: Array) -> None:
    for start in range(0, len(by_row), 128):
        for column in range(len(by_column)):
            for row in range(start, min(start + 128, len(by_row))):
                by_row[u(row), u(column)] = by_column[u(column), u(first_row + row)]
