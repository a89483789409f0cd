"""A fitted member of an ensemble."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from attrs import frozen

from ensemblekit.contracts.arrays import Array, Floats, Ints
from ensemblekit.contracts.context import Context, Partition
from ensemblekit.contracts.errors import NotTreesError, PluginError
from ensemblekit.contracts.features import Features
from ensemblekit.contracts.formula import Formula, Term
from ensemblekit.contracts.sample import Sample
from ensemblekit.contracts.workers import Workers


class Member(ABC):
    """What a learner returns. Only `predict` is required; the other methods are fast paths.

    >>> class Double(Member):
    ...     def predict(self, features):
    ...         return 2 * features.values[:, :1]
    >>> Double().outputs(Features(np.array([[4.0]])), 1)
    array([[8.]])
    """

    __slots__ = ()

    @abstractmethod
    def predict(self, features: Features) -> Floats:
        """(rows, outputs)."""

    def outputs(self, features: Features, n_outputs: int) -> Floats:
        """`predict`, checked. The engine calls this."""
        outputs = np.asarray(self.predict(features), float)
        outputs = outputs[:, None] if outputs.ndim == 1 else outputs
        name, expected = type(self).__name__, (len(features), n_outputs)
        if outputs.shape != expected:
            raise PluginError(f"{name}.predict returned shape {outputs.shape}; it must be {expected}.")
        if not np.isfinite(outputs).all():
            raise PluginError(f"{name}.predict returned NaN or infinity. Does it handle missing values?")
        return outputs

    def add_to(self, total: Floats, features: Features, weight: float, workers: Workers) -> None:
        """Add `weight` times the outputs to `total`, which is (rows, outputs)."""
        total += weight * self.outputs(features, total.shape[1])

    def row_predictor(self) -> Callable[[Array], Floats] | None:
        """`predict` as a function of one row's `Features.values`, for when making the features would take as long."""
        return None

    def as_label(self, codes: Floats) -> Member:
        """A member whose output is the row of `codes` for the class that this one scores highest."""
        return LabelMember(self, codes)

    def with_leaves(self, refit: Callable[[LeafMember, int | None], Floats]) -> Member:
        """Replace leaf values by `refit(tree, output)`, where `output` is None for a tree that serves all outputs."""
        raise PluginError(f"{type(self).__name__} has no leaves, though its learner gives the trait 'leaves'.")

    def draw(self, features: Features) -> Floats:
        """For each row, one value from the target's distribution there. Quantile forests need this."""
        raise NotImplementedError

    @property
    def can_draw(self) -> bool:
        """Whether `draw` can be called."""
        return type(self).draw is not Member.draw

    def formula(self) -> Formula:
        """The outputs in terms of trees. Importances, leaf numbers, SHAP values and ONNX export need this."""
        raise NotTreesError(f"its member {type(self).__name__} is not made of trees")

    def detached(self) -> Self:
        """The member without anything that it remembers of the training rows. This is what the model keeps."""
        return self

    @classmethod
    def bundle(cls, members: Sequence[Self], weights: Floats) -> Member | None:
        """One faster member for the weighted sum of several, if there is one."""
        return None

    @classmethod
    def bundle_outputs(cls, rounds: Sequence[Sequence[Self]], weights: Floats) -> Member | None:
        """`bundle`, where each summand is a member of a single output for each output."""
        return None


class LeafMember(Member):
    """A member that sorts rows into leaves and has a value for each. Steps may change those values.

    Attributes:
        values: (leaves, outputs).

    >>> @frozen
    ... class Sign(LeafMember):
    ...     values: np.ndarray
    ...     def leaves(self, features):
    ...         return (features.values[:, 0] > 0).astype(int)
    ...     def with_values(self, values):
    ...         return Sign(values)
    >>> Sign(np.array([[10.0], [20.0]])).predict(Features(np.array([[4.0]])))
    array([[20.]])
    """

    __slots__ = ()
    values: Floats

    @abstractmethod
    def leaves(self, features: Features) -> Ints:
        """Each row's leaf."""

    @abstractmethod
    def with_values(self, values: Floats) -> Self:
        """A copy with other values."""

    def predict(self, features: Features) -> Floats:
        return self.values.take(self.leaves(features), axis=0)

    def as_label(self, codes: Floats) -> Member:
        return self.with_values(codes[top_class(self.values)])

    def with_leaves(self, refit: Callable[[LeafMember, int | None], Floats]) -> Member:
        return self.with_values(refit(self, None))

    def leaf_sums(self, values: Floats, sample: Sample, context: Context) -> Floats:
        """(leaves, columns): sums over the bag of `values`, which has a row for each training row."""
        counts = np.ones(len(values)) if sample.counts is None else sample.counts.astype(float)
        by = Partition(self.leaves(sample.features), len(self.values))
        return np.column_stack([context.reductions.sum(column, counts, by) for column in values.T])


@frozen(eq=False)
class LabelMember(Member):
    """Turns another member's scores for the classes into the code of the top one."""

    member: Member
    codes: Floats

    def predict(self, features: Features) -> Floats:
        return self.codes[top_class(self.member.outputs(features, len(self.codes)))]

    def formula(self) -> Formula:
        return Formula(np.zeros(len(self.codes)), (Term(self.member.formula()),), codes=self.codes)

    def detached(self) -> Self:
        return type(self)(self.member.detached(), self.codes)


def top_class(shares: Floats) -> Ints:
    """The highest of the last axis. Rounding noise doesn't break a tie: the first class wins.

    >>> top_class(np.array([[0.2, 0.8], [0.5, 0.5]]))
    array([1, 0])
    """
    best = np.maximum.reduce(shares, -1, keepdims=True)
    top: Ints = (shares >= best - 1e-10 * np.abs(best)).argmax(-1)
    return top
