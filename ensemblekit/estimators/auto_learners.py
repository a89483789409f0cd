"""The learners of the automatic presets. They follow only the task and the table's size."""

import math
from typing import Any

from attrs import evolve

from ensemblekit.contracts import Learner
from ensemblekit.criteria import SquaredError
from ensemblekit.estimators.common import Facts
from ensemblekit.learners import Cart, FourierRidge, PerOutput
from ensemblekit.losses import Logistic, Squared
from ensemblekit.orchestration import EarlyStopping, Parallel, Stagewise
from ensemblekit.samplers import Reweight
from ensemblekit.steps import Newton

TOO_FEW_TO_STOP_ON, FEW_ROWS, MANY_ROWS = 10, 2_500, 50_000
MANY_COLUMNS = 128


def choose_learners(facts: Facts) -> list[Learner]:
    """The most useful comes first, since a time budget may cut off the others."""
    if facts.n_rows < TOO_FEW_TO_STOP_ON or facts.n_rows <= facts.task.n_classes:
        return [_forest(facts, size=40)]
    trees = _for_small_tables(facts) if facts.n_rows < FEW_ROWS else _for_larger_tables(facts)
    return [*trees, FourierRidge()] if facts.n_columns <= MANY_COLUMNS else trees


def _for_small_tables(facts: Facts) -> list[Learner]:
    if not facts.task.n_classes:
        at_random = {"splitter": "random", "max_features": None}
        return [
            _booster(facts, rate=0.1, rounds=200, penalty=3.0, max_leaf_nodes=24, min_samples_leaf=3),
            _booster(facts, rate=0.15, rounds=200, penalty=1.0, max_leaf_nodes=24, min_samples_leaf=2, **at_random),
        ]
    forests = [_forest(facts, size=40)]
    if 2 < facts.n_columns <= MANY_COLUMNS:  # trying all of them pays where few columns matter
        forests.append(_forest(facts, size=40, max_features=None))
    if facts.task.n_classes > 2:
        return [_booster(facts, rate=0.3, rounds=150, penalty=0.3, max_leaf_nodes=10, min_samples_leaf=2), *forests]
    return [_booster(facts, rate=0.15, rounds=200, penalty=3.0, max_depth=4, min_samples_leaf=3), *forests]


def _for_larger_tables(facts: Facts) -> list[Learner]:
    """More rows get larger trees instead of more rounds, so that the time grows about as the rows do."""
    growth = min(4.0, max(1.0, math.sqrt(facts.n_rows / 15_000)))
    if facts.task.n_classes > 2:
        return [
            _booster(facts, rate=0.3, rounds=150, penalty=0.3, max_leaf_nodes=round(96 * growth), min_samples_leaf=2),
            _booster(facts, rate=0.3, rounds=60, penalty=1.0, max_depth=3),
            _forest(facts, size=20, min_samples_leaf=1 + facts.n_rows // MANY_ROWS),
        ]
    if not facts.task.n_classes:
        deep = {"max_leaf_nodes": round(64 * growth), "max_features": 0.6, "min_samples_leaf": 8}
        return [_booster(facts, rate=0.08, rounds=400, penalty=1.0, **deep)]
    shallow = _booster(facts, rate=0.15, rounds=250, penalty=3.0, max_depth=3, max_features=0.3)
    if facts.n_rows >= MANY_ROWS:
        return [_booster(facts, rate=0.08, rounds=400, penalty=1.0, max_leaf_nodes=round(32 * growth)), shallow]
    return [
        _booster(facts, rate=0.06, rounds=400, penalty=1.0, max_depth=6, min_samples_leaf=2),
        shallow,
        _forest(facts, size=10, min_samples_leaf=3, max_features=0.5),
    ]


def _booster(facts: Facts, *, rate: float, rounds: int, penalty: float, **tree: Any) -> Stagewise:
    n_classes, penalty = facts.task.n_classes, penalty * facts.mean_weight
    # One tree serves all classes. It is grown on the mean of their curvatures, and each leaf value has its own.
    criterion = SquaredError(l2_regularization=penalty / n_classes if n_classes > 2 else penalty)
    cart = evolve(_cart(facts, criterion=criterion, min_samples_leaf=5), **tree)
    return Stagewise(
        learner=PerOutput(cart) if facts.task.n_targets > 1 else cart,
        loss=Logistic() if n_classes else Squared(),
        sampler=Reweight(),
        step=Newton(l2_regularization=penalty, max_step=2.0 if n_classes else None),
        n_estimators=rounds,
        learning_rate=rate,
        early_stopping=EarlyStopping(n_iter_no_change=max(8, round(1.5 / rate)), tol=1e-4),
    )


def _forest(facts: Facts, *, size: int, **tree: Any) -> Parallel:
    return Parallel(learner=evolve(_cart(facts, splitter="random"), **tree), n_estimators=size)


def _cart(facts: Facts, **tree: Any) -> Cart:
    """A node tries a third of the columns, and a smaller share of very many."""
    cart = Cart(max_features=max(2, round(min(facts.n_columns / 3, 6 * math.sqrt(facts.n_columns)))), **tree)
    copies = max(1.0, facts.mean_weight)  # a tree reads a weight above 1 as copies of the row, and would trust it more
    return evolve(
        cart, category_smoothing=cart.category_smoothing * copies, category_penalty=cart.category_penalty * copies
    )
