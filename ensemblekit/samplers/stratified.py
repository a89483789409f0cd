from collections.abc import Mapping

import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Context, Sample, Sampler, one_of, share_or_count, size_of


@frozen(repr=False)
class Stratified(Sampler):
    """Draws from each class separately, so that every bag has the classes' shares and at least a row of each.

    Attributes:
        max_samples: A share of the rows or a count.
        replace: Whether a row may be drawn again.

    >>> Stratified(0.5, replace=False)
    Stratified(max_samples=0.5, replace=False)
    """

    max_samples: float = field(default=1.0, validator=share_or_count())
    replace: bool = field(default=True, kw_only=True, validator=one_of(True, False))

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "classification"}

    def sample(self, sample: Sample, context: Context) -> Sample:
        population = sample.copies()
        labels, share = sample.target[population], size_of(self.max_samples, len(population)) / len(population)
        share = share if self.replace else min(share, 1.0)
        strata = np.split(population[np.argsort(labels, kind="stable")], np.cumsum(np.bincount(labels))[:-1])
        drawn = [
            context.rng.choice(rows, size_of(share, len(rows), round), self.replace) for rows in strata if len(rows)
        ]
        return sample.with_rows(np.concatenate(drawn))
