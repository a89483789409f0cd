"""The leaves that wait to be split, as a binary heap. numba's own heap allocates."""

from typing import Any

from ensemblekit.contracts.arrays import Ints
from ensemblekit.kernels import helper, inlined


@inlined
def _comes_before(info: Any, best_first: bool, a: int, b: int) -> bool:
    """By gain, or else the newest first, which is depth-first and keeps the rows in cache."""
    if best_first:
        return bool(info[a].gain > info[b].gain or (info[a].gain == info[b].gain and a < b))
    return a > b


@helper
def push(heap: Ints, size: int, node: int, info: Any, best_first: bool) -> int:
    """Add a node and return the new size."""
    at = size
    while at and _comes_before(info, best_first, node, heap[(at - 1) >> 1]):
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = node
    return size + 1


@helper
def pop(heap: Ints, size: int, info: Any, best_first: bool) -> tuple[int, int]:
    """Remove the first node, and return it with the new size."""
    first, size, at = int(heap[0]), size - 1, 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        child += child + 1 < size and _comes_before(info, best_first, heap[child + 1], heap[child])
        if not _comes_before(info, best_first, heap[child], heap[size]):
            break
        heap[at], at = heap[child], child
    heap[at] = heap[size]
    return first, size
