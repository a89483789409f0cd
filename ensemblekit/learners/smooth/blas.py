"""Keeping linear algebra on the calling thread. On several, its last bits would follow their number."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from threading import Lock
from typing import Any

_TURN = Lock()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Threads take turns, since OpenBLAS has one limit for the process, which the first to finish would lift."""
    with _TURN, _libraries().limit(limits=1, user_api="blas"):
        yield


@cache
def _libraries() -> Any:
    import_module("scipy.linalg")  # it brings a library of its own
    return import_module("threadpoolctl").ThreadpoolController()
