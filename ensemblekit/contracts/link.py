"""From scores to predictions."""

from typing import Literal

import numpy as np
from attrs import field, frozen
from scipy.special import expit

from ensemblekit.contracts.arrays import Floats
from ensemblekit.contracts.validators import number, one_of

LEAST_POSITIVE = 1e-300


@frozen
class Link:
    """How scores become predictions. It is data, so predicting never needs a loss's code.

    Attributes:
        function: `"softmax"` gives a probability for each class, and takes a single score as the log-odds of two.
            `"share"` scales scores to sum to 1. `"sort"` keeps quantiles from crossing.
        scale: What the scores are multiplied by first.
        columns: For `"exp"`, the scores that it applies to; None for all.

    >>> Link("softmax")(np.log([[3.0]]))
    array([[0.25, 0.75]])
    """

    function: Literal["identity", "exp", "log", "softmax", "share", "sort"] = field(
        default="identity", validator=one_of("identity", "exp", "log", "softmax", "share", "sort")
    )
    scale: float = field(default=1.0, validator=number(0, exclusive=True))
    columns: tuple[int, ...] | None = None

    def __call__(self, scores: Floats) -> Floats:
        result = scores if self.scale == 1 else scores * self.scale
        match self.function:
            case "softmax" if result.shape[1] == 1:
                result = expit(result.dot(_BOTH_SIGNS))
            case "softmax":
                result = np.exp(result - np.maximum.reduce(result, 1, keepdims=True))
                result /= np.add.reduce(result, 1, keepdims=True)
            case "exp":
                columns = slice(None) if self.columns is None else list(self.columns)
                result = result.copy()
                result[:, columns] = np.exp(np.minimum(result[:, columns], 700))
            case "log":
                result = np.log(np.maximum(result, LEAST_POSITIVE))
            case "share":
                result = np.maximum(result, 0.0)
                totals = np.add.reduce(result, 1, keepdims=True)
                if np.count_nonzero(totals) < len(totals):
                    result, totals = np.where(totals, result, 1), np.where(totals, totals, result.shape[1])
                result /= totals
            case "sort":
                result = np.sort(result, axis=1)
        return result


LOG = Link("log")
_BOTH_SIGNS = np.array([[-1.0, 1.0]])
