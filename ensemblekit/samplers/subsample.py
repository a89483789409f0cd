import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Context, Floats, Ints, Sample, Sampler, share_or_count, size_of
from ensemblekit.kernels import kernel


@frozen(repr=False)
class Subsample(Sampler):
    """Draws rows without replacement: pasting, or stochastic gradient boosting.

    Attributes:
        max_samples: A share of the rows or a count.

    >>> Subsample(0.8)
    Subsample(max_samples=0.8)
    """

    max_samples: float = field(default=0.5, validator=share_or_count())

    def sample(self, sample: Sample, context: Context) -> Sample:
        n_rows = len(sample.target) if sample.counts is None else int(sample.counts.sum())
        is_chosen = np.empty(n_rows, np.int64)
        _choose(context.rng.random(n_rows), size_of(self.max_samples, n_rows), is_chosen)
        return (
            sample.with_counts(is_chosen) if sample.counts is None else sample.with_rows(sample.copies()[is_chosen > 0])
        )


@kernel
def _choose(luck: Floats, wanted: int, is_chosen: Ints) -> None:
    """Selection sampling: one pass, several times faster than a shuffle."""
    for row in range(len(luck)):
        is_chosen[row] = chosen = int(luck[row] * (len(luck) - row)) < wanted
        wanted -= chosen
