import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Array, Context, Floats, Sample, Sampler, share_or_count, size_of

MARGIN = 6.0  # over the root of the number of rows: twelve standard deviations


@frozen(repr=False)
class Subsample(Sampler):
    """Draws rows without replacement: pasting, or stochastic gradient boosting.

    Attributes:
        max_samples: A share of the rows or a count.

    >>> Subsample(0.8)
    Subsample(max_samples=0.8)
    """

    max_samples: float = field(default=0.5, validator=share_or_count())

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"shards"})

    def sample(self, sample: Sample, context: Context) -> Sample:
        luck = context.peers.random(context.rng, len(sample.target), sample.counts)
        n_rows = int(context.peers.merge(len(luck), np.add))
        is_chosen = _lowest(luck, min(size_of(self.max_samples, n_rows), n_rows), n_rows, context)
        return sample.with_counts(is_chosen) if sample.counts is None else sample.with_rows(sample.copies()[is_chosen])


def _lowest(luck: Floats, wanted: int, n_rows: int, context: Context) -> Array:
    """Which of the uniform numbers are among the lowest. Only those near the expected limit need to be compared."""
    limit, margin = wanted / n_rows, MARGIN / n_rows**0.5
    is_below = luck < limit - margin
    ours = int(np.count_nonzero(is_below)), luck[(luck < limit + margin) ^ is_below]
    n_below, near = context.peers.merge(ours, _together)
    is_lowest: Array = luck <= np.partition(near, wanted - n_below - 1)[wanted - n_below - 1]
    return is_lowest


def _together(one: tuple[int, Floats], other: tuple[int, Floats]) -> tuple[int, Floats]:
    return one[0] + other[0], np.concatenate([one[1], other[1]])
