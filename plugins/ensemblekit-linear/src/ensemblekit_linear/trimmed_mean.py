import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Combiner, Floats, RecipeError, number


@frozen(repr=False)
class TrimmedMean(Combiner):
    """The weighted mean of the outputs, less the lowest and the highest. A member on the edge counts in part.

    Attributes:
        trim: The share of the members' weight that is dropped at each end.
    """

    scope = "row"
    trim: float = field(default=0.1, validator=number(0, 0.5, exclusive=True))

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"average"})

    def combine(self, outputs: Floats, weights: Floats) -> Floats:
        if weights.min() < 0 or not weights.any():
            raise RecipeError("A trimmed mean needs members with weights of at least 0, not all 0.")
        order = outputs.argsort(axis=0)
        reached = (weights / weights.sum())[order].cumsum(axis=0).clip(self.trim, 1 - self.trim)
        kept = np.diff(reached, axis=0, prepend=self.trim)
        mean: Floats = np.average(np.take_along_axis(outputs, order, axis=0), axis=0, weights=kept)
        return mean
