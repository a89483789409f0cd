from collections.abc import Mapping
from typing import Any

from attrs import evolve, field, frozen

from ensemblekit import registry
from ensemblekit.contracts import Context, Features, Learner, Member, Sample, integer, part_field


@frozen(repr=False)
class Seeded(Learner):
    """A learner with a seed of its own, so that it draws as it would alone, whatever ensemble it is in.

    >>> Seeded("cart", random_state=7)
    Seeded(random_state=7)
    """

    learner: Any = part_field("learner", "cart")
    random_state: int = field(default=0, validator=integer(0))

    @property
    def gives(self) -> frozenset[str]:
        return self._inner().gives

    @property
    def needs(self) -> Mapping[str, str]:
        return self._inner().needs

    def prepare(self, features: Features, context: Context) -> None:
        self._inner().prepare(features, context)

    def fit(self, sample: Sample, context: Context) -> Member:
        return self._inner().fit(sample, evolve(context, seed=int(self.random_state), path=(), round=0))

    def sized_like(self, member: Member) -> Learner:
        return evolve(self, learner=self._inner().sized_like(member))

    def validated_on(self, sample: Sample, context: Context) -> Learner:
        return evolve(self, learner=self._inner().validated_on(sample, context))

    def _inner(self) -> Learner:
        learner: Learner = registry.resolve("learner", self.learner)
        return learner
