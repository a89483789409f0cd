from collections.abc import Mapping
from typing import Literal

import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Array, Context, Features, Floats, Member, Move, Round, one_of
from ensemblekit.steps.policy import WithPolicy, decisive


@frozen(repr=False, kw_only=True)
class Drucker(WithPolicy):
    """AdaBoost.R2's step: weighs a member by its mean relative error, and lowers the weights of rows that it fits.

    Attributes:
        loss: How a row's error, as a share of the largest, counts: `"linear"`, `"square"` or `"exponential"`.
        on_failure: When the mean reaches one half, `"stop"` or `"reset"`. A first member is kept even so.
        max_resets: How many resets in a row end the fit.

    >>> Drucker(loss="square")
    Drucker(loss='square')
    """

    loss: Literal["linear", "square", "exponential"] = field(
        default="linear", validator=one_of("linear", "square", "exponential")
    )

    @property
    def needs(self) -> Mapping[str, str]:
        return {"loss": "log_weights"}

    def take(self, round: Round, context: Context) -> Move:
        errors = self._errors(round.member, round.sample.features, round.y, context)
        if context.max(errors) == 0:
            return decisive(round, 1.0)
        distribution = np.exp(round.scores[:, 0] - context.max(round.scores))
        error = max(context.sum(distribution * errors) / context.sum(distribution), 1e-18)
        reason = f"a member's mean relative error reached {error:.4f}"
        if error >= 0.5 and not round.weights:
            return Move(round.member, 1.0, stop=reason, notes={"error": error, "alpha": 1.0})
        if error >= 0.5:
            return self.reject(round, reason, failed=False)
        alpha = float(np.log((1 - error) / error))
        return Move(round.member, round.learning_rate * alpha, notes={"error": error, "alpha": alpha})

    def advance(
        self, scores: Floats, member: Member, weight: float, features: Features, y: Array, context: Context
    ) -> None:
        scores[:, 0] -= weight * (1 - self._errors(member, features, y, context))

    def _errors(self, member: Member, features: Features, y: Array, context: Context) -> Floats:
        errors: Floats = np.abs(member.outputs(features, 1) - y)[:, 0]
        largest = context.max(errors)
        is_exact = largest <= 1e-13 * context.max(np.abs(y))  # a leaf's mean of equal targets may round
        errors *= 0.0 if is_exact else 1 / largest
        return errors if self.loss == "linear" else errors**2 if self.loss == "square" else -np.expm1(-errors)
