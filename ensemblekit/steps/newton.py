from collections.abc import Mapping

import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Context, Floats, LeafMember, Move, Round, Step, number


@frozen(repr=False, kw_only=True)
class Newton(Step):
    """Sets each leaf to one Newton step over its rows in the bag: -Σg / (Σh + λ).

    Attributes:
        l1_regularization: Shrinks each Σg towards 0 by this much.
        l2_regularization: λ.
        max_step: The largest leaf value, before the learning rate. None only keeps the shrunk step within the
            loss's own limit.

    >>> Newton(l2_regularization=1.0)
    Newton(l2_regularization=1.0)
    """

    l1_regularization: float = field(default=0.0, validator=number(0))
    l2_regularization: float = field(default=0.0, validator=number(0))
    max_step: float | None = field(default=None, validator=number(0, np.inf, None, exclusive=True))

    @property
    def needs(self) -> Mapping[str, str]:
        return {"learner": "leaves", "loss": "curvature", "output": "value"}

    def take(self, round: Round, context: Context) -> Move:
        limit = self.max_step or round.loss.max_step(context.task) / round.learning_rate

        def newton_values(tree: LeafMember, output: int | None) -> Floats:
            sample = round.sample if output is None else round.sample.output(output)
            assert sample.curvature is not None
            descent = tree.leaf_sums(sample.weighted_response, sample, context)
            curvature = tree.leaf_sums(sample.curvature, sample, context) + self.l2_regularization
            if self.l1_regularization:
                descent = np.sign(descent) * np.maximum(np.abs(descent) - self.l1_regularization, 0)
            values: Floats = np.divide(descent, curvature, out=np.zeros(descent.shape), where=curvature > 0)
            return values if limit == np.inf else np.minimum(np.maximum(values, -limit), limit)

        return Move(round.member.with_leaves(newton_values), round.learning_rate)
