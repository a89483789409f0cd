"""Combiners that add up their members."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Combiner, Floats, Member, RecipeError, top_class
from ensemblekit.contracts.validators import accepting, is_number


@frozen(repr=False)
class WeightedSum(Combiner):
    """The sum of the outputs, each times its member's weight.

    >>> WeightedSum().combine(np.array([[[1.0]], [[3.0]]]), np.array([2.0, 1.0]))
    array([[5.]])
    """

    scope = "row"

    def combine(self, outputs: Floats, weights: Floats) -> Floats:
        total: Floats = np.einsum("m,mro->ro", weights, outputs)
        return total

    def divisor(self, total_weight: Floats) -> float:
        return 1.0


def _as_weights(value: Any) -> Any:
    return tuple(np.asarray(value).tolist()) if np.ndim(value) == 1 else value


def _are_weights(value: Any) -> bool:
    return isinstance(value, tuple) and all(is_number(weight) and weight >= 0 for weight in value) and any(value)


@frozen(repr=False)
class Mean(Combiner):
    """The weighted mean of the outputs. For classes, that is a soft vote.

    Attributes:
        weights: One for each member of a parallel ensemble; None for equal ones.

    >>> Mean().combine(np.array([[[1.0]], [[3.0]]]), np.ones(2))
    array([[2.]])
    """

    scope = "row"
    weights: Any = field(
        default=None,
        converter=_as_weights,
        validator=accepting(_are_weights, "numbers of at least 0, not all 0,", None),
    )

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"average"})

    def combine(self, outputs: Floats, weights: Floats) -> Floats:
        mean: Floats = np.average(outputs, axis=0, weights=weights)
        return mean

    def divisor(self, total_weight: Floats) -> Floats:
        return total_weight

    def member_weights(self, n_members: int) -> Floats | None:
        if self.weights is not None and len(self.weights) != n_members:
            raise RecipeError(f"There are {len(self.weights)} weights for {n_members} members. Give one for each.")
        return None if self.weights is None else np.array(self.weights, float)


@frozen(repr=False)
class Vote(Mean):
    """A hard vote: each member names one class, and a class's probability is its share of the votes.

    Attributes:
        weights: One for each member; None for equal ones.

    >>> Vote().combine(np.array([[[0.6, 0.4]], [[0.0, 1.0]]]), np.ones(2))
    array([[0.5, 0.5]])
    """

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "classification", "output": "shares"}

    def combine(self, outputs: Floats, weights: Floats) -> Floats:
        return super().combine(np.eye(outputs.shape[2])[top_class(outputs)], weights)

    def ballot(self, member: Member, n_outputs: int) -> Member:
        return member.as_label(np.eye(n_outputs))
