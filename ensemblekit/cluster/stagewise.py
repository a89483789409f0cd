"""The client's side of boosting: start a team of workers on their shards, and start again if one is lost."""

from contextlib import suppress
from functools import partial
from typing import Any
from uuid import uuid4

from distributed import Queue

from ensemblekit.cluster.checks import check_loss, check_shareable
from ensemblekit.cluster.dealing import deal_shards
from ensemblekit.cluster.installed import check_workers
from ensemblekit.cluster.job import Job
from ensemblekit.cluster.mail import close_box, open_box
from ensemblekit.cluster.peers import Seat
from ensemblekit.cluster.relay import Listener
from ensemblekit.cluster.shard import Orders, fit_shard
from ensemblekit.cluster.watching import WorkerLost, results, worker_facts
from ensemblekit.contracts import ClusterError
from ensemblekit.orchestration import Ensemble, Stagewise

MAX_ATTEMPTS = 3
RESTART_SECONDS = 10  # to wait for a lost worker's replacement, before the others take its rows


def fit_stagewise(recipe: Stagewise, job: Job, n_threads: int) -> tuple[dict[str, Any], set[str]]:
    """The fitted attributes, and the names of the side data that was read."""
    plan, client = recipe._plan(), job.training.client
    check_shareable(plan, job.validation is not None)
    check_loss(plan.loss, job.layout.rowset(job.probe))
    job.check(recipe, job.training.n_rows)
    job, listener = job.binned(recipe, n_threads), Listener(job.callbacks)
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
    return job.judged(ensemble), read


def _attempt(recipe: Stagewise, job: Job, listener: Listener) -> tuple[Ensemble, set[str]]:
    client, fit = job.training.client, uuid4().hex
    shares, shards = deal_shards(job)
    addresses = list(shares)
    queues = (Queue(client=client), Queue(client=client)) if job.callbacks else None
    orders = Orders(fit, recipe, job.layout, job.probe, job.training.weight, queues)
    try:
        fits = []
        for rank, (address, n_threads) in enumerate(zip(addresses, _open_boxes(job, fit, addresses), strict=True)):
            work = partial(fit_shard, orders, Seat(addresses, rank, job.training.sizes, shares[address]), n_threads)
            fits.append(client.submit(work, *shards[address], key=f"ensemblekit-boost-{fit}{rank}", workers=[address]))
        outcomes = results(client, fits, addresses, queues and partial(listener.answer, *queues))
    except BaseException:
        client.run(close_box, fit, on_error="ignore")  # a task that never began has left its box open
        raise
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
