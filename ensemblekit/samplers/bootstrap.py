import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Context, Sample, Sampler, one_of, share_or_count, size_of


@frozen(repr=False)
class Bootstrap(Sampler):
    """Draws rows with replacement.

    Attributes:
        max_samples: How many draws, as a share of the rows or a count.
        by_weight: Draw in proportion to weight, and give every draw the same weight. None does so after `reweight`,
            which is boosting by resampling; otherwise rows are equally likely and keep their weights.

    >>> Bootstrap(max_samples=0.5)
    Bootstrap(max_samples=0.5)
    """

    max_samples: float = field(default=1.0, validator=share_or_count())
    by_weight: bool | None = field(default=None, kw_only=True, validator=one_of(True, False, None))

    def sample(self, sample: Sample, context: Context) -> Sample:
        population = sample.copies()
        n_draws = size_of(self.max_samples, len(population))
        if not (sample.is_reweighted if self.by_weight is None else self.by_weight):
            picks = context.rng.integers(len(population), size=n_draws)
            return sample.with_rows(picks if sample.counts is None else population[picks])
        weight, counts = sample.bag_weight, np.zeros(len(sample.target), np.int64)
        counts[sample.rows] = context.rng.multinomial(n_draws, weight / weight.sum())
        to_unit_weight = np.divide(1, sample.row_weight, out=np.zeros(len(counts)), where=counts > 0)
        return sample.with_counts(counts).scaled(to_unit_weight)
