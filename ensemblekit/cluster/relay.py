"""Callbacks run on the client, where their effects are wanted, while the workers wait for the answer."""

from collections.abc import Sequence
from contextlib import suppress

from distributed import Queue

from ensemblekit.cluster.peers import Team
from ensemblekit.cluster.watching import SPELL
from ensemblekit.orchestration.run import Callback, Progress, Run


class Listener:
    """The client's end. A round that is fitted again, after a worker was lost, is not reported again."""

    def __init__(self, callbacks: Sequence[Callback]) -> None:
        self.run = Run(callbacks=callbacks)
        self.answers: dict[int, bool] = {}

    def answer(self, reports: Queue, replies: Queue) -> None:
        try:
            progress = Progress(*reports.get(timeout=SPELL))
        except TimeoutError:
            return
        if progress.n_members not in self.answers:
            self.answers[progress.n_members] = bool(self.run.report(progress))
        replies.put(self.answers[progress.n_members])


def ask_client(team: Team, reports: Queue, replies: Queue, progress: Progress) -> bool:
    """The workers' end: a callback. The first worker asks for all."""
    stops = None if team.seat.rank == 0 else False
    if stops is None:
        metrics = {name: float(value) for name, value in progress.metrics.items()}
        reports.put([progress.n_members, progress.n_estimators, metrics])
    while stops is None:
        team.post.check()
        with suppress(TimeoutError):
            stops = replies.get(timeout=SPELL)
    return bool(team.merge(stops, max))
