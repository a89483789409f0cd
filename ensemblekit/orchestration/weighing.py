"""The parallel loop under a combiner that weighs the learners on their members' held-out rows."""

from time import monotonic
from typing import NamedTuple

import numpy as np

from ensemblekit.contracts import Floats, Ints, Learner, Member, PluginError, RecipeError, Workers
from ensemblekit.contracts.values import changed
from ensemblekit.orchestration.ensemble import Ensemble
from ensemblekit.orchestration.evidence import Baseline
from ensemblekit.orchestration.members import draw, fit_member
from ensemblekit.orchestration.parallel import ParallelPlan, each_member
from ensemblekit.orchestration.run import Outcome, Progress, Rowset, Run
from ensemblekit.orchestration.stopping import OUT_OF_TIME

WORTH_THREADS = 40_000  # rows times columns times outputs; below it a round is mostly Python, for which threads queue


class Fit(NamedTuple):
    """A member, its learner's number, and its evidence on the rows that it held out."""

    learner: int
    member: Member
    bag: Ints
    held_out: Ints
    evidence: Floats


def run_weighed(plan: ParallelPlan, data: Rowset, run: Run, n_estimators: int | None) -> Outcome:
    if run.previous:
        raise RecipeError(f"warm_start can't add members under {plan.combiner!r}, which weighs them all together.")
    n_folds = max(sampler.cycle(data.sample, data.context) or 0 for sampler in plan.samplers)
    plan = plan._replace(n_estimators=n_estimators or n_folds * len(plan.learners) or plan.n_estimators)
    baseline = Baseline(data.sample)
    fits, stop = _fit_members(plan, data, run, baseline)
    weights, predictions = _weigh(plan, fits, data, baseline)
    fits = [fit for fit in fits if weights[fit.learner] > 0]
    if fits and n_folds and not stop and not _covers([fit.bag for fit in fits], len(predictions)):
        # As in time-ordered folds, where no member has seen the latest rows.
        again = plan._replace(learners=[_settled(plan, fit, fits) for fit in fits], samplers=[], n_estimators=len(fits))
        refits, stop = _fit_members(again, data, run, baseline)
        fits = fits if stop else [fit._replace(member=new.member) for fit, new in zip(fits, refits, strict=True)]
    return Outcome(_sum_of(fits, weights, baseline, plan, data, stop), data.sample, predictions)


def _fit_members(plan: ParallelPlan, data: Rowset, run: Run, baseline: Baseline) -> tuple[list[Fit], str | None]:
    """Every learner on one sample, then on the next. A fit that is cut short keeps whole samples where it can."""
    n_learners, deadline = len(plan.learners), data.context.deadline
    last_sample = (plan.n_estimators - 1) // n_learners

    def one_member(index: int, workers: Workers) -> Fit:
        # The last fold comes first: in time order, it has the most rows.
        context = changed(data.context, round=last_sample - index // n_learners, workers=workers)
        sample = draw(plan.samplers, data.sample, context)
        member = fit_member(plan.learner(index), sample, context.nested(index % n_learners)).detached()
        held_out, evidence = sample.held_out, np.empty((0, len(baseline.scores)))
        if len(held_out):
            evidence = baseline.evidence(member).of(sample.features.take(held_out))
        return Fit(index % n_learners, member, sample.rows, held_out, evidence)

    features, workers = data.sample.features, data.context.workers
    is_small = len(features) * features.n_columns * len(baseline.scores) < WORTH_THREADS
    fits: list[Fit] = []
    for fit in each_member(plan, one_member, workers.alone() if is_small else workers):
        fits.append(fit)
        is_late = deadline is not None and monotonic() > deadline
        stop = run.report(Progress(len(fits), plan.n_estimators, {}))
        if is_late or (stop and len(fits) < plan.n_estimators):
            return fits[: (len(fits) - is_late) // n_learners * n_learners] or fits, stop or OUT_OF_TIME
    return fits, None


def _weigh(plan: ParallelPlan, fits: list[Fit], data: Rowset, baseline: Baseline) -> tuple[Floats, Floats]:
    """Each learner's weight, and the held-out predictions: NaN for a row that some learner never held out."""
    n_learners, n_rows = min(len(plan.learners), len(fits)), len(data.sample.target)
    totals, counts = np.zeros((n_learners, n_rows, len(baseline.scores))), np.zeros((n_learners, n_rows, 1))
    for fit in fits:
        totals[fit.learner, fit.held_out] += fit.evidence
        counts[fit.learner, fit.held_out] += 1
    judged, predictions = np.flatnonzero(counts.all(axis=0)), np.full(totals.shape[1:], np.nan)
    if not len(judged):
        return np.full(n_learners, 1 / n_learners), predictions
    evidence = totals[:, judged] / counts[:, judged]
    weights = np.asarray(plan.combiner.weigh(evidence, baseline.scores, data.sample.take(judged)), float)
    if weights.shape != (n_learners,) or not np.all((weights >= 0) & (weights < np.inf)):
        raise PluginError(f"{plan.combiner!r} must give {n_learners} finite weights of at least 0, not {weights}.")
    predictions[judged] = baseline.link(baseline.scores + np.einsum("l,lro->ro", weights, evidence))
    return weights, predictions


def _covers(bags: list[Ints], n_rows: int) -> bool:
    is_seen = np.zeros(n_rows, bool)
    for bag in bags:
        is_seen[bag] = True
    return bool(is_seen.all())


def _settled(plan: ParallelPlan, fit: Fit, fits: list[Fit]) -> Learner:
    largest = max((other for other in fits if other.learner == fit.learner), key=lambda other: len(other.bag))
    return plan.learners[fit.learner].sized_like(largest.member)


def _sum_of(
    fits: list[Fit], weights: Floats, baseline: Baseline, plan: ParallelPlan, data: Rowset, stop: str | None
) -> Ensemble:
    """A learner's members share its weight."""
    learners, terms = np.array([fit.learner for fit in fits], np.intp), [baseline.evidence(fit.member) for fit in fits]
    own_weights = weights[learners] / np.bincount(learners)[learners] * [term.scale for term in terms]
    return Ensemble(
        members=tuple(term.member for term in terms),
        weights=own_weights,
        combiner=plan.combiner,
        start=baseline.scores - sum(weight * term.neutral for weight, term in zip(own_weights, terms, strict=True)),
        link=baseline.link,
        averages=False,
        history={"learner": learners.astype(float).tolist()},
        stop_reason=stop,
        seed=data.context.seed,
    )
