"""What a fit on a cluster starts from."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from ensemblekit.cluster.features import Probe, Shard, SpreadFeatures
from ensemblekit.cluster.pieces import Layout, Piece
from ensemblekit.cluster.spread import Place, Spread
from ensemblekit.contracts import Context, Workers
from ensemblekit.data.thinning import Thinning
from ensemblekit.orchestration import Ensemble, Recipe
from ensemblekit.orchestration.run import Callback, Outcome, Rowset

PROBE_ROWS = 256
#: Makes the fitted attributes from the outcome, the training rows if they are at hand, and some validation rows.
Judge = Callable[[Outcome, Rowset | None, Rowset | None], dict[str, Any]]


class Job(NamedTuple):
    """The rows, and what is wanted of the fit.

    Attributes:
        probe: A few training rows with their values, for trying parts on.
        n_threads: On each worker. None is as many as Dask gave it.
    """

    training: Spread
    validation: Spread | None
    layout: Layout
    probe: Piece
    callbacks: Sequence[Callback]
    n_threads: int | None
    judge: Judge

    def check(self, recipe: Recipe, n_rows: int) -> None:
        """Let the recipe refuse a fit to this many rows like ours, before they are read again."""
        probe = self.layout.rowset(self.probe, partial(Shard, n_rows, 0.0))
        recipe.prepare(probe.sample.features, probe.context)

    def binned(self, recipe: Recipe, n_threads: int) -> Job:
        """The job with the bins of all the training rows, as the recipe's learners ask for them."""
        like = self.layout.rowset(self.probe).sample
        whole = SpreadFeatures(self.training, like.features, like.n_classes)
        with Workers(n_threads) as workers:
            probe = self.layout.rowset(self.probe, partial(Probe, whole), workers=workers)
            recipe.prepare(probe.sample.features, probe.context)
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

    def judged(self, ensemble: Ensemble) -> dict[str, Any]:
        """The fitted attributes, made on the client without the training rows."""
        some = self.calibration_rows()
        return self.judge(Outcome(ensemble), None, some and self.layout.rowset(some))

    def threads_of(self, worker: dict[str, Any]) -> int:
        return self.n_threads or int(worker["nthreads"])


def look_at(rows: Spread) -> tuple[Layout, Piece]:
    """The layout and a probe, from the first partition."""
    return next(rows.map(_look_at, only_first=True))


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
