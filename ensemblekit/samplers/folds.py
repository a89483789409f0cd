from typing import Any

import numpy as np
from attrs import frozen

from ensemblekit.contracts import Context, Sample, Sampler
from ensemblekit.contracts.folds import folds


@frozen(repr=False)
class Folds(Sampler):
    """Gives the members the folds of a cross-validation in turn. Each holds out its fold's test rows.

    Attributes:
        cv: A number of folds or a scikit-learn splitter; None for the estimator's `cv`.

    >>> Folds(6)
    Folds(cv=6)
    """

    cv: Any = None

    def sample(self, sample: Sample, context: Context) -> Sample:
        cv = context.cv if self.cv is None else self.cv
        splits = sample.features.derived((Folds, id(cv), context.path), lambda: folds(cv, sample, context))
        train, held_out = splits[context.round % len(splits)]
        return sample.with_rows(train if sample.counts is None else np.repeat(train, sample.counts[train]), held_out)
