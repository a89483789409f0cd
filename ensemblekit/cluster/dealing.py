"""Giving each worker of a team its share of the partitions."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ensemblekit.cluster.job import Job
from ensemblekit.cluster.pieces import Piece
from ensemblekit.cluster.watching import WorkerLost, finish, worker_facts
from ensemblekit.contracts import Ints


def deal_shards(job: Job) -> tuple[dict[str, Ints], dict[str, list[Any]]]:
    """Which partitions each worker holds, and futures of its training and validation rows, each joined in one piece."""
    client = job.training.client
    training, validation = job.pieces(job.training), job.pieces(job.validation) if job.validation else []
    finish(client, [*training, *validation])
    holders = client.who_has([*training, *validation])
    shares = _dealt(job.training.sizes, [holders[piece.key] for piece in training], list(worker_facts(client)))
    join = partial(client.submit, Piece.joined, pure=False)
    shards = {address: [join(*(training[i] for i in own), workers=[address])] for address, own in shares.items()}
    if job.validation:
        held = _dealt(job.validation.sizes, [holders[piece.key] for piece in validation], list(shares))
        for address, own in shards.items():
            own.append(
                join(*(validation[index] for index in held[address]), workers=[address])
                if address in held
                else client.submit(_weightless_row, validation[0], workers=[address], pure=False)
            )
    return shares, shards


def _dealt(sizes: Ints, holders: Sequence[Sequence[str]], addresses: list[str]) -> dict[str, Ints]:
    """A partition stays where it is, unless that worker has its share already: the slowest sets the pace."""
    if not addresses:
        raise WorkerLost("the cluster had no worker")
    loads, owners, share = dict.fromkeys(addresses, 0), np.empty(len(sizes), object), sizes.sum() / len(addresses)
    for may_move in (False, True):
        for index in np.argsort(-sizes, kind="stable"):
            near = [own for own in holders[index] if own in loads and loads[own] + sizes[index] / 2 <= share]
            if owners[index] is None and (near or may_move):
                owners[index] = min(near or addresses, key=loads.__getitem__)
                loads[owners[index]] += sizes[index]
    return {address: np.flatnonzero(owners == address) for address in addresses if loads[address]}


def _weightless_row(piece: Piece) -> Piece:
    """A worker without validation rows must still take part in their reductions."""
    return piece.take(np.zeros(1, int))._replace(weight=np.zeros(1))
