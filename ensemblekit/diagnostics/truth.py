"""The targets and weights that a diagnostic judges by."""

from typing import Any, NamedTuple

import numpy as np

from ensemblekit.contracts import Array, DataError, Floats, Ints
from ensemblekit.data.targets import class_numbers, read_amounts, read_labels, read_weights


class Truth(NamedTuple):
    """The rows that have weight.

    Attributes:
        rows: Their positions in the user's table.
        y: Class numbers as (rows,), or amounts as (rows, targets).
        share: Their weights, scaled to sum to 1.
    """

    rows: Ints
    y: Array
    share: Floats

    @classmethod
    def read(cls, y: Any, sample_weight: Any, n_rows: int, classes: Array | None) -> Truth:
        if not n_rows:
            raise DataError("X has no rows to measure on.")
        weight = read_weights(sample_weight, "sample_weight", n_rows)
        weight = np.ones(n_rows) if weight is None else weight
        rows = np.flatnonzero(weight)
        if classes is None:
            target: Array = read_amounts(y, "y", n_rows, rows).reshape(len(rows), -1)
        else:
            labels, codes = read_labels(y, "y", n_rows, rows)
            target = class_numbers(labels.tolist(), classes)[codes]
        return cls(rows, target, weight[rows] / weight.sum())

    def mean(self, values: Array) -> float:
        """The weighted mean over the rows, of one value or of a sum of several for each."""
        return float(np.einsum("r,ro->", self.share, values.reshape(len(self.share), -1)))

    def residuals(self, predictions: Floats) -> Floats:
        """(rows, targets), for amounts."""
        predictions = predictions.reshape(len(predictions), -1)
        if predictions.shape != self.y.shape:
            raise DataError(
                f"The model has {predictions.shape[1]} outputs and y has {self.y.shape[1]} columns. "
                "This needs one prediction for each target."
            )
        residuals: Floats = predictions - self.y
        return residuals
