from collections.abc import Mapping

from attrs import frozen

from ensemblekit.contracts import Context, Sample, Sampler
from ensemblekit.contracts.values import changed


@frozen(repr=False)
class Reweight(Sampler):
    """Weighs rows by the loss's curvature h, which makes the response -g / h.

    Under exponential loss that is AdaBoost's distribution, and under other losses Newton boosting.

    >>> Reweight().needs
    {'loss': 'curvature'}
    """

    scope = "row"

    @property
    def gives(self) -> frozenset[str]:
        return frozenset({"curvature_weights"})

    @property
    def needs(self) -> Mapping[str, str]:
        return {"loss": "curvature"}

    def sample(self, sample: Sample, context: Context) -> Sample:
        return changed(sample, weight=sample.curvature)
