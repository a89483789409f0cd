"""Predicting each training row from the members that did not see it."""

import numpy as np

from ensemblekit.contracts import Floats, Ints, Member, RecipeError, Sample
from ensemblekit.orchestration.ensemble import Ensemble


class HeldOutTally:
    """Collects members' outputs for their held-out rows."""

    def __init__(self, ensemble: Ensemble, sample: Sample) -> None:
        self.ensemble, self.features = ensemble, sample.features
        self.total = np.zeros((len(self.features), len(ensemble.start)))
        self.seen_weight = np.zeros(len(self.features))
        self.kept: list[tuple[Ints, Floats]] = []
        if not ensemble.is_sum and ("fitted" in ensemble.combiner.gives or np.ptp(ensemble.weights)):
            raise RecipeError(f"There is no out-of-bag score under {ensemble.combiner!r}, which needs every member.")

    def outputs_of(self, member: Member, rows: Ints) -> Floats:
        n_outputs = self.total.shape[1]
        ballot = self.ensemble.combiner.ballot(member, n_outputs) if self.ensemble.is_sum else member
        return ballot.outputs(self.features.take(rows), n_outputs) if len(rows) else np.empty((0, n_outputs))

    def add(self, rows: Ints, outputs: Floats, weight: float) -> None:
        if self.ensemble.is_sum:
            self.total[rows] += weight * outputs
            self.seen_weight[rows] += weight
        else:
            self.kept.append((rows, outputs))

    def predictions(self) -> Floats:
        """NaN for rows that no member held out."""
        if self.ensemble.is_sum:
            is_seen: Ints = np.flatnonzero(self.seen_weight)
            combined = self.ensemble.from_sum(self.total[is_seen], self.seen_weight[is_seen, None])
        else:
            is_seen, combined = self._combine_by_count()
        predictions = np.full_like(self.total, np.nan)
        predictions[is_seen] = self.ensemble.link(combined)
        return predictions

    def _combine_by_count(self) -> tuple[Ints, Floats]:
        """Rows with equally many outputs make one block for the combiner."""
        rows, outputs = (np.concatenate(parts) for parts in zip(*self.kept, strict=True))
        outputs, counts = outputs[np.argsort(rows, kind="stable")], np.bincount(rows, minlength=len(self.total))
        firsts, combined = np.cumsum(counts) - counts, np.empty_like(self.total)
        for count in np.unique(counts[counts > 0]):
            block = np.flatnonzero(counts == count)
            combined[block] = self.ensemble.from_outputs(
                outputs[firsts[block] + np.arange(count)[:, None]], np.ones(count)
            )
        return np.flatnonzero(counts), combined[counts > 0]
