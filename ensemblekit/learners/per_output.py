from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from attrs import evolve, frozen

from ensemblekit import registry
from ensemblekit.contracts import (
    Context,
    Features,
    Floats,
    Formula,
    LeafMember,
    Learner,
    Member,
    Sample,
    Task,
    Term,
    Workers,
    part_field,
)

MIN_SPREAD_VALUES = 10_000  # on a smaller table a fit is mostly Python, for which threads only queue


@frozen(repr=False)
class PerOutput(Learner):
    """Fits a learner to each output separately, and counts them as one member: a tree per class, in boosting.

    >>> PerOutput("stump")
    PerOutput(learner='stump')
    """

    learner: Any = part_field("learner", "cart")

    @property
    def gives(self) -> frozenset[str]:
        return self._inner().gives - {"offset", "validation"}

    @property
    def needs(self) -> Mapping[str, str]:
        inner = self._inner().needs
        if inner.get("task") == "classification":
            return {**inner, "task": "a learner of real values"}
        return {kind: trait for kind, trait in inner.items() if kind != "task"}

    def prepare(self, features: Features, context: Context) -> None:
        self._inner().prepare(features, evolve(context, task=Task()))

    def fit(self, sample: Sample, context: Context) -> Member:
        learner = self._inner()
        if sample.n_outputs == 1:
            return learner.fit(sample, context)
        return fit_each_output(learner, sample, context)

    def sized_like(self, member: Member) -> Learner:
        first = member.members[0] if isinstance(member, Outputs) else member
        return evolve(self, learner=self._inner().sized_like(first))

    def _inner(self) -> Learner:
        learner: Learner = registry.resolve("learner", self.learner)
        return learner


def fit_each_output(learner: Learner, sample: Sample, context: Context) -> Outputs:
    # With outputs enough to go round, a thread for each beats sharing every tree.
    n_threads = context.workers.n_threads
    is_spread = sample.n_outputs % n_threads == 0 or sample.n_outputs >= 3 * n_threads
    is_spread &= len(sample.target) * sample.n_columns >= MIN_SPREAD_VALUES
    is_spread &= context.peers.size == 1  # peers must meet in one order
    alone = context.workers.alone()
    outer, inner = (context.workers, alone) if is_spread else (alone, context.workers)

    def fit_one(output: int) -> Member:
        return learner.fit(sample.output(output), context.nested(output, task=Task(), workers=inner))

    return Outputs(tuple(outer.map(fit_one, range(sample.n_outputs))))


@frozen(eq=False)
class Outputs(Member):
    """One member of a single output for each output."""

    members: tuple[Member, ...]

    def predict(self, features: Features) -> Floats:
        return np.hstack([member.outputs(features, 1) for member in self.members])

    def add_to(self, total: Floats, features: Features, weight: float, workers: Workers) -> None:
        for output, member in enumerate(self.members):
            member.add_to(total[:, output : output + 1], features, weight, workers)

    def with_leaves(self, refit: Callable[[LeafMember, int | None], Floats]) -> Member:
        def for_output(output: int) -> Callable[[LeafMember, int | None], Floats]:
            return lambda tree, _: refit(tree, output)

        return Outputs(tuple(member.with_leaves(for_output(output)) for output, member in enumerate(self.members)))

    def formula(self) -> Formula:
        terms = tuple(Term(member.formula(), output=output) for output, member in enumerate(self.members))
        return Formula(np.zeros(len(terms)), terms)

    def detached(self) -> Self:
        return evolve(self, members=tuple(member.detached() for member in self.members))

    @classmethod
    def bundle(cls, members: Sequence[Self], weights: Floats) -> Member | None:
        rounds = [member.members for member in members]
        kind, *others = {type(one) for own in rounds for one in own}
        if not others and (whole := kind.bundle_outputs(rounds, weights)):
            return whole
        bundles = []
        for column in zip(*(member.members for member in members), strict=True):
            kinds: set[type[Member]] = set(map(type, column))
            if len(kinds) > 1 or (bundle := kinds.pop().bundle(column, weights)) is None:
                return None
            bundles.append(bundle)
        return Outputs(tuple(bundles))
