"""Arrays as bytes. Like arrays of all members are joined in one block, which is stored byte plane by byte plane."""

import math
import re
import sys
from typing import Any

import numpy as np

from ensemblekit.contracts import Array
from ensemblekit.storage.errors import require

DTYPES = re.compile(r"\|b1|\|[iu]1|<[iu][248]|<f[248]|(<U|\|S)[1-9]\d{0,6}|<[Mm]8\[\w+\]")


class BlockWriter:
    """Collects arrays. Those with one purpose, type and row shape share a block, where they compress best."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[str, np.dtype[Any], tuple[int, ...]], int] = {}
        self._arrays: list[list[Array]] = []
        self._sizes: list[int] = []

    def add(self, array: Array, purpose: str) -> list[int]:
        """The array's block, and its first row and end there."""
        number = self._numbers.setdefault((purpose, array.dtype, array.shape[1:]), len(self._numbers))
        if number == len(self._arrays):
            require(DTYPES.fullmatch(_stored_type(array).str), f"Arrays of {array.dtype} can't be stored. Use pickle.")
            self._arrays.append([])
            self._sizes.append(0)
        self._arrays[number].append(array)
        self._sizes[number] += len(array)
        return [number, self._sizes[number] - len(array), self._sizes[number]]

    def blocks(self) -> list[Array]:
        return [np.ascontiguousarray(np.concatenate(arrays, dtype=_stored_type(arrays[0]))) for arrays in self._arrays]


def describe_block(block: Array) -> dict[str, Any]:
    return {"dtype": block.dtype.str, "shape": list(block.shape)}


def to_planes(block: Array) -> bytes:
    """The first byte of every row, then the second, and so on. High bytes are mostly alike, so they deflate well."""
    return block.reshape(-1).view(np.uint8).reshape(len(block), _row_bytes(block.dtype, block.shape)).T.tobytes()


def from_planes(planes: bytes, dtype: str, shape: list[int]) -> Array:
    require(DTYPES.fullmatch(dtype), f"An array has the type {dtype[:20]!r}, which the format doesn't have.")
    require(shape and all(type(size) is int and 0 <= size < 2**31 for size in shape), "An array's shape is invalid.")
    row_bytes = _row_bytes(np.dtype(dtype), tuple(shape))
    require(len(planes) == shape[0] * row_bytes, "An array's size doesn't match its shape.")
    raw = np.frombuffer(planes, np.uint8).reshape(row_bytes, shape[0]).T.copy().reshape(-1)
    if dtype == "|b1":
        require(raw.max(initial=0) <= 1, "A boolean is neither 0 nor 1.")
    elif dtype.startswith("<U"):
        require(raw.view("<u4").max(initial=0) <= sys.maxunicode, "A text array holds an invalid character.")
    return raw.view(dtype).astype(np.dtype(dtype).newbyteorder("="), copy=False).reshape(shape)


def _stored_type(array: Array) -> np.dtype[Any]:
    return array.dtype.newbyteorder("<")


def _row_bytes(dtype: np.dtype[Any], shape: tuple[int, ...]) -> int:
    return dtype.itemsize * math.prod(shape[1:])
