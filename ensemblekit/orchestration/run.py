"""What one fit is given beside its recipe and its data."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from attrs import frozen

from ensemblekit.contracts import Context, Floats, Sample
from ensemblekit.orchestration.ensemble import Ensemble


class Rowset(NamedTuple):
    """Rows with their context."""

    sample: Sample
    context: Context

    def take(self, rows: Any) -> Rowset:
        sample = self.sample.take(rows)
        return Rowset(sample, self.context.take(rows, sample.row_weight))


@frozen
class Progress:
    """What a callback is told after each member. It returns True to stop the fit.

    Attributes:
        n_members: How many members there are so far.
        n_estimators: How many the recipe asks for.
        metrics: This round's entries in the history.

    >>> from ensemblekit import BaggingRegressor
    >>> model = BaggingRegressor(callbacks=[lambda progress: progress.n_members == 3])
    >>> model.fit([[1], [2]], [1.0, 2.0]).n_estimators_
    3
    """

    n_members: int
    n_estimators: int
    metrics: Mapping[str, float]


Callback = Callable[[Progress], bool | None]


@frozen(eq=False, kw_only=True)
class Run:
    """Options of one fit.

    Attributes:
        validation: Rows that the user set aside.
        callbacks: Called after each member.
        previous: An ensemble to add members to.
        n_stale: How many of its members were fitted to other rows, and so may have seen any of these.
        wants_held_out: Whether to predict each training row from the members that didn't see it.
        wants_training_loss: Whether to put it in the history.
    """

    validation: Rowset | None = None
    callbacks: Sequence[Callback] = ()
    previous: Ensemble | None = None
    n_stale: int = 0
    wants_held_out: bool = False
    wants_training_loss: bool = False

    def report(self, progress: Progress) -> str | None:
        """Tell every callback, and return a reason to stop if one has asked for that."""
        answers = [callback(progress) for callback in self.callbacks]
        return "a callback asked to stop" if any(answers) else None


class Outcome(NamedTuple):
    """A fitted ensemble, and its predictions for rows that it was not fitted to, where there are any."""

    ensemble: Ensemble
    judged: Sample | None = None
    predictions: Floats | None = None  # NaN for a row that was never held out
