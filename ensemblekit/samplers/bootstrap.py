import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Context, Sample, Sampler, one_of, share_or_count, size_of

#: For a draw by weight, shared among the rows. Their total stays just under a power of two: above one, NumPy would
#: reject a quarter of its random numbers, and rounding noise in the weights would change the bag.
TICKETS = 2.0**62 * (1 - 1e-10)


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

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"shards"})

    def sample(self, sample: Sample, context: Context) -> Sample:
        n_rows, peers = len(sample.target), context.peers
        n_copies = peers.merge(n_rows if sample.counts is None else int(sample.counts.sum()), np.add)
        n_draws = size_of(self.max_samples, int(n_copies))
        if not (sample.is_reweighted if self.by_weight is None else self.by_weight):
            picks = peers.integers(context.rng, n_draws, n_rows, sample.counts)
            return sample.with_rows(picks if sample.counts is None else sample.copies()[picks])
        weight = sample.row_weight if sample.counts is None else sample.row_weight * sample.counts
        tickets = (weight / context.take(slice(None), weight).sum(np.ones(n_rows)) * TICKETS).astype(np.int64)
        picks = np.sort(peers.integers(context.rng, n_draws, n_rows, tickets))
        counts = np.bincount(tickets.cumsum().searchsorted(picks, "right"), minlength=n_rows)
        to_unit_weight = np.divide(1, sample.row_weight, out=np.zeros(len(counts)), where=counts > 0)
        return sample.with_counts(counts).scaled(to_unit_weight)
