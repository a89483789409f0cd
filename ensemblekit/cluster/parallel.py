"""Bagging on a cluster: each worker fits whole members, on all the rows if they fit and otherwise on a sample."""

from collections.abc import Sequence
from functools import partial
from itertools import cycle
from typing import Any

from attrs import evolve

from ensemblekit.cluster.job import Job, Judge
from ensemblekit.cluster.parcels import packed, unpacked
from ensemblekit.cluster.pieces import Layout, Piece
from ensemblekit.cluster.supply import Supply, share_that_fits
from ensemblekit.cluster.watching import results, worker_facts
from ensemblekit.contracts import Member, RecipeError, Workers
from ensemblekit.contracts.warning import warn
from ensemblekit.contracts.workers import blocks
from ensemblekit.orchestration import Parallel
from ensemblekit.orchestration.parallel import empty_ensemble, fit_one
from ensemblekit.orchestration.run import Progress, Rowset, Run

WAVES = 4  # of tasks; a callback hears of the members after each


def fit_parallel(
    recipe: Parallel, job: Job, n_threads: int, wants_held_out: bool, needs_held_out: bool
) -> tuple[dict[str, Any], set[str]]:
    """The fitted attributes, and the names of the side data that was read."""
    plan, job = recipe._plan(), _prepared_job(recipe, job, n_threads)
    share = share_that_fits(job)
    if share < 1 and needs_held_out:
        raise RecipeError("oob_score needs all the rows on one worker, and they don't fit. Score other rows instead.")
    if share < 1:
        message = f"The rows don't fit on one worker, so each member is fitted to {share:.1%} of them, drawn at random."
        warn(message)
    supply = Supply(job, share)
    members, read, stop = _fit_members(recipe, job, supply)
    ensemble = empty_ensemble(plan, job.layout.context)
    ensemble = evolve(ensemble, members=tuple(members), weights=ensemble.weights[: len(members)], stop_reason=stop)
    run = Run(previous=ensemble, wants_held_out=wants_held_out and share >= 1)
    if not run.wants_held_out and "fitted" not in plan.combiner.gives:
        return job.judged(ensemble), read
    fitted = _conclude_on_a_worker(recipe, job, run, supply.rows_for(len(members)))
    return fitted | {"ensemble_": evolve(ensemble, combiner=fitted["ensemble_"].combiner)}, read


def _prepared_job(recipe: Parallel, job: Job, n_threads: int) -> Job:
    """With bins, if those are all that the parts read."""
    plan = recipe._plan()
    if "weighs" in plan.combiner.gives:
        raise RecipeError(
            f"The combiner {plan.combiner!r}, which the Auto presets use, needs all the rows in one process. "
            "Compute the data first, or use gradient boosting."
        )
    if "fitted" not in plan.combiner.gives and all("bins" in learner.gives for learner in plan.learners):
        return job.binned(recipe, n_threads)
    job.check(recipe, len(job.probe.target))
    return job


def _fit_members(recipe: Parallel, job: Job, supply: Supply) -> tuple[list[Member], set[str], str | None]:
    client, size, run = job.training.client, recipe._plan().n_estimators, Run(callbacks=job.callbacks)
    members: list[Member] = []
    read: set[str] = set()
    workers = worker_facts(client)
    turn = max(map(job.threads_of, workers.values()))
    runs = blocks(size, turn * -(-size // (turn * WAVES * len(workers))))  # whole turns, so that no thread idles
    for wave in blocks(len(runs), len(workers)):
        tasks = []
        for own, (address, worker) in zip(runs[wave], cycle(workers.items())):
            where = {"workers": [address], "allow_other_workers": True}
            fit = partial(_fit_run, recipe, job.layout, job.threads_of(worker), range(own.start, own.stop))
            tasks.append(client.submit(fit, supply.rows_for(own.start, **where), pure=False, **where))
        for parcel, names in results(client, tasks):
            read |= names
            for member in unpacked(parcel, job.layout):
                members.append(member)
                if stop := run.report(Progress(len(members), size, {})):
                    return members, read, stop
    return members, read, None


def _prepared(recipe: Parallel, layout: Layout, piece: Piece, workers: Workers) -> Rowset:
    data = layout.rowset(piece, workers=workers)
    recipe.prepare(data.sample.features, data.context)
    return data


def _fit_run(
    recipe: Parallel, layout: Layout, n_threads: int, indices: Sequence[int], piece: Piece
) -> tuple[bytes, set[str]]:
    with Workers(n_threads) as workers:
        data, plan = _prepared(recipe, layout, piece, workers), recipe._plan()
        members = list(workers.stream(lambda index: fit_one(plan, data, index, workers.alone())[0], indices))
    return packed(members, layout), getattr(data.context.side, "read", set())


def _conclude_on_a_worker(recipe: Parallel, job: Job, run: Run, rows: Any) -> dict[str, Any]:
    client, layout = job.training.client, job.layout
    n_threads = min(map(job.threads_of, worker_facts(client).values()), default=1)
    conclude = partial(_conclude, recipe, layout, n_threads, job.judge)
    task = client.submit(conclude, packed((run, job.calibration_rows()), layout), rows, pure=False)
    fitted: dict[str, Any] = unpacked(results(client, [task])[0], layout)
    return fitted


def _conclude(recipe: Parallel, layout: Layout, n_threads: int, judge: Judge, parcel: bytes, piece: Piece) -> bytes:
    """Predict the held-out rows and train the combiner, as a warm start that adds no member does."""
    run, some = unpacked(parcel, layout)
    with Workers(n_threads) as workers:
        data = _prepared(recipe, layout, piece, workers)
        outcome = evolve(recipe, n_estimators=len(run.previous.members)).run(data, run)
    fitted = judge(outcome, data, some and layout.rowset(some))
    return packed(fitted | {"ensemble_": evolve(outcome.ensemble, members=())}, layout)
