"""Independent members, each on its own sample."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from attrs import evolve

from ensemblekit.contracts import Combiner, Context, Floats, Ints, Learner, Link, Member, Sample, Sampler, Workers
from ensemblekit.contracts.folds import folds
from ensemblekit.contracts.values import changed
from ensemblekit.orchestration.ensemble import Ensemble
from ensemblekit.orchestration.held_out import HeldOutTally
from ensemblekit.orchestration.members import draw, fit_member
from ensemblekit.orchestration.run import Outcome, Progress, Rowset, Run


class ParallelPlan(NamedTuple):
    """A parallel recipe with its names looked up. Members take the learners in turn."""

    learners: list[Learner]
    samplers: list[Sampler]
    combiner: Combiner
    n_estimators: int

    def learner(self, index: int) -> Learner:
        return self.learners[index % len(self.learners)]


def run_parallel(plan: ParallelPlan, data: Rowset, run: Run) -> Outcome:
    ensemble = empty_ensemble(plan, data.context)
    tally = HeldOutTally(ensemble, data.sample) if run.wants_held_out else None
    earlier = run.previous.members if run.previous else ()

    def one_member(index: int, workers: Workers) -> tuple[Member, tuple[Ints, Floats] | None]:
        member, sample = fit_one(plan, data, index, workers, earlier[index] if index < len(earlier) else None)
        held_out = sample.held_out if tally and index >= run.n_stale else np.empty(0, np.intp)
        return member, (held_out, tally.outputs_of(member, held_out)) if tally else None

    members, stop = [], None
    for index, (member, held_out) in enumerate(each_member(plan, one_member, data.context.workers)):
        members.append(member)
        if tally and held_out:
            tally.add(*held_out, ensemble.weights[index])
        if index >= len(earlier) and (stop := run.report(Progress(len(members), plan.n_estimators, {}))):
            break
    combiner = _fitted_combiner(plan._replace(n_estimators=len(members)), data)
    ensemble = evolve(
        ensemble, members=tuple(members), weights=ensemble.weights[: len(members)], combiner=combiner, stop_reason=stop
    )
    return Outcome(ensemble, data.sample, tally.predictions()) if tally else Outcome(ensemble)


def fit_one(
    plan: ParallelPlan, data: Rowset, index: int, workers: Workers, earlier: Member | None = None
) -> tuple[Member, Sample]:
    """One member, unless it was fitted earlier, and its sample."""
    context = changed(data.context, round=index, workers=workers)
    sample = draw(plan.samplers, data.sample, context)
    member = fit_member(plan.learner(index), sample, context.nested()) if earlier is None else earlier
    return member.detached(), sample


def empty_ensemble(plan: ParallelPlan, context: Context) -> Ensemble:
    weights = plan.combiner.member_weights(plan.n_estimators)
    return Ensemble(
        members=(),
        weights=np.ones(plan.n_estimators) if weights is None else weights,
        combiner=plan.combiner,
        start=np.zeros(context.task.n_outputs),
        link=Link("share" if context.task.n_classes else "identity"),
        averages=True,
        seed=context.seed,
    )


def each_member[Result](
    plan: ParallelPlan, work: Callable[[int, Workers], Result], workers: Workers
) -> Iterator[Result]:
    """Many members get a thread each. A few, or unlike ones, would leave threads idle, so they use all in turn."""
    indices = range(plan.n_estimators)
    if plan.n_estimators < workers.n_threads or plan.n_estimators == len(plan.learners):
        return (work(index, workers) for index in indices)
    return workers.stream(lambda index: work(index, workers.alone()), indices)


def _fitted_combiner(plan: ParallelPlan, data: Rowset) -> Combiner:
    """Train a combiner that needs it on out-of-fold outputs, for which every member is fitted again in each fold."""
    if "fitted" not in plan.combiner.gives:
        return plan.combiner
    splits = folds(data.context.cv, *data)
    outputs = [
        _fold_outputs(plan, fold, data.take(train), data.take(test)) for fold, (train, test) in enumerate(splits)
    ]
    judged = data.take(np.concatenate([test for _, test in splits]))
    return plan.combiner.fit(np.concatenate(outputs, axis=1), judged.sample, judged.context.nested(len(splits) + 1))


def _fold_outputs(plan: ParallelPlan, fold: int, train: Rowset, test: Rowset) -> Floats:
    def one_member(index: int, workers: Workers) -> Floats:
        context = evolve(train.context.nested(fold + 1, workers=workers, cv=None), round=index)
        member = fit_member(plan.learner(index), draw(plan.samplers, train.sample, context), context.nested())
        return member.outputs(test.sample.features, context.task.n_outputs)

    return np.stack(list(each_member(plan, one_member, train.context.workers)))
