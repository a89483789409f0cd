"""Waiting for the cluster without ever waiting in vain."""

import time
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from concurrent.futures import wait as wait_for_threads
from typing import Any

from ensemblekit.contracts import ClusterError
from ensemblekit.contracts.workers import blocks

try:
    from distributed import KilledWorker, get_client, wait
except ImportError as error:
    raise ImportError(
        "Fitting on Dask collections needs distributed. Install ensemblekit with the extra `dask`."
    ) from error

PATIENCE = 60.0  # seconds without a worker that can go on
SPELL = 0.25  # seconds that one wait may last
INTERVAL = 2.0  # seconds between two looks at the workers, which cost the scheduler time
MOST_AT_ONCE, LEAST_FETCHES = 32, 8  # results pass through the scheduler, in several copies


class WorkerLost(ClusterError):
    """A worker of a team has left, or can't be reached. Another attempt may succeed."""


def current_client() -> Any:
    try:
        return get_client()
    except ValueError:
        raise ClusterError(
            "Fitting on Dask collections needs a cluster. Create a `distributed.Client` first, or compute the data."
        ) from None


def worker_facts(client: Any) -> dict[str, dict[str, Any]]:
    """By address: `nthreads`, `memory_limit`, `status` and more."""
    return dict(client.scheduler_info(n_workers=-1)["workers"])


def finish(client: Any, futures: Sequence[Any]) -> None:
    """Wait until all are done, and raise the first error."""
    _watched(client, futures, wait, (), None)
    results(client, [future for future in futures if future.status == "error"])


def results(
    client: Any, futures: Sequence[Any], team: Collection[str] = (), meanwhile: Callable[[], None] | None = None
) -> list[Any]:
    """Their values. They can't finish without every worker of `team`. `meanwhile` is called again and again."""
    return list(_watched(client, futures, client.gather, team, meanwhile))


def stream(client: Any, futures: Sequence[Any]) -> Iterator[Any]:
    """Their values in order, fetched a few at a time, so that the client needn't hold them all."""
    finish(client, futures)
    for some in blocks(len(futures), min(MOST_AT_ONCE, -(-len(futures) // LEAST_FETCHES))):
        yield from results(client, futures[some])


def _watched(
    client: Any, futures: Sequence[Any], block: Any, team: Collection[str], meanwhile: Callable[[], None] | None
) -> Any:
    pool = ThreadPoolExecutor(1, "ensemblekit")
    job, looked, healthy = pool.submit(block, futures), time.monotonic(), time.monotonic()
    try:
        while not wait_for_threads([job], 0 if meanwhile else SPELL).done:
            if meanwhile:
                meanwhile()
            if time.monotonic() - looked >= INTERVAL:
                looked, problem = time.monotonic(), _problem(worker_facts(client), team)
                healthy = healthy if problem else looked
                if looked - healthy > PATIENCE:
                    raise ClusterError(f"The fit can't go on: for {PATIENCE:.0f} s, {problem}.")
        return job.result()
    except BaseException as error:
        client.cancel(futures)
        if isinstance(error, KilledWorker):
            message = "Workers keep dying on one task, most likely for lack of memory. Use smaller partitions."
            raise ClusterError(message) from error
        if isinstance(error, CancelledError):
            message = "The fit was cancelled, or data that Dask can't compute again was lost with a worker."
            raise ClusterError(f"{message} Data that was scattered is such; data read from files is not.") from error
        raise
    finally:
        pool.shutdown(wait=False)


def _problem(workers: dict[str, dict[str, Any]], team: Collection[str]) -> str | None:
    if lost := sorted(set(team) - workers.keys()):
        raise WorkerLost(f"the worker at {lost[0]} was lost")
    if not workers:
        return "the cluster has had no worker"
    paused = {address for address, facts in workers.items() if facts["status"] == "paused" and not _is_busy(facts)}
    if paused & set(team) or paused == workers.keys():
        return f"the worker at {min(paused)} has been paused for lack of memory. Add memory or workers"
    return None


def _is_busy(worker: dict[str, Any]) -> bool:
    """A paused worker starts no task, but goes on with those that it has started."""
    counts = worker["metrics"].get("task_counts", {})
    return bool(counts.get("executing") or counts.get("long-running"))
