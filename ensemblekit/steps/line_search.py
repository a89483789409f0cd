import numpy as np
from attrs import frozen

from ensemblekit.contracts import Context, Floats, Move, Partition, Round, true_class_score
from ensemblekit.contracts.loss import class_pull
from ensemblekit.steps.policy import WithPolicy, decisive

NEGLIGIBLE = 1e-10


@frozen(repr=False, kw_only=True)
class LineSearch(WithPolicy):
    """Weighs the member so as to minimise the loss over all rows. Under exponential loss that is AdaBoost's α.

    Attributes:
        on_failure: When a member is no better than chance, `"stop"`; or `"reset"`: drop it, give all rows their
            first weights, and draw again.
        max_resets: How many resets in a row end the fit.

    >>> LineSearch(on_failure="reset")
    LineSearch(on_failure='reset')
    """

    def take(self, round: Round, context: Context) -> Move:
        direction = round.member.outputs(round.sample.features, round.scores.shape[1])
        if round.is_label:
            return self._weigh_label(round, direction, context)
        reach, max_step = context.max(np.abs(direction).max(axis=1)), round.loss.max_step(context.task)
        alpha = round.loss.line_search(round.y, round.scores, direction, max_step / reach, context) if reach else 0.0
        if not alpha > 0:
            return self.reject(round, "the new member could not lower the loss", failed=False)
        return Move(round.member, round.learning_rate * alpha, notes={"alpha": alpha})

    def _weigh_label(self, round: Round, direction: Floats, context: Context) -> Move:
        max_step = round.loss.max_step(context.task)
        mistakes = Partition((true_class_score(round.y, direction) < 0).astype(np.int32), 2)
        right, wrong = context.sum(class_pull(round.y, round.unsampled.weighted_response) / context.weight, mistakes)
        if not wrong and not context.max(mistakes.ids):  # the weighted error can round to 0 while rows are wrong
            return decisive(round, max_step + context.max(np.abs(round.scores).max(axis=1)))
        error = float(wrong / (right + wrong)) if wrong else 0.0
        alpha = round.loss.label_weight(round.y, round.scores, direction, error, 4 * max_step, context)
        if not alpha > NEGLIGIBLE:
            return self.reject(
                round, f"a member was no better than chance, with weighted error {error:.4f}", failed=True
            )
        return Move(round.member, round.learning_rate * alpha, notes={"error": error, "alpha": alpha})
