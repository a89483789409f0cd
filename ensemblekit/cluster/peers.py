"""The workers of one fit, as its parts see them."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ensemblekit.cluster.mail import Post
from ensemblekit.contracts import Floats, Ints, PluginError
from ensemblekit.contracts.peers import Peers
from ensemblekit.contracts.workers import blocks

DRAWS_AT_ONCE = 1 << 20


class Seat(NamedTuple):
    """One worker's place in a fit."""

    addresses: Sequence[str]
    rank: int
    sizes: Ints  # the rows of every partition, in order
    own: Ints  # which partitions it holds, in order


class Team(Peers):
    """Merges by recursive doubling: in log₂(size) steps, each worker swaps what it has so far with one other.

    Attributes:
        n_merges: How often the workers have met.
    """

    def __init__(self, post: Post, seat: Seat) -> None:
        self.post, self.seat, self.size = post, seat, len(seat.addresses)
        self.n_merges = self.checksum = 0

    def merge[Value](self, value: Value, combine: Callable[[Value, Value], Value]) -> Value:
        self.n_merges += 1
        self.vouch(combine.__name__.encode())
        rank, n_paired = self.seat.rank, 1 << self.size.bit_length() - 1
        if rank >= n_paired:  # those beyond a power of two have a partner take part for them
            self._send(rank - n_paired, value)
            value = self._receive(rank - n_paired)
            return value
        if has_guest := rank + n_paired < self.size:
            value = combine(value, self._receive(rank + n_paired))
        for other in (rank ^ 1 << step for step in range(n_paired.bit_length() - 1)):
            self._send(other, value)
            theirs = self._receive(other)
            value = combine(value, theirs) if rank < other else combine(theirs, value)
        if has_guest:
            self._send(rank + n_paired, value)
        return value

    def vouch(self, facts: bytes) -> None:
        """Note something that must be the same on every worker. The next merge checks that."""
        self.checksum = zlib.crc32(facts, self.checksum)

    def random(self, rng: np.random.Generator, n_rows: int, counts: Ints | None = None) -> Floats:
        starts, stops, total = self._spans(counts)
        stream: Any = rng.bit_generator
        before, parts = stream.state, []
        for skipped, size in zip((starts - np.r_[0, stops[:-1]]).tolist(), stops - starts, strict=True):
            stream.advance(skipped)
            parts.append(rng.random(size))
        stream.advance(total - int(stops[-1]))
        stream.state = before | {"state": stream.state["state"]}  # advancing drops half a word that is kept for later
        return np.concatenate(parts)

    def integers(self, rng: np.random.Generator, n_draws: int, n_rows: int, counts: Ints | None = None) -> Ints:
        starts, stops, total = self._spans(counts)
        shifts, parts = stops - np.cumsum(stops - starts), []
        for some in blocks(n_draws, DRAWS_AT_ONCE):
            picks = rng.integers(total, size=some.stop - some.start)
            runs = np.searchsorted(stops[:-1], picks, "right")
            parts.append((picks - shifts[runs])[(starts[runs] <= picks) & (picks < stops[runs])])
        return np.concatenate(parts)

    def _spans(self, counts: Ints | None) -> tuple[Ints, Ints, int]:
        """Where our partitions start and stop among all the rows, or their copies; and how many there are."""
        sizes, own = self.seat.sizes, self.seat.own
        if counts is not None:
            ours = np.zeros_like(sizes)
            ours[own] = np.add.reduceat(counts, np.cumsum(sizes[own]) - sizes[own])
            sizes = self.merge(ours, np.add)
        stops = np.cumsum(sizes)
        return (stops - sizes)[own], stops[own], int(stops[-1])

    def _send(self, rank: int, value: Any) -> None:
        self.post.send(self.seat.addresses[rank], (self.n_merges, self.seat.rank), (self.checksum, value))

    def _receive(self, rank: int) -> Any:
        checksum, value = self.post.receive((self.n_merges, rank))
        if checksum != self.checksum:
            raise PluginError(
                "The workers have come to different results, so a part of the recipe takes its own worker's rows for "
                "all of them. What spans rows must go through the context's sum, mean, max and quantile."
            )
        return value
