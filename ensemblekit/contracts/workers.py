"""The threads of one fit or prediction."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice
from time import perf_counter
from typing import Any, Self

import numpy as np

STRIPE_VALUES = 100_000
TINY_JOB, SHORT_JOB, SHORT_JOBS_AT_ONCE = 0.0003, 0.002, 48  # in seconds


def blocks(n_rows: int, size: int) -> list[slice]:
    """Consecutive slices of rows. Keep `size` independent of the thread count, and results will be too."""
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def stripes(n_rows: int, width: int = 1) -> list[slice]:
    """Equal slices of rows that fit in cache. Passes that all use these find each row on the core that had it last."""
    if n_rows * width < 2 * STRIPE_VALUES:  # two are not worth waking a thread for
        return [slice(0, n_rows)]
    halvings = (n_rows * width // STRIPE_VALUES).bit_length()
    count = min(n_rows, 1 << halvings)
    return [slice(n_rows * index // count, n_rows * (index + 1) // count) for index in range(count)]


def shares(n_rows: int, n_threads: int) -> list[slice]:
    """A slice of rows for each thread, for a pass so quick that it pays to wake one only for very many."""
    return blocks(n_rows, max(-(-n_rows // n_threads), 2 * STRIPE_VALUES))


def _awaited[Result](job: Future[Result]) -> Result:
    """Wait in short spells: a signal that another thread receives doesn't end an open-ended wait."""
    while not job.done():
        with suppress(TimeoutError):
            job.exception(timeout=0.1)
    return job.result()


class Workers:
    """A pool that lives for one `with` block, so that no thread outlasts a fit or meets a fork.

    Attributes:
        n_threads: How many threads may work at once, the caller's included.
        cancelled: One flag, as an array that kernels can read. It is set when the fit fails or is interrupted.

    >>> with Workers(2) as workers:
    ...     workers.map(abs, [-1, -2, 3])
    [1, 2, 3]
    """

    def __init__(self, n_threads: int = 1) -> None:
        self.n_threads = n_threads
        self.cancelled = np.zeros(1, np.int64)
        self._pool: ThreadPoolExecutor | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if error:
            self.cancelled[0] = 1
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    def alone(self) -> Workers:
        """Workers for a job that already has a thread to itself."""
        single = Workers()
        single.cancelled = self.cancelled
        return single

    def check(self) -> None:
        """Raise if the fit has been cancelled. Long loops call this."""
        if self.cancelled[0]:
            raise CancelledError

    def start[Result](self, work: Callable[..., Result], *arguments: Any) -> Future[Result]:
        """Run `work` on another thread."""
        self._pool = self._pool or ThreadPoolExecutor(self.n_threads, "ensemblekit")
        return self._pool.submit(work, *arguments)

    def interruptibly[Result](self, work: Callable[..., Result], *arguments: Any) -> Result:
        """Run a long kernel that watches `cancelled`. Ctrl-C can't reach a thread that is inside one."""
        with self.alone() as aside:
            return _awaited(aside.start(work, *arguments))

    def map[Item, Result](self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Do short jobs. The caller takes part, so nothing waits for a thread to wake."""
        if self.n_threads == 1 or len(items) <= 1:
            return [work(item) for item in items]
        results: list[Any] = [None] * len(items)
        claims: dict[int, int] = {}

        def drain(thread: int) -> None:
            """Every n-th item, then whatever the others have not reached."""
            for index in chain(range(thread, len(items), self.n_threads), reversed(range(len(items)))):
                if index not in claims and claims.setdefault(index, thread) == thread:
                    self.check()
                    results[index] = work(items[index])

        helpers = [self.start(drain, thread) for thread in range(1, min(self.n_threads, len(items)))]
        drain(0)
        for helper in helpers:
            if not helper.cancel():
                helper.result()
        return results

    def stream[Item, Result](self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Do long jobs and yield their results in order. The caller only waits, so Ctrl-C reaches it at once.

        Jobs that turn out short are not worth handing over one by one, so the caller takes part in batches of them.
        Tiny ones are mostly Python, for which threads only queue, and it does those alone.
        """
        remaining, seconds = iter(items), [math.inf]

        def timed(item: Item) -> Result:
            start = perf_counter()
            result = work(item)
            seconds[0] = perf_counter() - start
            return result

        if self.n_threads > 1:
            yield from self._spread(timed, remaining, lambda: seconds[0] < SHORT_JOB)
        n_larger = 0
        for item in remaining:
            yield timed(item)
            n_larger = n_larger + 1 if seconds[0] > TINY_JOB else 0
            if n_larger > 2 and self.n_threads > 1:
                break
        while seconds[0] < SHORT_JOB and (batch := list(islice(remaining, SHORT_JOBS_AT_ONCE))):
            yield from self.map(timed, batch)
        yield from self._spread(work, remaining, lambda: False)

    def _spread[Item, Result](
        self, work: Callable[[Item], Result], items: Iterator[Item], is_done: Callable[[], bool]
    ) -> Iterator[Result]:
        pending: deque[Future[Result]] = deque()
        try:
            for number, item in enumerate(items):
                pending.append(self.start(work, item))
                if len(pending) > min(2 * self.n_threads + number // 2, 8 * self.n_threads):
                    yield _awaited(pending.popleft())
                if is_done():
                    break
            while pending:
                yield _awaited(pending.popleft())
        finally:
            for job in pending:
                job.cancel()


ALONE = Workers()  # one thread, which nothing cancels
