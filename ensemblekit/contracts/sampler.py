"""Which rows, with what weights, and which columns?"""

from abc import ABC, abstractmethod

from ensemblekit.contracts.context import Context
from ensemblekit.contracts.part import Part
from ensemblekit.contracts.sample import Sample


class Sampler(Part, ABC):
    """Chooses what one member sees.

    >>> from ensemblekit.testing import Problem
    >>> class EveryOther(Sampler):
    ...     def sample(self, sample, context):
    ...         return sample.with_rows(sample.copies()[context.round % 2 :: 2])
    >>> problem = Problem([[1], [2], [3]], [5, 6, 7])
    >>> EveryOther().sample(problem.sample(), problem.context()).rows
    array([0, 2])
    """

    __slots__ = ()
    kind = "sampler"

    @abstractmethod
    def sample(self, sample: Sample, context: Context) -> Sample:
        """Return a changed sample, made with its `with_rows`, `with_columns` and `scaled`. Draw with `context.rng`."""

    def cycle(self, sample: Sample, context: Context) -> int | None:
        """After how many members the samples repeat, as folds do; None if they never do."""
        return None
