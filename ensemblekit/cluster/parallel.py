"""Bagging on a cluster: each worker fits whole members, on all the rows if they fit and otherwise on a sample."""

import io
import pickle
import warnings
from collections.abc import Sequence
from functools import partial
from itertools import cycle
from typing import Any

import cloudpickle
import numpy as np
from attrs import evolve

from ensemblekit.cluster.job import Job, Judge
from ensemblekit.cluster.pieces import Layout, Piece
from ensemblekit.cluster.watching import finish, results, worker_facts
from ensemblekit.contracts import Member, RecipeError, Workers
from ensemblekit.contracts.workers import blocks
from ensemblekit.orchestration import Parallel
from ensemblekit.orchestration.parallel import empty_ensemble, fit_one
from ensemblekit.orchestration.run import Outcome, Progress, Rowset, Run

MEMORY_SHARE = 0.4  # of a worker's limit; Dask spills at 0.6, and the libraries take some
COPIES = 3  # of a row: in its piece, in the joined table, and laid out for the learner
GROWING_BYTES = 300  # for each row and thread, while an unpruned tree grows
WAVES = 4  # of tasks; a callback hears of the members after each


def fit_parallel(
    recipe: Parallel, job: Job, n_threads: int, wants_held_out: bool, needs_held_out: bool
) -> tuple[dict[str, Any], set[str]]:
    """The fitted attributes, and the names of the side data that was read."""
    plan, client = recipe._plan(), job.training.client
    if "weighs" in plan.combiner.gives:
        raise RecipeError(
            f"The combiner {plan.combiner!r}, which the Auto presets use, needs all the rows in one process. "
            "Compute the data first, or use gradient boosting."
        )
    if "fitted" not in plan.combiner.gives and all("bins" in learner.gives for learner in plan.learners):
        job = job.binned(recipe, n_threads)
    else:
        probe = job.layout.rowset(job.probe)
        recipe.prepare(probe.sample.features, probe.context)  # for its checks
    share = _share_that_fits(job)
    if share < 1 and needs_held_out:
        raise RecipeError("oob_score needs all the rows on one worker, and they don't fit. Score other rows instead.")
    if share < 1:
        message = f"The rows don't fit on one worker, so each member is fitted to {share:.1%} of them, drawn at random."
        warnings.warn(message, stacklevel=5)
    pieces = job.pieces(job.training)
    finish(client, pieces)
    whole = client.submit(Piece.joined, *pieces, pure=False) if share >= 1 else None
    pieces = [] if whole else pieces

    def rows_for(member: int, **where: Any) -> Any:
        if whole:
            return whole
        seed, firsts = (job.layout.context.seed, member), np.cumsum(job.training.sizes) - job.training.sizes
        samples = client.map(partial(_drawn, seed, share), pieces, firsts.tolist(), key="ensemblekit-draw", pure=False)
        return client.submit(Piece.joined, *samples, pure=False, **where)

    members, read, stop = _fit_members(recipe, job, rows_for)
    ensemble = empty_ensemble(plan, job.layout.context)
    ensemble = evolve(ensemble, members=tuple(members), weights=ensemble.weights[: len(members)], stop_reason=stop)
    some, wants_held_out = job.calibration_rows(), wants_held_out and share >= 1
    if not wants_held_out and "fitted" not in plan.combiner.gives:
        return job.judge(Outcome(ensemble), None, some and job.layout.rowset(some)), read
    run = Run(previous=ensemble, wants_held_out=wants_held_out)
    worker = next(iter(worker_facts(client).values()))
    conclude = partial(_conclude, recipe, job.layout, job.threads_of(worker), job.judge)
    last = client.submit(conclude, _packed((run, some), job.layout), rows_for(len(members)), pure=False)
    fitted = _unpacked(results(client, [last])[0], job.layout)
    return fitted | {"ensemble_": evolve(ensemble, combiner=fitted["ensemble_"].combiner)}, read


def _share_that_fits(job: Job) -> float:
    """Of the rows, on the worker with the least room."""
    kept = job.probe.row_bytes
    if job.layout.binnings:
        n_bytes = sum(1 if binning.n_bins.max() <= 256 else 4 for binning in job.layout.binnings.values())
        kept = job.probe._replace(values=None, frame=None).row_bytes + n_bytes * len(job.layout.n_levels)
    capacities = [
        MEMORY_SHARE * (worker["memory_limit"] or np.inf) / (COPIES * kept + GROWING_BYTES * job.threads_of(worker))
        for worker in worker_facts(job.training.client).values()
    ]
    return float(min(capacities, default=np.inf) / job.training.n_rows)


def _fit_members(recipe: Parallel, job: Job, rows_for: Any) -> tuple[list[Member], set[str], str | None]:
    client, size, run = job.training.client, recipe._plan().n_estimators, Run(callbacks=job.callbacks)
    members: list[Member] = []
    read: set[str] = set()
    workers = worker_facts(client)
    turn = max(map(job.threads_of, workers.values()))
    runs = blocks(size, turn * -(-size // (turn * WAVES * len(workers))))
    for wave in blocks(len(runs), len(workers)):
        tasks = []
        for own, (address, worker) in zip(runs[wave], cycle(workers.items())):
            where = {"workers": [address], "allow_other_workers": True}
            fit = partial(_fit_run, recipe, job.layout, job.threads_of(worker), range(own.start, own.stop))
            tasks.append(client.submit(fit, rows_for(own.start, **where), pure=False, **where))
        for packed, names in results(client, tasks):
            read |= names
            for member in _unpacked(packed, job.layout):
                members.append(member)
                if stop := run.report(Progress(len(members), size, {})):
                    return members, read, stop
    return members, read, None


def _drawn(seed: tuple[int, int], share: float, piece: Piece, first: int) -> Piece:
    rng = np.random.Generator(np.random.PCG64(seed).advance(first))
    return piece.take(np.flatnonzero(rng.random(len(piece.target)) < share))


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
    return _packed(members, layout), getattr(data.context.side, "read", set())


def _conclude(recipe: Parallel, layout: Layout, n_threads: int, judge: Judge, packed: bytes, piece: Piece) -> bytes:
    """Predict the held-out rows and train the combiner, as a warm start that adds no member does."""
    run, some = _unpacked(packed, layout)
    with Workers(n_threads) as workers:
        data = _prepared(recipe, layout, piece, workers)
        outcome = evolve(recipe, n_estimators=len(run.previous.members)).run(data, run)
    fitted = judge(outcome, data, some and layout.rowset(some))
    return _packed(fitted | {"ensemble_": evolve(outcome.ensemble, members=())}, layout)


def _packed(value: Any, layout: Layout) -> bytes:
    """Pickled without the bins. Trees from every worker then share the client's, as trees of one process do."""
    numbers = {id(binning): number for number, binning in enumerate(layout.binnings.values())}

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, inner: Any) -> int | None:
            return numbers.get(id(inner))

    Pickler(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


def _unpacked(packed: bytes, layout: Layout) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> Any:
            return list(layout.binnings.values())[number]

    return Unpickler(io.BytesIO(packed)).load()
