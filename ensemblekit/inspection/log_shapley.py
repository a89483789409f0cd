"""Sharing out the logarithm of a sum of trees among the columns."""

import numpy as np
from scipy.special import exprel

from ensemblekit.contracts import Features, Floats
from ensemblekit.inspection.shapley import Explainer


class LogExplainer:
    """Explains `weight * log(sum)`. Each column has the same part in the logarithm's change as in the sum's.

    That is the rescale rule of Shrikumar and others (2017). The values add up exactly, but only approach Shapley's.
    With `is_contrast`, it explains the second of two outputs less the first.
    """

    def __init__(self, of_sum: Explainer, weight: float, is_contrast: bool) -> None:
        self.of_sum, self.weight, self.is_contrast = of_sum, weight, is_contrast
        self.expected = self._as_outputs(np.log(of_sum.expected))

    def shapley_values(self, features: Features, n_threads: int) -> Floats:
        """(rows, columns, outputs)."""
        values, before = self.of_sum.shapley_values(features, n_threads), self.of_sum.expected
        ratio = np.maximum(1 + values.sum(axis=1) / before, np.finfo(float).eps)
        values /= (before * exprel(np.log(ratio)))[:, None]  # the chord's slope, also where it is a tangent
        return self._as_outputs(values)

    def _as_outputs(self, logarithms: Floats) -> Floats:
        return self.weight * (np.diff(logarithms) if self.is_contrast else logarithms)
