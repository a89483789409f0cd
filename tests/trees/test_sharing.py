"""Trees on rows that several peers share, here threads, against the same tree on all the rows."""

import gc
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from threading import Barrier

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ensemblekit.contracts import Context, Features, Sample, Task, Workers
from ensemblekit.contracts.peers import NO_PEERS, Peers
from ensemblekit.learners import Cart
from ensemblekit.orchestration.reductions import LocalReductions
from ensemblekit.trees.sharing import Sharing
from tests.helpers import messy_columns

N_ROWS = 6000
SHARES = [slice(0, 1), slice(1, 4500), slice(4500, N_ROWS)]


class ThreadPeers(Peers):
    def __init__(self, rank, board, barrier):
        self.rank, self.board, self.barrier, self.size, self.n_meetings = rank, board, barrier, len(board), 0

    def merge(self, value, combine):
        self.board[self.rank] = value
        self.n_meetings += 1
        self.barrier.wait()
        merged = reduce(combine, self.board)
        self.barrier.wait()
        return merged


class Share(Features):
    total_rows = total_weight = N_ROWS


def fit(learner, whole, target, n_classes, columns, rows=slice(None), peers=NO_PEERS):
    features = whole.take(rows)
    features.__class__ = Share
    weight = np.linspace(1, 2, N_ROWS)[rows, None]
    descent = None if n_classes else target[rows] * weight
    sample = Sample(
        features=features,
        target=target[rows],
        n_classes=n_classes,
        weight=weight,
        descent=descent,
        allowed_columns=columns,
    )
    with Workers(2) as workers:
        context = Context(task=Task(), weight=weight[:, 0], reductions=LocalReductions(), workers=workers, peers=peers)
        return learner.fit(sample, context)


def fit_shared(*arguments, kind=ThreadPeers):
    board, barrier = [None] * len(SHARES), Barrier(len(SHARES))
    peers = [kind(rank, board, barrier) for rank in range(len(SHARES))]
    with ThreadPoolExecutor(len(SHARES)) as pool:
        return list(pool.map(lambda rows, own: fit(*arguments, rows, own), SHARES, peers)), peers[0].n_meetings


def problem(rng, kind):
    X, signal, _ = messy_columns(rng, N_ROWS)
    whole = Features(X, np.array([0, 0, 0, 0, 5, 3]))
    if isinstance(kind, int):
        return whole, np.digitize(signal, np.quantile(signal, np.arange(1, kind) / kind)), kind
    outputs = {"one": [signal], "steps": [signal > 1], "two": [signal, X[:, 2]], "three": [signal, X[:, 2], -signal]}
    return whole, np.column_stack(outputs[kind]).astype(float), 0


@pytest.mark.parametrize("kind", ["one", "steps", "two", "three", 2, 7])
@pytest.mark.parametrize(
    ("learner", "columns"),
    [
        (Cart(max_leaf_nodes=31), None),
        (Cart(max_leaf_nodes=2), None),
        (Cart(max_depth=6, min_samples_leaf=0.002), np.array([0, 3, 4])),
        (Cart(max_leaf_nodes=40, max_depth=7, max_features=1, splitter="random"), None),
        (Cart(max_leaf_nodes=200, leaf_penalty=0.5, interaction_cst=[[0, 1, 4], [2, 3]]), None),
    ],
    ids=repr,
)
def test_every_peer_grows_the_tree_of_all_the_rows(rng, learner, columns, kind):
    arguments = learner, *problem(rng, kind), columns
    expected = fit(*arguments)
    for tree, rows in zip(fit_shared(*arguments)[0], SHARES, strict=True):
        assert_array_equal(tree.shape.splits, expected.shape.splits)
        assert_array_equal(tree.shape.level_sets, expected.shape.level_sets)
        assert_array_equal(tree.values, expected.values)
        assert_array_equal(tree.training.leaves, expected.training.leaves[rows])


def test_many_leaves_are_split_for_each_meeting(rng):
    trees, n_meetings = fit_shared(Cart(max_leaf_nodes=255), *problem(rng, "one"), None)
    assert len(trees[0].values) == 255
    assert n_meetings < 255 / 3


@pytest.mark.parametrize("n_meetings", [0, 2, 5])
def test_a_failed_meeting_ends_the_tree_with_its_error(rng, n_meetings):
    class Failing(ThreadPeers):
        def merge(self, value, combine):
            if self.n_meetings == n_meetings:
                raise ConnectionError("lost")
            return super().merge(value, combine)

    with pytest.raises(ConnectionError, match="lost"):
        fit_shared(Cart(max_leaf_nodes=31), *problem(rng, "one"), None, kind=Failing)


def test_a_finished_tree_lets_go_of_its_rows_without_a_garbage_collection(rng):
    arguments = Cart(max_leaf_nodes=4), *problem(rng, "one"), None
    fit_shared(*arguments)  # compiling leaves cycles of its own
    gc.collect()
    gc.disable()
    try:
        fit_shared(*arguments)
        assert not [own for own in gc.get_objects() if type(own) is Sharing]
    finally:
        gc.enable()
