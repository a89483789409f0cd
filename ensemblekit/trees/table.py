"""The training codes, laid out for growing trees."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import issparse

from ensemblekit.contracts import Features, Workers
from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.data.binning import Binning
from ensemblekit.trees.packing import Packing, no_packing, pack
from ensemblekit.trees.sparse import SparseCodes, lay_out_sparse


class Table(NamedTuple):
    """Codes twice over: by column for partitions and single columns, and by row for whole histograms.

    What is None is not compiled into the grower.
    """

    by_column: Array  # (columns, rows); one dummy code for sparse data
    by_row: Packing
    sparse: SparseCodes | None
    first_cell: Ints  # (columns + 1,): where each column's cells begin in a histogram
    is_categorical: Array
    n_categorical: int
    centres: Floats | None = None  # for oblique splits, each cell's standardised value


def binned_table(features: Features, max_bins: int | None, workers: Workers) -> tuple[Binning, Table]:
    """The bins of the whole training set and the codes of these rows, each computed once."""
    whole = features.origin
    binning = whole.derived((Binning, max_bins), lambda: Binning.learn(whole, max_bins, workers))
    return binning, features.derived((Table, binning), lambda: _lay_out(binning, features, workers))


def with_packing(table: Table, features: Features, binning: Binning, workers: Workers) -> Table:
    """The table with its codes by row, which only trees with stored histograms need."""
    if table.sparse:
        return table
    return features.derived(
        (Packing, binning), lambda: table._replace(by_row=pack(table.by_column, binning.n_bins, workers))
    )


def _lay_out(binning: Binning, features: Features, workers: Workers) -> Table:
    codes, first_cell, is_categorical = (
        binning.codes(features, workers),
        binning.first_cell,
        binning.is_categorical.copy(),
    )
    if issparse(codes):
        sparse = lay_out_sparse(codes, binning.zero_codes, first_cell)
        return Table(np.zeros((1, 1), codes.dtype), no_packing(), sparse, first_cell, is_categorical, 0)
    return Table(codes, no_packing(), None, first_cell, is_categorical, int(is_categorical.sum()))
