"""All columns' regressions side by side. They share no cell, so together they are one banded system."""

from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen
from scipy.linalg import solveh_banded

from ensemblekit.contracts import Features, Floats, Ints
from ensemblekit_linear.bases import Basis, column_of
from ensemblekit_linear.penalties import penalty_band
from ensemblekit_linear.sums import add_sums

RIDGE = 1e-11  # makes a cell without rows solvable, and 0


@frozen(eq=False)
class Design:
    """The training rows in each column's basis.

    Attributes:
        starts: (columns + 1,): where each column's cells begin.
        first: (columns, rows): each row's first cell.
        values: (columns, rows, width): its values from there on.
        penalty: (width, cells): a band, per unit of total weight.
    """

    bases: tuple[Basis, ...]
    starts: Ints
    first: Ints
    values: Floats
    penalty: Floats

    @classmethod
    def build(cls, bases: Sequence[Basis], features: Features, weight: Floats, width: int, df: float) -> Design:
        starts = np.cumsum([0, *(basis.size for basis in bases)])
        first = np.empty((len(bases), len(features)), np.int32)
        values = np.zeros((len(bases), len(features), width))
        for column, basis in enumerate(bases):
            cells, own = basis.expand(column_of(features, column))
            first[column], values[column, :, : own.shape[1]] = starts[column] + cells, own
        # Spare cells take the zeros that follow the last column's missing values.
        design = cls(tuple(bases), starts, first, values, np.zeros((width, starts[-1] + width)))
        gram, _ = design._sums(np.arange(len(bases)), weight / weight.sum(), np.zeros(len(features)))
        for basis in bases:
            design.penalty[:, design.cells(basis)] = penalty_band(basis, gram[:, design.cells(basis)], df)
        return design

    def cells(self, basis: Basis) -> slice:
        return slice(self.starts[basis.column], self.starts[basis.column + 1])

    def take(self, rows: Ints | slice) -> Design:
        first = np.ascontiguousarray(self.first[:, rows])
        values = np.ascontiguousarray(self.values[:, rows])
        return evolve(self, first=first, values=values)

    def solve(self, columns: Ints, weight: Floats, weighted_response: Floats) -> tuple[Floats, Floats]:
        """Every cell's coefficient, and for every column the fall in weighted squared error."""
        gram, moments = self._sums(columns, weight, weighted_response)
        system = gram + weight.sum() * self.penalty
        system[0] += RIDGE * (system[0] + (weight.sum() or 1.0))
        coefficients = solveh_banded(system, moments, lower=True)
        falls = coefficients * (2 * moments - gram[0] * coefficients)
        for shift in range(1, len(gram)):
            falls[:-shift] -= 2 * gram[shift, :-shift] * coefficients[:-shift] * coefficients[shift:]
        return coefficients, np.add.reduceat(falls, self.starts[:-1])

    def _sums(self, columns: Ints, weight: Floats, weighted_response: Floats) -> tuple[Floats, Floats]:
        gram = np.zeros_like(self.penalty)
        moments = np.zeros(self.penalty.shape[1])
        add_sums(self.first, self.values, columns, weight, weighted_response, gram, moments)
        return gram, moments
