"""The rows for a bagged member: all of them if they fit on a worker, and otherwise a sample of all partitions."""

from functools import partial
from typing import Any

import numpy as np

from ensemblekit.cluster.job import Job
from ensemblekit.cluster.pieces import Piece
from ensemblekit.cluster.watching import finish, worker_facts

MEMORY_SHARE = 0.4  # of a worker's limit; Dask spills at 0.6, and the libraries take some
COPIES = 3  # of a row: in its piece, in the joined table, and laid out for the learner
GROWING_BYTES = 300  # for each row and thread, while an unpruned tree grows


class Supply:
    """Futures of a `share` of the training rows, in one piece."""

    def __init__(self, job: Job, share: float) -> None:
        self.job, self.share, self.client = job, share, job.training.client
        self.pieces = job.pieces(job.training)
        finish(self.client, self.pieces)
        if share >= 1:  # the parts are then let go
            self.pieces = [self.client.submit(Piece.joined, *self.pieces, pure=False)]

    def rows_for(self, member: int, **where: Any) -> Any:
        if self.share >= 1:
            return self.pieces[0]
        draw = partial(_drawn, (self.job.layout.context.seed, member), self.share)
        firsts = [place.first for place in self.job.training.places.values()]
        samples = self.client.map(draw, self.pieces, firsts, key="ensemblekit-draw", pure=False)
        return self.client.submit(Piece.joined, *samples, pure=False, **where)


def share_that_fits(job: Job) -> float:
    """Of the rows, on the worker with the least room."""
    kept = job.probe.row_bytes()
    if job.layout.binnings:
        n_bytes = sum(1 if binning.n_bins.max() <= 256 else 4 for binning in job.layout.binnings.values())
        kept = job.probe._replace(values=None, frame=None).row_bytes() + n_bytes * len(job.layout.n_levels)
    capacities = [
        MEMORY_SHARE * (worker["memory_limit"] or np.inf) / (COPIES * kept + GROWING_BYTES * job.threads_of(worker))
        for worker in worker_facts(job.training.client).values()
    ]
    return float(min(capacities, default=np.inf) / job.training.n_rows)


def _drawn(seed: tuple[int, int], share: float, piece: Piece, first: int) -> Piece:
    rng = np.random.Generator(np.random.PCG64(seed).advance(first))
    return piece.take(np.flatnonzero(rng.random(len(piece.target)) < share))
