"""What a fit on a cluster starts from."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from ensemblekit.cluster.pieces import Layout, Piece
from ensemblekit.cluster.spread import Place, Spread, SpreadFeatures
from ensemblekit.contracts import Context, Features, Workers
from ensemblekit.data.thinning import Thinning
from ensemblekit.orchestration import Recipe
from ensemblekit.orchestration.run import Callback, Outcome, Rowset

PROBE_ROWS = 256
#: Makes the fitted attributes from the outcome, the training rows if they are at hand, and some validation rows.
Judge = Callable[[Outcome, Rowset | None, Rowset | None], dict[str, Any]]


class Job(NamedTuple):
    """The rows, and what is wanted of the fit.

    Attributes:
        probe: A few training rows with their values, for trying parts on.
    """

    training: Spread
    validation: Spread | None
    layout: Layout
    probe: Piece
    callbacks: Sequence[Callback]
    n_threads: int | None
    judge: Judge

    @classmethod
    def of(cls, training: Spread, validation: Spread | None, *others: Any) -> "Job":
        return cls(training, validation, *training.map(_look_at, only_first=True)[0], *others)

    def binned(self, recipe: Recipe, n_threads: int) -> "Job":
        """The job with the bins of all the training rows, as the recipe's learners ask for them."""
        probe = self.layout.rowset(self.probe, _Probe)
        whole = SpreadFeatures(self.training, probe.sample.features, probe.sample.n_classes)
        vars(probe.sample.features)["origin"] = whole
        with Workers(n_threads) as workers:
            recipe.prepare(probe.sample.features, evolve(probe.context, workers=workers))
        return self._replace(layout=evolve(self.layout, binnings=whole.kept()))

    def pieces(self, rows: Spread) -> list[Any]:
        """Futures of each partition's piece."""
        return rows.submit(partial(Piece.of, list(self.layout.binnings.values())))

    def calibration_rows(self) -> Piece | None:
        """For a regressor's intervals, the validation rows, or of very many a sample."""
        if not self.validation or self.layout.context.task.n_classes:
            return None
        thinning = Thinning.of(self.validation.n_rows, len(self.layout.n_levels), 255)
        return Piece.joined(*self.validation.map(partial(_sampled, thinning)))

    def threads_of(self, worker: dict[str, Any]) -> int:
        return self.n_threads or int(worker["nthreads"])


class _Probe(Features):
    """A few rows, whose bins are those of another table."""

    origin: Any = None


def _look_at(rows: Rowset, place: Place) -> tuple[Layout, Piece]:
    features, own = rows.sample.features, rows.context
    context = Context(
        task=own.task, weight=np.empty(0), reductions=own.reductions, seed=own.seed, classes=own.classes, cv=own.cv
    )
    layout = Layout(context, features.n_levels, features.names, features.is_time, rows.sample.allowed_columns, {})
    some = np.linspace(0, place.n_rows - 1, min(place.n_rows, PROBE_ROWS), dtype=int)
    return layout, Piece.of(None, rows.take(some), place)


def _sampled(thinning: Thinning, rows: Rowset, place: Place) -> Piece:
    return Piece.of(None, rows.take(thinning.sampled_rows(place.first, place.n_rows)), place)
