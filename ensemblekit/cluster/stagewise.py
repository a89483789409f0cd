"""Boosting on a cluster: every worker runs the whole stagewise loop on its own rows, in step with the others."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from uuid import uuid4

from attrs import evolve, frozen
from distributed import Queue, secede

from ensemblekit.cluster.checks import check_loss, check_shareable, check_workers
from ensemblekit.cluster.dealing import deal_shards
from ensemblekit.cluster.heap import reusing_memory
from ensemblekit.cluster.job import Job
from ensemblekit.cluster.mail import Post, open_box
from ensemblekit.cluster.peers import Seat, Team
from ensemblekit.cluster.pieces import Layout, Piece, Shard
from ensemblekit.cluster.reductions import TeamReductions
from ensemblekit.cluster.relay import Listener, ask_client
from ensemblekit.cluster.watching import WorkerLost, results, worker_facts
from ensemblekit.contracts import ClusterError, Context, Features, Move, Round, Step, Workers
from ensemblekit.orchestration import Ensemble, Stagewise
from ensemblekit.orchestration.run import Outcome, Run

MAX_ATTEMPTS = 3
RESTART_SECONDS = 10  # to wait for a lost worker's replacement, before the others take its rows


class Orders(NamedTuple):
    """What every worker is told."""

    fit: str
    recipe: Stagewise
    layout: Layout
    probe: Piece
    effective_rows: float
    queues: tuple[Queue, Queue] | None


def fit_stagewise(recipe: Stagewise, job: Job, n_threads: int) -> tuple[dict[str, Any], set[str]]:
    """The fitted attributes, and the names of the side data that was read."""
    plan, client = recipe._plan(), job.training.client
    check_shareable(plan, job.validation is not None)
    job, listener = job.binned(recipe, n_threads), Listener(job.callbacks)
    check_loss(plan.loss, job.layout.rowset(job.probe))
    for attempt in range(1, MAX_ATTEMPTS + 1):
        n_workers = len(worker_facts(client))
        try:
            ensemble, read = _attempt(recipe, job, listener)
            break
        except WorkerLost as error:
            if attempt == MAX_ATTEMPTS:
                raise ClusterError(
                    f"The fit failed {attempt} times. The last time, {error}. Is memory short?"
                ) from error
        with suppress(TimeoutError):
            client.wait_for_workers(n_workers, RESTART_SECONDS)
    some = job.calibration_rows()
    return job.judge(Outcome(ensemble), None, some and job.layout.rowset(some)), read


def _attempt(recipe: Stagewise, job: Job, listener: Listener) -> tuple[Ensemble, set[str]]:
    client, fit = job.training.client, uuid4().hex
    shares, shards = deal_shards(job)
    addresses, queues = list(shares), (Queue(client=client), Queue(client=client)) if job.callbacks else None
    orders = Orders(fit, recipe, job.layout, job.probe, max(job.training.n_rows, job.training.weight), queues)
    try:
        fits = []
        for rank, (address, n_threads) in enumerate(zip(addresses, _open_boxes(job, fit, addresses), strict=True)):
            work = partial(_fit_shard, orders, Seat(addresses, rank, job.training.sizes, shares[address]), n_threads)
            fits.append(client.submit(work, *shards[address], key=f"ensemblekit-boost-{fit}{rank}", workers=[address]))
        outcomes = results(client, fits, addresses, queues and partial(listener.answer, *queues))
    finally:  # an error's traceback would keep the shards in the workers' memory
        client.cancel([shard for own in shards.values() for shard in own])
        for queue in queues or ():
            queue.close()
    return outcomes[0][0], set().union(*(read for _, read in outcomes))


def _open_boxes(job: Job, fit: str, addresses: list[str]) -> list[int]:
    """Ready the workers for each other's letters, and return their numbers of threads."""
    client = job.training.client
    check_workers(client)  # again, for those that have joined since
    try:
        workers = worker_facts(client)
        n_threads = [job.threads_of(workers[address]) for address in addresses]
        client.run(open_box, fit, workers=addresses)
    except (OSError, KeyError) as error:
        raise WorkerLost(f"a worker could not be reached ({error!r})") from error
    return n_threads


def _fit_shard(
    orders: Orders, seat: Seat, n_threads: int, training: Piece, validation: Piece | None = None
) -> tuple[Ensemble | None, set[str]]:
    secede()  # or two fits at once could each hold one worker's only thread, and wait for the other's
    post, layout = Post(orders.fit), orders.layout
    team = Team(post, seat)
    try:
        with reusing_memory(), Workers(n_threads) as workers:
            shared: dict[str, Any] = {"workers": workers, "peers": team, "reductions": TeamReductions(team)}
            data = layout.rowset(training, Shard, **shared)
            vars(data.sample.features).update(total_rows=int(seat.sizes.sum()), effective_rows=orders.effective_rows)
            step = _Vouched(orders.recipe.step, team, layout.rowset(orders.probe).sample.features)
            run = Run(
                validation=validation and layout.rowset(validation, **shared),
                callbacks=[partial(ask_client, team, *orders.queues)] if orders.queues else (),
                wants_training_loss=bool(orders.queues or validation),
            )
            ensemble = evolve(orders.recipe, step=step).run(data, run).ensemble
        team.merge(0, min)  # checks the last round
        post.worker.log_event(
            "ensemblekit",
            {"workers": team.size, "rounds": ensemble.rounds, "merges": team.n_merges, "bytes": team.n_bytes},
        )
    finally:
        post.close()
    return None if seat.rank else ensemble, getattr(data.context.side, "read", set())


@frozen(repr=False, eq=False)
class _Vouched(Step):
    """A step whose every move is checked to be the same on all workers."""

    step: Step
    team: Team
    probe: Features

    def __repr__(self) -> str:
        return repr(self.step)

    @property
    def needs(self) -> Mapping[str, str]:
        return self.step.needs

    def take(self, round: Round, context: Context) -> Move:
        self.team.post.check()
        move = self.step.take(round, context)
        if isinstance(move, Move) and move.member:
            self.team.vouch((move.weight * move.member.outputs(self.probe, round.scores.shape[1])).tobytes())
        return move

    def advance(self, *arguments: Any) -> None:
        self.step.advance(*arguments)
