from collections.abc import Mapping

import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Context, Sample, Sampler, integer, share_or_count, size_of
from ensemblekit_ranking.metric import places_within


@frozen(repr=False)
class PerQuery(Sampler):
    """Draws whole queries without replacement, and may thin out the irrelevant rows of each.

    Attributes:
        max_queries: A share of the queries or a count.
        max_irrelevant: The most rows of relevance 0 to keep in a query; None for all. Those that are kept are
            weighted up to stand for the others.
    """

    scope = "group"
    max_queries: float = field(default=0.8, validator=share_or_count())
    max_irrelevant: int | None = field(default=None, kw_only=True, validator=integer(1, None))

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "single_regression"}

    def sample(self, sample: Sample, context: Context) -> Sample:
        population, ids = sample.copies(), context.groups.ids
        present = np.flatnonzero(np.bincount(ids[population]))
        drawn = context.rng.permutation(present)[: size_of(self.max_queries, len(present))]
        rows = population[np.isin(ids[population], drawn)]
        # Only the rows of other queries can judge the member fairly.
        unseen = sample.reserved_rows if sample.reserved_rows is not None else np.flatnonzero(~np.isin(ids, drawn))
        if self.max_irrelevant is None:
            return sample.with_rows(rows, unseen)
        irrelevant = context.rng.permutation(rows[sample.target[rows] == 0])
        irrelevant = irrelevant[np.argsort(ids[irrelevant], kind="stable")]
        kept = irrelevant[places_within(ids[irrelevant]) < self.max_irrelevant]
        factor = np.ones(len(ids))
        factor[kept] = np.maximum(np.bincount(ids[irrelevant])[ids[kept]] / self.max_irrelevant, 1)
        return sample.with_rows(np.append(rows[sample.target[rows] != 0], kept), unseen).scaled(factor)
