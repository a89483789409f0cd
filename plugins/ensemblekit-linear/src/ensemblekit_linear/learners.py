"""Learners that fit every column alone and keep the best."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np
from attrs import field, frozen
from scipy.sparse import issparse

from ensemblekit.contracts import Context, DataError, Features, Floats, Learner, Sample, integer, number, top_class
from ensemblekit_linear.additive import Additive, Term
from ensemblekit_linear.bases import DEGREE, Basis, Curve, Levels, Line, column_of
from ensemblekit_linear.design import Design

MAX_SPARSE_CELLS = 10**8  # rows times columns; each takes 20 to 36 bytes once expanded


class Componentwise(Learner):
    """Penalised least squares on the one column that lowers the error most, summed over the outputs."""

    __slots__ = ()
    width: ClassVar[int]  # the most cells that a row touches
    df: float

    @abstractmethod
    def ordered_basis(self, column: int, x: Floats, weight: Floats) -> Basis:
        """The basis for a column that is not categorical."""

    def prepare(self, features: Features, context: Context) -> None:
        self._design(features)

    def fit(self, sample: Sample, context: Context) -> Additive:
        design, columns = self._design(sample.features), sample.columns
        counts = 1 if sample.counts is None else sample.counts[:, None]
        weighted = sample.weighted_response * counts
        weight = np.broadcast_to(sample.weight * counts, weighted.shape)
        # Terms are fitted around the mean, so that is what rare levels shrink to and unseen ones get.
        totals = weight.sum(axis=0)
        mean = np.divide(weighted.sum(axis=0), totals, out=np.zeros(len(totals)), where=totals > 0)
        fits = [
            design.solve(columns, weight[:, output].copy(), weighted[:, output] - mean[output] * weight[:, output])
            for output in range(len(mean))
        ]
        falls = np.sum([fall for _, fall in fits], axis=0)
        best = design.bases[columns[top_class(falls[columns])]]
        return Additive(mean, (Term(best, np.column_stack([solved[design.cells(best)] for solved, _ in fits])),))

    def _design(self, features: Features) -> Design:
        return features.derived(self, lambda: self._build_design(features), Design.take)

    def _build_design(self, features: Features) -> Design:
        if issparse(features.values) and len(features) * features.n_columns > MAX_SPARSE_CELLS:
            raise DataError(
                f"{self!r} stores its columns densely, and this sparse matrix has {len(features):,} rows of "
                f"{features.n_columns:,}. Select columns first, or pass categories instead of one-hot columns."
            )
        weight = np.ones(len(features)) if features.weight is None else features.weight
        bases = [self._basis(features, column, weight) for column in range(features.n_columns)]
        return Design.build(bases, features, weight, self.width, self.df)

    def _basis(self, features: Features, column: int, weight: Floats) -> Basis:
        x = column_of(features, column)
        n_levels = int(features.n_levels[column])
        return Levels(column, n_levels, bool(np.isnan(x).any())) if n_levels else self.ordered_basis(column, x, weight)


@frozen(repr=False, kw_only=True)
class Linear(Componentwise):
    """A straight line in the one column that fits best, or a value for each of its levels.

    Attributes:
        df: The degrees of freedom of a categorical column in one round. A line has 2.
    """

    width = 2
    df: float = field(default=2.0, validator=number(0, exclusive=True))

    def ordered_basis(self, column: int, x: Floats, weight: Floats) -> Basis:
        return Line.learn(column, x, weight)


@frozen(repr=False, kw_only=True)
class Spline(Componentwise):
    """A penalised cubic spline in the one column that fits best, or a value for each of its levels.

    Attributes:
        df: The degrees of freedom of a column in one round. More rounds give more detail.
        n_knots: The most inner knots. They are quantiles of the column's distinct values.
    """

    width = DEGREE + 1
    df: float = field(default=4.0, validator=number(2, exclusive=True))
    n_knots: int = field(default=20, validator=integer(0))

    def ordered_basis(self, column: int, x: Floats, weight: Floats) -> Basis:
        is_known = np.isfinite(x)
        distinct = np.unique(x[is_known])
        if len(distinct) <= 2:
            return Line.learn(column, x, weight)
        places = np.linspace(0, len(distinct) - 1, min(self.n_knots + 2, len(distinct))).round().astype(int)
        return Curve(column, tuple(distinct[places].tolist()), not is_known.all())
