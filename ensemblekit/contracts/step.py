"""How far along the new member?"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from attrs import field, frozen

from ensemblekit.contracts.arrays import Array, Floats
from ensemblekit.contracts.context import Context
from ensemblekit.contracts.features import Features
from ensemblekit.contracts.loss import Loss
from ensemblekit.contracts.member import Member
from ensemblekit.contracts.part import Part
from ensemblekit.contracts.sample import Sample


@frozen(eq=False, kw_only=True)
class Round:
    """Where a stagewise fit stands once a member is fitted.

    Attributes:
        member: The new member.
        sample: What the samplers drew for it.
        unsampled: All rows, before any sampler.
        y: The target as losses take it.
        scores: The working scores, before the new member.
        is_label: Whether the member's output is the code of a class.
        weights: The weights of the members so far.
        rejections: How many members in a row were rejected just before this one.

    >>> from ensemblekit.testing import make_problem
    >>> round = make_problem().round("squared", learning_rate=0.1)
    >>> round.scores.shape, round.learning_rate
    ((120, 1), 0.1)
    """

    member: Member
    sample: Sample
    unsampled: Sample
    loss: Loss
    y: Array
    scores: Floats
    learning_rate: float
    is_label: bool
    weights: Sequence[float]
    rejections: int


@frozen(eq=False)
class Move:
    """A step's decision.

    Attributes:
        member: The member to keep, or None to reject it.
        weight: Its weight, with the learning rate applied.
        stop: A reason to end the fit after this round.
        failed: Whether that reason is an error if the model has no member yet.
        restart: Whether the working scores go back to their start.
        notes: Numbers about a kept member, for the model's `history_`.

    >>> Move(None, stop="nothing is left to fit").weight
    0.0
    """

    member: Member | None
    weight: float = 0.0
    stop: str | None = field(default=None, kw_only=True)
    failed: bool = field(default=False, kw_only=True)
    restart: bool = field(default=False, kw_only=True)
    notes: Mapping[str, float] = field(factory=dict, kw_only=True)


class Step(Part, ABC):
    """Owns the members' weights and the working scores.

    >>> from ensemblekit.testing import make_problem
    >>> class Decay(Step):
    ...     def take(self, round, context):
    ...         return Move(round.member, round.learning_rate / (1 + context.round))
    >>> problem = make_problem()
    >>> Decay().take(problem.round("squared"), problem.context(round=3)).weight
    0.25
    """

    __slots__ = ()
    kind = "step"

    @property
    def needs(self) -> Mapping[str, str]:
        return {"loss": "scores"}

    @abstractmethod
    def take(self, round: Round, context: Context) -> Move:
        """Weigh, change or reject the new member."""

    def advance(
        self, scores: Floats, member: Member, weight: float, features: Features, y: Array, context: Context
    ) -> None:
        """Update the working scores, in place, for a kept member. A warm start replays these calls."""
        member.add_to(scores, features, weight, context.workers)
