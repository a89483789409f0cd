from attrs import field, frozen

from ensemblekit.contracts import Context, Sample, Sampler, share_or_count, size_of


@frozen(repr=False)
class Subspace(Sampler):
    """Draws columns without replacement: random subspaces, or with a row sampler random patches.

    Attributes:
        max_features: A share of the columns or a count.

    >>> Subspace(3)
    Subspace(max_features=3)
    """

    max_features: float = field(default=0.5, validator=share_or_count())

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"shards"})

    def sample(self, sample: Sample, context: Context) -> Sample:
        columns = sample.columns
        return sample.with_columns(context.rng.permutation(columns)[: size_of(self.max_features, len(columns))])
