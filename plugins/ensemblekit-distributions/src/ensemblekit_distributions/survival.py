from collections.abc import Mapping

import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Array, Context, DataError, Floats, Link, Task, number, one_of
from ensemblekit_distributions.likelihood import Likelihood, scale_of
from ensemblekit_distributions.noise import NOISES


@frozen(repr=False)
class SurvivalTime(Likelihood):
    """Right-censored times, as an accelerated failure time model: log(time) = location + scale × noise.

    The target has two columns: a time, and 1 if the event happened then or 0 if the row was censored then. The model
    predicts exp(location) and, unless it is fixed, the scale.

    Attributes:
        distribution: `"lognormal"`, `"weibull"` or `"loglogistic"`.
        scale: A fixed scale, or None to learn one for each row.
    """

    distribution: str = field(default="lognormal", validator=one_of(*NOISES))
    scale: float | None = field(default=None, kw_only=True, validator=number(0, np.inf, None, exclusive=True))

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "regression"}

    def n_scores(self, task: Task) -> int:
        return 2 if self.scale is None else 1

    def link(self, task: Task) -> Link:
        return Link("exp")

    def check_values(self, y: Array) -> None:
        layout = "y must have two columns: the time, then 1 for an event or 0 for a censored row."
        if y.shape[1] != 2:
            raise DataError(f"{layout} It has {y.shape[1]}.")
        if len(flags := y[~np.isin(y[:, 1], (0, 1)), 1]):
            hint = " Are the columns swapped?" if np.isin(y[:, 0], (0, 1)).all() else ""
            raise DataError(f"{layout} Its second column holds {flags[0]:g}.{hint}")
        if len(times := y[~(y[:, 0] > 0), 0]):
            raise DataError(f"Survival times must be above 0, but y holds {times[0]:g}. Shift or drop such rows.")

    def start(self, y: Array, scores: Floats, context: Context) -> Floats:
        if not context.max(y[:, 1]):
            raise DataError("Every row is censored, so no time can be estimated. In y's second column, 1 is an event.")
        # The search is downhill from 0 in bounded steps, so begin near the answer whatever the unit of time.
        guess = np.zeros(scores.shape[1])
        guess[0] = context.mean(np.log(y[:, 0]) - scores[:, 0])
        return guess + super().start(y, scores + guess, context)

    def log_likelihood(self, y: Array, scores: Floats) -> Floats:
        z, scale = self._standardised(y, scores)
        value: Floats = -NOISES[self.distribution](z, y[:, 1] == 1)[0] - y[:, 1] * np.log(scale * y[:, 0])
        return value

    def derivatives(self, y: Array, scores: Floats, context: Context) -> tuple[Floats, Floats]:
        """Second derivatives vanish in a tail or turn negative, so the curvatures are bounds that keep steps short."""
        z, scale = self._standardised(y, scores)
        _, slope, bend = NOISES[self.distribution](z, y[:, 1] == 1)
        gradient = [-slope / scale]
        curvature = [np.maximum(bend, np.abs(slope) / np.maximum(np.abs(z), 1)) / scale**2]
        if self.scale is None:
            gradient.append(y[:, 1] - z * slope)
            curvature.append(np.maximum(z**2 * bend + np.abs(z * slope), y[:, 1]))
        return np.column_stack(gradient), np.column_stack(curvature)

    def _standardised(self, y: Array, scores: Floats) -> tuple[Floats, Floats | float]:
        scale = scale_of(scores) if self.scale is None else self.scale
        return (np.log(y[:, 0]) - scores[:, 0]) / scale, scale
