"""The learners of the automatic presets. They follow only the task and the table's size."""

import math
from typing import Any

from attrs import evolve

from ensemblekit.criteria import SquaredError
from ensemblekit.estimators.common import Facts
from ensemblekit.learners import Cart, PerOutput
from ensemblekit.orchestration import EarlyStopping, Parallel, Recipe, Stagewise
from ensemblekit.steps import Newton

TOO_FEW_TO_STOP_ON, FEW_ROWS, MANY_ROWS = 10, 2_500, 50_000


def choose_learners(facts: Facts, may_combine: bool) -> list[Recipe]:
    """The most useful comes first, since a time budget may cut off the others."""
    n_classes = facts.task.n_classes
    if facts.n_rows < TOO_FEW_TO_STOP_ON or facts.n_rows <= n_classes:
        return [_forest(facts)]
    if facts.n_rows >= FEW_ROWS:
        return _for_larger_tables(facts)
    oblique_forest = _forest(facts, combine_features=3, max_features=8)
    oblique_booster = _booster(facts, 0.15, 200, 3.0, max_leaf_nodes=12, combine_features=2, max_features=6)
    if n_classes > 2:
        plain = [_booster(facts, 0.3, 150, 0.3, max_leaf_nodes=10, min_samples_leaf=2), _forest(facts)]
        return plain + [oblique_forest] * may_combine
    if n_classes:
        plain = [_booster(facts, 0.15, 200, 3.0, max_depth=3, max_features=0.3), _forest(facts)]
        return plain + [oblique_forest, oblique_booster] * may_combine
    plain = [
        _booster(facts, 0.1, 200, 3.0, max_leaf_nodes=24, min_samples_leaf=3),
        _booster(facts, 0.12, 250, 3.0, max_leaf_nodes=16, min_samples_leaf=3, splitter="random", max_features=None),
    ]
    return plain + [oblique_booster] * may_combine


def _for_larger_tables(facts: Facts) -> list[Recipe]:
    """More rows get larger trees instead of more rounds, so that the time grows about as the rows do."""
    growth = min(4.0, max(1.0, math.sqrt(facts.n_rows / 15_000)))
    if facts.task.n_classes > 2:
        return [
            _booster(facts, 0.3, 150, 0.3, max_leaf_nodes=round(96 * growth), min_samples_leaf=2),
            _booster(facts, 0.3, 60, 1.0, max_depth=3),
            _forest(facts, min_samples_leaf=1 + facts.n_rows // MANY_ROWS),
        ]
    if not facts.task.n_classes:
        return [
            _booster(facts, 0.08, 400, 1.0, max_leaf_nodes=round(64 * growth), max_features=0.6, min_samples_leaf=8),
            _booster(facts, 0.15, 60, 3.0, max_depth=3),
        ]
    shallow = _booster(facts, 0.15, 250, 3.0, max_depth=3, max_features=0.3)
    if facts.n_rows >= MANY_ROWS:
        return [_booster(facts, 0.08, 400, 1.0, max_leaf_nodes=round(32 * growth)), shallow]
    randomised = _booster(facts, 0.1, 250, 1.0, max_leaf_nodes=48, splitter="random", max_features=0.7)
    return [_booster(facts, 0.06, 400, 1.0, max_depth=6, min_samples_leaf=2), shallow, randomised]


def _booster(facts: Facts, learning_rate: float, n_estimators: int, penalty: float, **tree: Any) -> Stagewise:
    n_classes, penalty = facts.task.n_classes, penalty * facts.mean_weight
    # One tree serves all classes. It is grown on the mean of their curvatures, and each leaf value has its own.
    criterion = SquaredError(l2_regularization=penalty / n_classes if n_classes > 2 else penalty)
    cart = evolve(Cart(criterion=criterion, max_features=_tries(facts), min_samples_leaf=5), **tree)
    return Stagewise(
        learner=PerOutput(cart) if facts.task.n_targets > 1 else cart,
        loss="logistic" if n_classes else "squared",
        sampler="reweight",
        step=Newton(l2_regularization=penalty, max_step=2.0 if n_classes else None),
        n_estimators=n_estimators,
        learning_rate=learning_rate,
        early_stopping=EarlyStopping(n_iter_no_change=max(8, round(1.5 / learning_rate)), tol=1e-4),
    )


def _forest(facts: Facts, **tree: Any) -> Parallel:
    return Parallel(learner=evolve(Cart(splitter="random", max_features=_tries(facts)), **tree), n_estimators=20)


def _tries(facts: Facts) -> int:
    """A third of the columns, and a smaller share of very many."""
    return max(2, round(min(facts.n_columns / 3, 6 * math.sqrt(facts.n_columns))))
