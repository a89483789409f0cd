"""Letters between the workers of one fit, over the connections that Dask keeps between them."""

import asyncio
import pickle
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from distributed import get_worker

from ensemblekit.cluster.watching import SPELL, WorkerLost

_boxes: dict[tuple[str, str], SimpleQueue[Any]] = {}  # by fit and worker, since workers may share a process


def open_box(fit: str, dask_worker: Any) -> None:
    """Run this on every worker before any of them sends."""
    _boxes[fit, dask_worker.address] = SimpleQueue()
    dask_worker.handlers["ensemblekit_letter"] = _deliver


def close_box(fit: str, dask_worker: Any) -> None:
    _boxes.pop((fit, dask_worker.address), None)


def _deliver(fit: str, to: str, label: Any, content: bytes) -> None:
    with suppress(KeyError):  # the fit has ended here
        _boxes[fit, to].put((tuple(label), content))


class Post:
    """A task's end of it. Waiting ends when a letter can't be sent, or when the client cancels the task or leaves."""

    def __init__(self, fit: str) -> None:
        self.fit, self.worker = fit, get_worker()
        self.task, self.box = self.worker.get_current_task(), _boxes[fit, self.worker.address]
        self.arrived: dict[Any, bytes] = {}
        self.n_bytes = 0  # sent so far
        self.on_the_way: list[Future[None]] = []

    def close(self) -> None:
        close_box(self.fit, self.worker)

    def send(self, address: str, label: tuple[int, ...], value: Any) -> None:
        content = pickle.dumps(value)  # at once, since the caller may change it; Dask's own way is also slower
        self.n_bytes += len(content)

        async def deliver() -> None:
            peer = self.worker.rpc(address)
            await peer.ensemblekit_letter(fit=self.fit, to=address, label=label, content=content)

        self.on_the_way.append(asyncio.run_coroutine_threadsafe(deliver(), self.worker.loop.asyncio_loop))

    def receive(self, label: tuple[int, ...]) -> Any:
        while label not in self.arrived:
            self.check()
            with suppress(Empty):
                self.arrived.update([self.box.get(timeout=SPELL)])
        return pickle.loads(self.arrived.pop(label))

    def check(self) -> None:
        """Raise if the fit can't go on."""
        task = self.worker.state.tasks.get(self.task)
        if task is None or task.state == "cancelled" or self.worker.status.name in ("closing", "closed"):
            raise CancelledError
        for letter in [letter for letter in self.on_the_way if letter.done()]:
            self.on_the_way.remove(letter)
            if error := letter.exception():
                raise WorkerLost(f"one worker could not reach another ({error!r})") from error
