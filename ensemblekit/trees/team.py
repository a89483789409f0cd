"""Sharing one tree's work between threads, without going back to Python.

The leader posts a job of one task per thread on a board. Each thread claims its own task and then any that is still
free, so a helper that is late, or has no core, delays nobody. Sums are exact, so it doesn't matter who does what.
"""

from typing import NamedTuple

import numpy as np

from ensemblekit.contracts.arrays import Ints
from ensemblekit.kernels import helper, inlined
from ensemblekit.kernels.intrinsics import atomic_add, atomic_load, atomic_swap_if, call_address, yield_processor
from ensemblekit.trees.state import Growth, Scratch

LINE = 16  # counters that different threads write are a cache line or more apart
POSTED, JOB, FINISHED, CLAIMS = 0, 1, LINE, 2 * LINE
DISMISSED = -(1 << 62)
SPINS_BEFORE_YIELD = 4000


class Crew(NamedTuple):
    """One thread's view of the work."""

    growth: Growth
    scratch: Scratch
    board: Ints
    do_task: int  # an address; see `tasks`
    thread: int


def new_board(n_threads: int) -> Ints:
    return np.zeros(CLAIMS + n_threads * LINE, np.int64)


@helper
def run(crew: Crew, kind: int, first: int, second: int, n_tasks: int) -> None:
    """The leader's side: do a job alone; or post it, work on it, and wait until it is done."""
    if n_tasks == 1:
        call_address(crew.do_task, (crew.growth, crew.scratch, kind, first, second, 0, n_tasks))
        return
    board = crew.board
    board[JOB], board[JOB + 1], board[JOB + 2] = kind, first, second
    posting = atomic_add(board, POSTED, 1) + 1
    _claim_and_do(crew, posting)
    spins = 0
    while atomic_load(board, FINISHED) < posting * n_tasks:
        spins = _wait(spins)


@inlined
def assist(crew: Crew) -> None:
    """A helper's side: work on each job that is posted, until dismissed."""
    seen = spins = 0
    while seen >= 0:
        posting = atomic_load(crew.board, POSTED)
        if posting > seen:
            _claim_and_do(crew, posting)
            spins = 0
        seen, spins = posting, _wait(spins)


@inlined
def dismiss(board: Ints) -> None:
    atomic_add(board, POSTED, DISMISSED)


@inlined
def _claim_and_do(crew: Crew, posting: int) -> None:
    board, n_tasks = crew.board, len(crew.growth.rows)
    for turn in range(n_tasks):
        task = (crew.thread + turn) % n_tasks
        if atomic_swap_if(board, CLAIMS + task * LINE, posting - 1, posting):
            call_address(
                crew.do_task, (crew.growth, crew.scratch, board[JOB], board[JOB + 1], board[JOB + 2], task, n_tasks)
            )
            atomic_add(board, FINISHED, 1)


@inlined
def _wait(spins: int) -> int:
    if spins > SPINS_BEFORE_YIELD:
        yield_processor()
    return spins + 1
