"""Conformal prediction intervals."""

import numpy as np
from attrs import frozen

from ensemblekit.contracts import DataError, Floats

MAX_KEPT = 2000  # error quantiles; enough for steps of 0.05% in coverage


@frozen(eq=False)
class ErrorQuantiles:
    """How large a model's errors are on rows that it did not see.

    Attributes:
        errors: (steps, outputs), ascending.
        coverage: (steps, outputs): the chance that a new row's error is no larger.
    """

    errors: Floats
    coverage: Floats

    @classmethod
    def learn(cls, errors: Floats, weight: Floats) -> ErrorQuantiles:
        order = np.argsort(errors, axis=0)
        # The new row is one more draw, which may be the worst of all.
        coverage = weight[order].cumsum(axis=0) / (weight.sum() + min(weight.mean(), 1.0))
        kept = np.unique(np.linspace(0, len(errors) - 1, MAX_KEPT).round().astype(np.intp))
        return cls(np.take_along_axis(errors, order, axis=0)[kept], coverage[kept])

    def margins(self, coverage: float) -> Floats:
        """(outputs,): the half-width that covers this share of new rows."""
        is_enough = self.coverage >= coverage - 1e-12
        if not is_enough[-1].all():
            raise DataError(
                f"The held-out rows support a coverage of at most {self.coverage[-1].min():.4f}. Ask for "
                "less, or hold out more."
            )
        return np.take_along_axis(self.errors, is_enough.argmax(axis=0)[None], axis=0)[0]  # type: ignore[no-any-return]
