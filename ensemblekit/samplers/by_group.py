import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Context, Sample, Sampler, one_of, share_or_count, size_of


@frozen(repr=False)
class ByGroup(Sampler):
    """Draws whole groups, given to `fit` as `groups`. Out-of-bag rows are then from groups that a member never saw.

    Attributes:
        max_samples: A share of the groups or a count.
        replace: Whether a group may be drawn again.

    >>> ByGroup(0.8, replace=False)
    ByGroup(max_samples=0.8, replace=False)
    """

    scope = "group"
    max_samples: float = field(default=1.0, validator=share_or_count())
    replace: bool = field(default=True, kw_only=True, validator=one_of(True, False))

    def sample(self, sample: Sample, context: Context) -> Sample:
        numbers = context.groups.ids
        present = np.flatnonzero(np.bincount(numbers[sample.rows]))
        n_draws = size_of(self.max_samples, len(present))
        drawn = context.rng.choice(present, n_draws if self.replace else min(n_draws, len(present)), self.replace)
        counts = np.bincount(drawn, minlength=context.groups.size)[numbers]
        return sample.with_counts(counts if sample.counts is None else counts * sample.counts)
