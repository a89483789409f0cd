"""A fitted ensemble. It is a member itself, which is how recipes nest."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
from attrs import evolve, field, frozen

from ensemblekit.contracts import Array, Combiner, Features, Floats, Formula, Link, Member, PluginError, Term, Workers
from ensemblekit.contracts.workers import ALONE, blocks

ROWS_PER_BLOCK = 4160  # an odd number of cache lines: a power of two would put all its columns in the same cache sets
OUTPUTS_PER_BLOCK = 1 << 23  # for combiners that see all members at once


@frozen(eq=False, kw_only=True)
class Ensemble(Member):
    """Members, and how they make one prediction: `link(start + offset + combiner(outputs, weights))`.

    Attributes:
        start: (scores,).
        averages: Whether the combiner gets the weights scaled to sum to 1.
        history: Named numbers, one for each member.
        stop_reason: Why the fit ended early, if it did.
        failed: Whether it could not fit a single member that its step accepts.
        rounds: How many members were fitted, rejected ones included.
        restart: The first member that is in the working scores.
    """

    members: tuple[Member, ...]
    weights: Floats
    combiner: Combiner
    start: Floats
    link: Link
    averages: bool
    has_offset: bool = False
    history: dict[str, list[float]] = field(factory=dict)
    stop_reason: str | None = None
    failed: bool = False
    rounds: int = 0
    restart: int = 0
    seed: int = 0

    def predict(self, features: Features, workers: Workers = ALONE) -> Floats:
        return self.scores(features, workers, self.link)

    def scores(self, features: Features, workers: Workers = ALONE, link: Link | None = None) -> Floats:
        """(rows, scores), before the link unless one is given."""
        if features.n_rows > self._rows_per_block:
            return self._by_block(features, workers, link)
        summands = self._summands
        if summands is not None:
            total = np.zeros((features.n_rows, len(self.start)))
            for member, weight in summands:
                member.add_to(total, features, weight, workers)
            if self._divisor != 1 and summands:
                total /= self._divisor
        else:
            outputs = np.stack([member.outputs(features, len(self.start)) for member in self.members])
            total = self.from_outputs(outputs, self.weights)
        scores = self.with_start(total, features)
        return scores if link is None else link(scores)

    @cached_property
    def score_row(self) -> Callable[[Array], Floats] | None:
        """`scores` as a function of one row's values, if the members together have a `row_predictor`."""
        (member, weight), *others = self._summands or [(self, 0.0)]
        predict = member.row_predictor() if weight == 1 and not others and not self.has_offset else None
        if predict is None:
            return None
        divisor, start = self._divisor, self._start_row
        return (lambda row: predict(row) + start) if divisor == 1 else (lambda row: predict(row) / divisor + start)

    def staged_scores(self, features: Features) -> Iterator[Floats]:
        """The scores after each member."""
        tally = Tally(self, features)
        for member, weight in zip(self.members, self.weights, strict=True):
            yield tally.add(member, weight)

    def formula(self) -> Formula:
        n_scores, pairs = len(self.start), zip(self.members, self.weights, strict=True)
        if self.is_sum or not self.members:
            ballots = ((self.combiner.ballot(member, n_scores), weight / self._divisor) for member, weight in pairs)
            terms = tuple(Term(ballot.formula(), float(np.squeeze(weight))) for ballot, weight in ballots)
            combined = Formula(np.zeros(n_scores), terms)
        else:
            terms = tuple(Term(member.formula(), float(weight)) for member, weight in pairs)
            combined = self.combiner.formula(terms, n_scores)
        return evolve(combined, constant=combined.constant + self.start, has_offset=self.has_offset, link=self.link)

    @cached_property
    def is_sum(self) -> bool:
        return self.combiner.divisor(np.ones(1)) is not None

    def from_sum(self, total: Floats, total_weight: Any) -> Floats:
        """The combiner's result on its fast path."""
        combined: Floats = total / self._divisor_for(total_weight)
        return combined

    def _divisor_for(self, total_weight: Any) -> Any:
        if self.averages:
            return total_weight * self.combiner.divisor(np.ones(1))
        return self.combiner.divisor(total_weight)

    @cached_property
    def _divisor(self) -> Any:
        return self._divisor_for(self.weights.sum())

    def from_outputs(self, outputs: Floats, weights: Floats) -> Floats:
        """The combiner's result, checked."""
        combined = np.asarray(
            self.combiner.combine(outputs, weights / weights.sum() if self.averages else weights), float
        )
        if combined.shape != outputs.shape[1:] or not np.isfinite(combined).all():
            found = f"shape {combined.shape}" if combined.shape != outputs.shape[1:] else "NaN or infinity"
            raise PluginError(f"The combiner {self.combiner!r} returned {found}, not finite {outputs.shape[1:]}.")
        return combined

    def with_start(self, combined: Floats, features: Features) -> Floats:
        scores = combined + self._start_row
        return scores + features.offset[:, None] if self.has_offset and features.offset is not None else scores

    def _by_block(self, features: Features, workers: Workers, link: Link | None) -> Floats:
        """Equal blocks, which don't depend on the threads. If they are too few to go round, a bundle shares each."""
        n_blocks = 1 << ((len(features) - 1) // self._rows_per_block).bit_length()
        size = min(-(-len(features) // (64 * n_blocks)) * 64 | 64, self._rows_per_block)
        is_bundled = len(self._summands or ()) == 1  # also builds them once, before the threads would each do it
        outer, inner = (ALONE, workers) if is_bundled and n_blocks < workers.n_threads else (workers, ALONE)
        parts = outer.map(lambda rows: self.scores(features.take(rows), inner, link), blocks(len(features), size))
        return np.concatenate(parts)

    @cached_property
    def _rows_per_block(self) -> int:
        return ROWS_PER_BLOCK if self.is_sum else max(1, OUTPUTS_PER_BLOCK // (len(self.members) * len(self.start) + 1))

    @cached_property
    def _start_row(self) -> Floats:
        """NumPy adds arrays of one shape in half the time, which counts for a single row."""
        return self.start[None]

    @cached_property
    def _summands(self) -> list[tuple[Member, float]] | None:
        """None if the combiner has to see each member's outputs."""
        if self.members and not self.is_sum:
            return None
        return bundled([self.combiner.ballot(member, len(self.start)) for member in self.members], self.weights)


def bundled(members: Sequence[Member], weights: Floats) -> list[tuple[Member, float]]:
    """The same weighted sum, with each run of like members as one where they can be."""
    summands: list[tuple[Member, float]] = []
    for kind, pairs in groupby(zip(members, weights, strict=True), lambda pair: type(pair[0])):
        run = list(pairs)
        bundle = kind.bundle([member for member, _ in run], np.array([weight for _, weight in run]))
        summands += run if bundle is None else [(bundle, 1.0)]
    return summands


class Tally:
    """An ensemble's scores for some rows, as members are added one by one."""

    def __init__(self, ensemble: Ensemble, features: Features) -> None:
        self.ensemble, self.features = ensemble, features
        self.total = np.zeros((len(features), len(ensemble.start)))
        self.outputs: list[Floats] = []
        self.weights: list[float] = []

    def add(self, member: Member, weight: float) -> Floats:
        ensemble, n_scores = self.ensemble, self.total.shape[1]
        self.weights.append(weight)
        if ensemble.is_sum:
            ensemble.combiner.ballot(member, n_scores).add_to(self.total, self.features, weight, ALONE)
            combined = ensemble.from_sum(self.total, np.sum(self.weights) or 1.0)
        else:
            self.outputs.append(member.outputs(self.features, n_scores))
            combined = ensemble.from_outputs(np.stack(self.outputs), np.array(self.weights))
        return ensemble.with_start(combined, self.features)
