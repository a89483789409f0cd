"""Letting a worker reuse the memory that a fit has just freed.

Dask starts its workers with glibc set to return freed memory at once. Every temporary array of every round then
comes as fresh pages from the system, which takes longer than computing the gradients.
"""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
USUAL_MMAP_THRESHOLD = 1 << 17
KEPT_BYTES = 1 << 24  # for each thread; a stripe of rows takes under a megabyte


@contextmanager
def reusing_memory() -> Iterator[None]:
    dasks_threshold = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not dasks_threshold.isdigit() or platform.libc_ver()[0] != "glibc":
        yield
        return
    _set_thresholds(KEPT_BYTES, KEPT_BYTES // 4)
    try:
        yield
    finally:
        _set_thresholds(int(dasks_threshold), USUAL_MMAP_THRESHOLD)


def _set_thresholds(trim: int, mmap: int) -> None:
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_TRIM_THRESHOLD, trim)
    mallopt(M_MMAP_THRESHOLD, mmap)
