"""Codes by row, for filling histograms.

Columns with few bins share a byte, as the digits of one number, so that one addition serves them all. Where a byte
has room, one more digit cycles with the row: additions to one cell wait for each other, and this spreads them out.
"""

from typing import NamedTuple

import numpy as np

from ensemblekit.contracts import Workers
from ensemblekit.contracts.arrays import Array, Ints
from ensemblekit.contracts.workers import blocks
from ensemblekit.kernels import kernel, u
from ensemblekit.trees.state import BYTE_CELLS, TILE_WORDS, WORD

ROWS_PER_CELL = 100  # with fewer, taking a byte's cells apart again costs more than sharing it saves
MAX_SPREAD = 8


class Packing(NamedTuple):
    """A column's digit is `code - lowest`, and it adds `digit * stride` to its byte."""

    words: Array  # flat: each row's bytes, four to a word; empty if no histogram is stored
    n_words: int  # per row
    byte: Ints  # (columns,)
    lowest: Ints  # (columns,)
    stride: Ints  # (columns,)
    sizes: Ints  # (bytes,): how many cells each uses


def no_packing() -> Packing:
    return Packing(np.empty(0, np.uint32), 0, *np.empty((4, 0), np.int64))


def pack(by_column: Array, n_bins: Ints, workers: Workers) -> Packing:
    n_columns, n_rows = by_column.shape
    lowest, room = by_column.min(axis=1).astype(np.int64), min(BYTE_CELLS, n_rows // ROWS_PER_CELL)
    byte, stride, used = _share_bytes(n_bins - lowest, room)
    spread = 2 ** np.log2(np.clip(room // used, 1, MAX_SPREAD)).astype(np.int64)
    spread[used == 1] = MAX_SPREAD
    n_words = len(used) // WORD
    words = np.empty(n_rows * n_words + TILE_WORDS, np.uint32)
    packing, as_bytes = Packing(words, n_words, byte, lowest, stride, used * spread), words.view(np.uint8)

    def pack_some(rows: slice) -> None:
        _pack_rows(by_column, packing, used, rows.start, rows.stop, np.empty((len(used), 192), np.uint8), as_bytes)

    workers.map(pack_some, blocks(n_rows, max(1024, (1 << 20) // n_columns)))
    return packing


def _share_bytes(radices: Ints, room: int) -> tuple[Ints, Ints, Ints]:
    """Each byte takes the widest column that is left, then the narrowest ones while they fit."""
    order, byte, stride = np.argsort(radices, kind="stable").tolist(), np.empty_like(radices), np.ones_like(radices)
    sizes: list[int] = []
    narrowest = 0
    while len(order) > narrowest:
        widest = order.pop()
        byte[widest], size = len(sizes), int(radices[widest])
        while narrowest < len(order) and size * radices[order[narrowest]] <= room:
            byte[order[narrowest]], stride[order[narrowest]] = len(sizes), size
            size *= int(radices[order[narrowest]])
            narrowest += 1
        sizes.append(size)
    return byte, stride, np.array(sizes + [1] * (-len(sizes) % WORD))


@kernel
def _pack_rows(by_column: Array, packing: Packing, used: Ints, first: int, stop: int, tile: Array, out: Array) -> None:
    for start in range(first, stop, tile.shape[1]):
        size = min(tile.shape[1], stop - start)
        for byte in range(len(tile)):
            last_copy, step = packing.sizes[byte] // used[byte] - 1, used[byte]
            for i in range(size):
                tile[byte, i] = (i & last_copy) * step
        for column in range(len(by_column)):
            codes, own = by_column[column][start:], tile[packing.byte[column]]
            lowest, stride = packing.lowest[column], packing.stride[column]
            for i in range(size):
                own[i] += (codes[i] - lowest) * stride
        for i in range(size):
            for byte in range(len(tile)):
                out[u((start + i) * len(tile) + byte)] = tile[byte, i]
