import numpy as np
from attrs import frozen

from ensemblekit.contracts import Combiner, Floats, Formula, Term


@frozen(repr=False)
class Median(Combiner):
    """The weighted median of the outputs, as in AdaBoost.R2; of two middle ones, the lower.

    >>> Median().combine(np.array([[[1.0]], [[2.0]], [[90.0]]]), np.ones(3))
    array([[2.]])
    """

    scope = "row"

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"average"})

    def combine(self, outputs: Floats, weights: Floats) -> Floats:
        by_row = np.ascontiguousarray(np.moveaxis(outputs, 0, -1))
        order = by_row.argsort(axis=-1)
        middle = np.argmax(weights[order].cumsum(axis=-1) >= weights.sum() * (0.5 - 1e-12), axis=-1, keepdims=True)
        return np.take_along_axis(by_row, np.take_along_axis(order, middle, -1), -1)[..., 0]

    def formula(self, terms: tuple[Term, ...], n_outputs: int) -> Formula:
        return Formula(np.zeros(n_outputs), terms, quantile=0.5)
