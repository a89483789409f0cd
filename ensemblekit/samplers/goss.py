from collections.abc import Mapping

import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Context, RecipeError, Sample, Sampler, number


@frozen(repr=False, kw_only=True)
class Goss(Sampler):
    """Gradient-based one-side sampling: keeps the rows with large gradients, and scales up a random few of the rest.

    Attributes:
        top_rate: The share of rows that is kept for its gradient.
        other_rate: The share of all rows that is drawn from the rest.

    >>> Goss(top_rate=0.3)
    Goss(top_rate=0.3)
    """

    top_rate: float = field(default=0.2, validator=number(0, 1, exclusive=True))
    other_rate: float = field(default=0.1, validator=number(0, 1, exclusive=True))

    def __attrs_post_init__(self) -> None:
        if self.top_rate + self.other_rate > 1:
            raise RecipeError("Goss: top_rate and other_rate must add up to at most 1.")

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"shards"})

    @property
    def needs(self) -> Mapping[str, str]:
        return {"loss": "scores"}

    def sample(self, sample: Sample, context: Context) -> Sample:
        size = np.abs(sample.weighted_response).sum(axis=1)
        luck, unweighted = context.peers.random(context.rng, len(size)), context.take(slice(None), np.ones(len(size)))
        jittered = size * (
            1 + 1e-9 * context.peers.random(context.rng, len(size))
        )  # early gradients take only a few values
        is_top = jittered >= unweighted.quantile(jittered, 1 - self.top_rate)
        chance = self.other_rate / (1 - self.top_rate)
        is_kept = is_top | (luck < chance)
        return sample.with_counts(is_kept if sample.counts is None else is_kept * sample.counts).scaled(
            np.where(is_top, 1, 1 / chance)
        )
