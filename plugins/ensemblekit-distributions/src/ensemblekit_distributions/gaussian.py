from collections.abc import Mapping

import numpy as np
from attrs import frozen

from ensemblekit.contracts import Array, Context, DataError, Floats, Link, Task
from ensemblekit_distributions.likelihood import Likelihood, scale_of


@frozen(repr=False)
class Gaussian(Likelihood):
    """A normal distribution for each row, as in NGBoost. The model predicts its mean and standard deviation.

    The curvature averages to the Fisher information, so Newton steps follow the natural gradient.
    """

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "single_regression"}

    def link(self, task: Task) -> Link:
        return Link("exp", columns=(1,))

    def check_values(self, y: Array) -> None:
        if y.shape[1] != 1:
            raise DataError(f"The Gaussian loss takes one target column, not {y.shape[1]}.")

    def start(self, y: Array, scores: Floats, context: Context) -> Floats:
        errors = y[:, 0] - scores[:, 0]
        precision = scale_of(scores) ** -2
        mean = context.mean(errors * precision) / context.mean(precision)
        if context.max(errors) == -context.max(-errors):
            raise DataError(f"y is {errors[0]:g} in every row, so it has no spread to learn.")
        return np.array([mean, np.log(context.mean(precision * (errors - mean) ** 2)) / 2])

    def log_likelihood(self, y: Array, scores: Floats) -> Floats:
        scale = scale_of(scores)
        density: Floats = -(((y[:, 0] - scores[:, 0]) / scale) ** 2) / 2 - np.log(scale * np.sqrt(2 * np.pi))
        return density

    def derivatives(self, y: Array, scores: Floats, context: Context) -> tuple[Floats, Floats]:
        scale = scale_of(scores)
        z = (y[:, 0] - scores[:, 0]) / scale
        # Fisher's constant 2 would let one outlier throw the log scale anywhere. With 1 + z², a leaf's Newton step
        # is the tanh of its exact step.
        return np.column_stack([-z / scale, 1 - z**2]), np.column_stack([scale**-2, 1 + z**2])
