"""Checked columns to bin codes."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from attrs import frozen
from scipy.sparse import issparse

from ensemblekit.contracts import Features, Workers
from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.data.coder import Coder
from ensemblekit.data.learning import learn_table


@frozen(eq=False)
class Binning:
    """How each column's values map to codes. The code of a missing value is 0, and the others start at 1.

    Attributes:
        table: For each column in turn, its edges, or if it is categorical the code of each level.
        starts: (columns + 1,): where each column's part of `table` begins.
        n_bins: (columns,), the bin of missing values included.
    """

    table: Floats
    starts: Ints
    n_bins: Ints
    is_categorical: Array

    @classmethod
    def learn(cls, features: Features, max_bins: int | None, workers: Workers) -> Binning:
        """At most `max_bins` bins for the values of each ordered column; with None, one for each distinct value."""
        is_categorical, most = features.n_levels > 0, max_bins or len(features)
        table, sizes = learn_table(features, most, workers)
        starts, n_bins = np.r_[0, np.cumsum(sizes)], sizes + 2
        for column in np.flatnonzero(is_categorical):
            n_bins[column] = table[starts[column] : starts[column + 1]].max() + 1
        return cls(table, starts, n_bins, is_categorical)

    def codes(self, features: Features, workers: Workers | None = None) -> Any:
        """These features' codes, computed once: (columns, rows), or for very sparse values CSR of their shape."""
        return features.derived(self, lambda: self.coder.encode(features.values, workers or Workers()), _take_rows)

    def code_windows(self, features: Features) -> Iterator[tuple[slice, Array]]:
        """Dense (columns, rows) codes for consecutive ranges of the rows. Each is valid until the next."""
        return self.coder.windows(self.codes(features))

    def edges(self, column: int) -> Floats:
        """The edges of an ordered column: code `c` holds the values above edge `c - 2`, up to edge `c - 1`."""
        return self.table[self.starts[column] : self.starts[column + 1]]

    @cached_property
    def first_cell(self) -> Ints:
        """(columns + 1,): where each column's bins begin, if all are laid end to end."""
        return np.concatenate([[0], np.cumsum(self.n_bins)])

    @property
    def zero_codes(self) -> Array:
        """Each column's code for the value 0."""
        return self.coder.zero_codes

    @cached_property
    def coder(self) -> Coder:
        return Coder(len(self.n_bins), np.arange(len(self.n_bins)), self.table, self.starts, self.is_categorical)


def _take_rows(codes: Any, rows: Any) -> Any:
    if issparse(codes):
        return codes[rows]
    return np.ascontiguousarray(codes[:, rows]) if isinstance(rows, slice) else codes.take(rows, axis=1)
