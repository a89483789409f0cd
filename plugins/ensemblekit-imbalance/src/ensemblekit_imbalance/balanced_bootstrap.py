from collections.abc import Mapping
from functools import partial

import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Context, Ints, Sample, Sampler, number, one_of


@frozen(repr=False, kw_only=True)
class BalancedBootstrap(Sampler):
    """Draws as many rows from each class as the rarest class has. Drawn rows keep their weights.

    Attributes:
        ratio: Larger classes get up to this many times the draws of the rarest.
        replace: Whether a row may be drawn again. Without that, the rarest class is kept whole.
    """

    ratio: float = field(default=1.0, validator=number(1))
    replace: bool = field(default=True, validator=one_of(True, False))

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "classification"}

    def sample(self, sample: Sample, context: Context) -> Sample:
        find = partial(_rows_by_class, sample)
        classes = sample.features.derived(BalancedBootstrap, find) if sample.counts is None else find()
        most = round(self.ratio * min(map(len, classes)))
        drawn = [context.rng.choice(rows, min(len(rows), most), self.replace, shuffle=False) for rows in classes]
        return sample.with_rows(np.concatenate(drawn))


def _rows_by_class(sample: Sample) -> list[Ints]:
    """An earlier sampler may have left a class out, and that must not empty the bag."""
    population = sample.copies()
    labels = sample.target[population]
    return [rows for label in range(sample.n_classes) if len(rows := population[labels == label])]
