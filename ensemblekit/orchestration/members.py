"""Asking the samplers and a learner for one member, and checking their answers."""

from collections.abc import Sequence

import numpy as np

from ensemblekit.contracts import Context, DataError, Learner, Member, PluginError, Sample, Sampler


def draw(samplers: Sequence[Sampler], sample: Sample, context: Context) -> Sample:
    for sampler in samplers:
        try:
            drawn = sampler.sample(sample, context)
        except PluginError as error:
            raise PluginError(f"The sampler {sampler!r} is at fault: {error}.") from error
        if not isinstance(drawn, Sample):
            raise PluginError(f"The sampler {sampler!r} must return a Sample, such as sample.with_rows(rows).")
        if not drawn.is_consistent(sample):
            raise PluginError(f"The sampler {sampler!r} returned arrays of the wrong shape or range.")
        has_rows = drawn.counts is None or context.peers.merge(np.count_nonzero(drawn.counts) > 0, max)
        if not has_rows or (drawn.allowed_columns is not None and not len(drawn.allowed_columns)):
            raise DataError(f"The sampler {sampler!r} left no rows or no columns to fit.")
        sample = drawn
    return sample


def fit_member(learner: Learner, sample: Sample, context: Context) -> Member:
    context.workers.check()
    member = learner.fit(sample, context)
    if not isinstance(member, Member):
        raise PluginError(f"The learner {learner!r} must return an ensemblekit.Member, not {type(member).__name__}.")
    return member
