"""How one column becomes the inputs of a small regression.

A basis has `size` cells, each with a coefficient, and the last is for missing values. A row touches only a few
neighbouring cells, so `expand` gives each row's first cell and its values from there on.
"""

import numpy as np
from attrs import frozen
from scipy.interpolate import BSpline
from scipy.sparse import issparse

from ensemblekit.contracts import Features, Floats, Ints

DEGREE = 3


@frozen
class Line:
    """An intercept and a slope, on the standardised column."""

    column: int
    centre: float
    scale: float
    has_missing: bool

    @classmethod
    def learn(cls, column: int, x: Floats, weight: Floats) -> Line:
        is_known = np.isfinite(x)
        known = x[is_known]
        weight = weight[is_known]
        has_missing = not is_known.all()
        if not len(known) or known.min() == known.max():
            return cls(column, float(known[0]) if len(known) else 0.0, 1.0, has_missing)
        unit = float(np.abs(known).max())  # so that no square overflows
        centre = float(np.average(known / unit, weights=weight))
        spread = float(np.average((known / unit - centre) ** 2, weights=weight)) ** 0.5
        return cls(column, centre * unit, spread * unit, has_missing)

    @property
    def size(self) -> int:
        return 3

    def expand(self, x: Floats) -> tuple[Ints, Floats]:
        is_known = np.isfinite(x)
        z = np.where(is_known, (x - self.centre) / self.scale, 0)
        return np.where(is_known, 0, self.size - 1), np.column_stack([np.ones(len(x)), z])


@frozen
class Levels:
    """A value for each level of a categorical column. Unseen levels count as missing."""

    column: int
    n_levels: int
    has_missing: bool

    @property
    def size(self) -> int:
        return self.n_levels + 1

    def expand(self, x: Floats) -> tuple[Ints, Floats]:
        return np.where(np.isfinite(x), x, self.n_levels).astype(np.intp), np.ones((len(x), 1))


@frozen
class Curve:
    """Cubic B-splines between `knots`. Beyond the first and last, the curve is flat."""

    column: int
    knots: tuple[float, ...]
    has_missing: bool

    @property
    def size(self) -> int:
        return len(self.knots) + DEGREE

    @property
    def padded_knots(self) -> Floats:
        return np.array(self.knots[:1] * DEGREE + self.knots + self.knots[-1:] * DEGREE)

    def expand(self, x: Floats) -> tuple[Ints, Floats]:
        is_known = np.isfinite(x)
        first = np.full(len(x), self.size - 1)
        values = np.zeros((len(x), DEGREE + 1))
        values[:, 0] = 1
        if is_known.any():
            inside = x[is_known].clip(self.knots[0], self.knots[-1])
            design = BSpline.design_matrix(inside, self.padded_knots, DEGREE)
            first[is_known] = design.indices[:: DEGREE + 1]
            values[is_known] = design.data.reshape(-1, DEGREE + 1)
        return first, values


Basis = Line | Levels | Curve


def column_of(features: Features, column: int) -> Floats:
    if not issparse(features.values):
        return np.asarray(features.values[:, column], float)
    by_column = features.derived("ensemblekit_linear by column", features.values.tocsc)
    return np.asarray(by_column[:, [column]].toarray()[:, 0], float)
