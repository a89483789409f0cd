"""Fit this sample."""

from abc import ABC, abstractmethod

from ensemblekit.contracts.context import Context
from ensemblekit.contracts.features import Features
from ensemblekit.contracts.member import Member
from ensemblekit.contracts.part import Part
from ensemblekit.contracts.sample import Sample


class Learner(Part, ABC):
    """Fits one member. If its members are `LeafMember`s, it gives the trait `"leaves"`.

    >>> import numpy as np
    >>> from ensemblekit import EnsembleRegressor, Parallel
    >>> class Level(Member):
    ...     def __init__(self, value):
    ...         self.value = value
    ...     def predict(self, features):
    ...         return np.tile(self.value, (len(features), 1))
    >>> class Average(Learner):
    ...     def fit(self, sample, context):
    ...         X, response, weight = sample.bag()
    ...         return Level(np.average(response, axis=0, weights=weight))
    >>> EnsembleRegressor(Parallel(learner=Average())).fit([[0], [1]], [2.0, 4.0]).predict([[9]])
    array([3.])
    """

    __slots__ = ()
    kind = "learner"

    @abstractmethod
    def fit(self, sample: Sample, context: Context) -> Member:
        """Fit `sample.response`. Several threads may call this at once."""

    def prepare(self, features: Features, context: Context) -> None:
        """Do once, with all threads, what every member needs. Keep the result with `features.derived`."""

    def sized_like(self, member: Member) -> Learner:
        """A learner that needs no held-out rows to fit members of the size that this one found for `member`."""
        return self

    def validated_on(self, sample: Sample, context: Context) -> Learner:
        """A learner that stops early on these rows, which `fit` got as `X_val`. It gives the trait `"validation"`."""
        return self
