"""A worker's side of boosting: the whole stagewise loop on its own rows, in step with the others."""

from collections.abc import Mapping
from contextlib import closing
from functools import partial
from typing import Any, NamedTuple

from attrs import evolve, frozen
from distributed import Queue, secede

from ensemblekit.cluster.features import Shard
from ensemblekit.cluster.heap import reusing_memory
from ensemblekit.cluster.mail import Post
from ensemblekit.cluster.peers import Seat, Team
from ensemblekit.cluster.pieces import Layout, Piece
from ensemblekit.cluster.reductions import TeamReductions
from ensemblekit.cluster.relay import ask_client
from ensemblekit.contracts import Context, Features, Move, Round, Step, Workers
from ensemblekit.orchestration import Ensemble, Stagewise
from ensemblekit.orchestration.run import Run


class Orders(NamedTuple):
    """What every worker is told."""

    fit: str  # a name for this attempt
    recipe: Stagewise
    layout: Layout
    probe: Piece
    total_weight: float
    queues: tuple[Queue, Queue] | None  # to the client's callbacks, and back


def fit_shard(
    orders: Orders, seat: Seat, n_threads: int, training: Piece, validation: Piece | None = None
) -> tuple[Ensemble | None, set[str]]:
    """The ensemble, from the first worker only, and the names of the side data that was read."""
    secede()  # or two fits at once could each hold one worker's only thread, and wait for the other's
    with closing(Post(orders.fit)) as post, reusing_memory(), Workers(n_threads) as workers:
        team, layout = Team(post, seat), orders.layout
        shared: dict[str, Any] = {"workers": workers, "peers": team, "reductions": TeamReductions(team)}
        data = layout.rowset(training, partial(Shard, int(seat.sizes.sum()), orders.total_weight), **shared)
        step = _Vouched(orders.recipe.step, team, layout.rowset(orders.probe).sample.features)
        run = Run(
            validation=validation and layout.rowset(validation, **shared),
            callbacks=[partial(ask_client, team, *orders.queues)] if orders.queues else (),
            wants_training_loss=bool(orders.queues or validation),
        )
        ensemble = evolve(orders.recipe, step=step).run(data, run).ensemble
        team.merge(0, min)  # checks the last round
    traffic = {"workers": team.size, "rounds": ensemble.rounds, "merges": team.n_merges, "bytes": post.n_bytes}
    post.worker.log_event("ensemblekit", traffic)
    return None if seat.rank else ensemble, getattr(data.context.side, "read", set())


@frozen(repr=False, eq=False)
class _Vouched(Step):
    """A step whose every move is checked to be the same on all workers."""

    step: Step
    team: Team
    probe: Features

    def __repr__(self) -> str:
        return repr(self.step)

    @property
    def needs(self) -> Mapping[str, str]:
        return self.step.needs

    def take(self, round: Round, context: Context) -> Move:
        self.team.post.check()
        move = self.step.take(round, context)
        if isinstance(move, Move) and move.member:
            self.team.vouch((move.weight * move.member.outputs(self.probe, round.scores.shape[1])).tobytes())
        return move

    def advance(self, *arguments: Any) -> None:
        self.step.advance(*arguments)
