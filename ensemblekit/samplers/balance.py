from collections.abc import Mapping

import numpy as np
from attrs import frozen

from ensemblekit.contracts import Context, Sample, Sampler


@frozen(repr=False)
class Balance(Sampler):
    """Scales the weights so that every class in the bag has the same total.

    >>> Balance().needs
    {'task': 'classification'}
    """

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "classification"}

    def sample(self, sample: Sample, context: Context) -> Sample:
        totals = np.bincount(sample.target[sample.rows], sample.bag_weight, sample.n_classes)
        factors = np.divide(totals[totals > 0].mean(), totals, out=np.ones(len(totals)), where=totals > 0)
        return sample.scaled(factors[sample.target])
