"""The fitted member. One round's has a single term, and a whole model's sum is one too."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from attrs import frozen

from ensemblekit.contracts import Features, Floats, Member
from ensemblekit_linear.bases import Basis, column_of


@frozen(eq=False)
class Term:
    """A function of one column.

    Attributes:
        coefficients: (cells, outputs).
    """

    basis: Basis
    coefficients: Floats

    def at(self, x: Floats) -> Floats:
        """(rows, outputs). An infinite value counts as missing."""
        first, values = self.basis.expand(x)
        total = np.zeros((len(x), self.coefficients.shape[1]))
        for shift in range(values.shape[1]):  # a missing row's values run past the last cell, but are 0 there
            total += values[:, shift, None] * self.coefficients.take(first + shift, axis=0, mode="clip")
        return total


@frozen(eq=False)
class Additive(Member):
    """An intercept for each output, plus terms."""

    intercept: Floats
    terms: tuple[Term, ...]

    def predict(self, features: Features) -> Floats:
        total = np.tile(self.intercept, (len(features), 1))
        for term in self.terms:
            total += term.at(column_of(features, term.basis.column))
        return total

    @classmethod
    def bundle(cls, members: Sequence[Self], weights: Floats) -> Self:
        """Terms of one basis add up, so predicting costs the same after any number of rounds."""
        sums: dict[Basis, Floats] = {}
        for member, weight in zip(members, weights, strict=True):
            for term in member.terms:
                sums[term.basis] = sums.get(term.basis, 0.0) + weight * term.coefficients
        intercept = weights @ np.array([member.intercept for member in members])
        return cls(intercept, tuple(Term(basis, coefficients) for basis, coefficients in sums.items()))
