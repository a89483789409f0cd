"""From the members' outputs to one prediction."""

from abc import ABC, abstractmethod

import numpy as np

from ensemblekit.contracts.arrays import Floats
from ensemblekit.contracts.context import Context
from ensemblekit.contracts.formula import Formula, Term
from ensemblekit.contracts.member import Member
from ensemblekit.contracts.part import Part
from ensemblekit.contracts.sample import Sample


class Combiner(Part, ABC):
    """Merges the members. One that gives the trait `"fitted"` is first trained on held-out outputs.

    >>> class Highest(Combiner):
    ...     def combine(self, outputs, weights):
    ...         return outputs.max(axis=0)
    >>> Highest().combine(np.array([[[1.0]], [[3.0]]]), np.ones(2))
    array([[3.]])
    """

    __slots__ = ()
    kind = "combiner"

    @abstractmethod
    def combine(self, outputs: Floats, weights: Floats) -> Floats:
        """(members, rows, outputs) and (members,) to (rows, outputs), for one block of rows."""

    def fit(self, outputs: Floats, sample: Sample, context: Context) -> Combiner:
        """Return a combiner trained on the members' out-of-fold `outputs` for the rows of `sample`."""
        return self

    def weigh(self, evidence: Floats, baseline: Floats, sample: Sample) -> Floats:
        """In place of `fit`, for a weighted sum that gives `"fitted"` and `"weighs"`: each learner's weight.

        `evidence` is (learners, rows, outputs), from the members that held out the rows of `sample`. The scores are
        `baseline` plus its weighted sum; for classes, their softmax is the prediction.
        """
        raise NotImplementedError

    def divisor(self, total_weight: Floats) -> Floats | float | None:
        """Fast path: if the result is the weighted sum of the members' ballots divided by something, that."""
        return None

    def ballot(self, member: Member, n_outputs: int) -> Member:
        """What a member adds on the fast path."""
        return member

    def formula(self, terms: tuple[Term, ...], n_outputs: int) -> Formula:
        """For a combiner without a `divisor`: its result, given a term for each member."""
        return Formula(np.zeros(n_outputs), terms, combined_by=type(self).__name__)

    def member_weights(self, n_members: int) -> Floats | None:
        """Weights for a parallel ensemble's members, if they are not to be equal."""
        return None
