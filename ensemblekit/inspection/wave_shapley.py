"""Shapley values of sine waves, with absent columns averaged out one by one over their quantiles.

A wave is the imaginary part of a product with one factor for each column. So a column's value is the change in its own
factor, times the integral of the others' product on the straight way from their means to the row's.
"""

import numpy as np

from ensemblekit.contracts import Array, Features, Floats, Workers
from ensemblekit.contracts.workers import blocks
from ensemblekit.inspection.shapley import quadrature
from ensemblekit.learners.smooth.waves import Waves, dense

FACTORS_PER_JOB = 1 << 16


class WaveExplainer:
    """Waves without a constant.

    Attributes:
        expected: (outputs,): their sum when no column is known.
    """

    def __init__(self, waves: Waves) -> None:
        self.waves = waves
        self.columns = np.unique(waves.axes.columns)
        self.amplitudes = waves.amplitudes.T * np.exp(1j * waves.phases)
        self.means = self._factors(waves.quantiles).mean(axis=0)
        self.expected = (self.amplitudes * self.means.prod(axis=0)).sum(axis=1).imag

    def shapley_values(self, features: Features, n_threads: int) -> Floats:
        """(rows, columns, outputs)."""
        values = np.zeros((len(features), features.n_columns, len(self.expected)))

        def fill(rows: slice) -> None:
            values[rows, self.columns] = self._credit(dense(features.take(rows)))

        with Workers(n_threads) as workers:
            workers.map(fill, blocks(len(features), max(1, FACTORS_PER_JOB // self.means.size)))
        return values

    def _credit(self, values: Floats) -> Floats:
        changes = self._factors(values) - self.means
        others = np.zeros_like(changes)
        for point, weight in quadrature(len(self.columns)):
            factors = self.means + point * changes
            others += weight * factors.prod(axis=1, keepdims=True) / factors
        credit: Floats = np.einsum("rcw,ow->rco", changes * others, self.amplitudes).imag
        return credit

    def _factors(self, values: Floats) -> Array:
        """(rows, columns, waves)."""
        axes = self.waves.axes
        angles = np.zeros((len(values), len(self.columns), len(self.waves.phases)))
        places = np.searchsorted(self.columns, axes.columns)
        for place, positions, frequencies in zip(places, axes.points(values).T, self.waves.frequencies, strict=True):
            angles[:, place] += positions[:, None] * frequencies
        factors: Array = np.exp(1j * angles)
        return factors
