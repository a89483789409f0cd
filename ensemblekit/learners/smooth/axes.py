"""Rows as points in a space where distances mean something."""

import numpy as np
from attrs import frozen

from ensemblekit.contracts import Array, Floats, Ints

MOST_FLAGS = 16  # for one column; rarer levels have none
MOST_SPREADS, LARGEST = 1e6, 1e300


@frozen(eq=False)
class Axes:
    """An axis for each ordered column that varies, then a flag for each common level and for missing values.

    An ordered value is at `asinh((clip(value, low, high) - middle) / spread)`, which draws long tails in. A missing one
    is at 0.

    Attributes:
        ordered: Their columns.
        scales: (4, ordered): low, high, middle and spread.
        flagged: The flags' columns.
        levels: The flags' levels; NaN for missing.
    """

    ordered: Ints
    scales: Floats
    flagged: Ints
    levels: Floats

    @classmethod
    def learn(cls, values: Array, n_levels: Ints, columns: Ints) -> Axes:
        ordered = columns[n_levels[columns] == 0]
        scales = _scales(values[:, ordered].astype(float))
        varies = scales[3] > 0
        flags = [(column, np.nan) for column in columns[np.isnan(values[:, columns]).any(axis=0)]]
        flags += [(column, level) for column in columns[n_levels[columns] > 0] for level in _common(values[:, column])]
        flagged, levels = np.reshape(flags, (-1, 2)).T.copy()
        return cls(ordered[varies].astype(np.int64), scales[:, varies], flagged.astype(np.int64), levels)

    @property
    def columns(self) -> Ints:
        """Each axis's column."""
        return np.concatenate([self.ordered, self.flagged])

    def points(self, values: Array) -> Floats:
        """(rows, axes)."""
        (low, high, middle, spread), flagged = self.scales, values[:, self.flagged]
        positions = np.arcsinh((np.clip(values[:, self.ordered], low, high) - middle) / spread)
        flags = np.where(np.isnan(self.levels), np.isnan(flagged), flagged == self.levels)
        return np.hstack([np.where(np.isnan(positions), 0.0, positions), flags])


def _scales(values: Floats) -> Floats:
    is_known = np.abs(values) < LARGEST
    ascending, last = np.sort(np.where(is_known, values, np.nan), axis=0), np.maximum(is_known.sum(axis=0) - 1, 0)
    ranks = np.outer([0, 0.1, 0.5, 0.9, 1], last).round().astype(np.intp)
    low, lower, middle, upper, high = np.take_along_axis(ascending, ranks, axis=0)
    spread = np.where(upper > lower, (upper - lower) / 2, (high - low) / 4)
    reach = MOST_SPREADS * np.minimum(spread, LARGEST)
    return np.array([np.maximum(low, middle - reach), np.minimum(high, middle + reach), middle, spread])


def _common(numbers: Array) -> Array:
    levels, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    common: Array = levels[np.argsort(-counts, kind="stable")[:MOST_FLAGS]]
    return common
