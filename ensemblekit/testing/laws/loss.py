"""Laws for losses."""

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import evolve

from ensemblekit.contracts import Floats, Partition, label_codes
from ensemblekit.contracts.loss import class_pull
from ensemblekit.kernels import read_only
from ensemblekit.testing.case import Case, Law, is_close, require, require_close, row_blocks
from ensemblekit.testing.problem import Problem

N_PROBED_ROWS = 12
NUDGE = 1e-6  # for numerical derivatives
NEARBY = 1e-3  # how close to the minimum a minimiser must be
TOLERANCE = 1e-4


def shapes(case: Case) -> None:
    loss, problem, scores = case.part, case.problem, _scores(case)
    loss.check_target(problem.loss_target, problem.context())
    for method in _methods(case):
        require(np.isfinite(_call(case, method, scores)).all(), f"its {method} is NaN or infinite")
    if problem.n_classes:
        width = loss.link(problem.task)(scores).shape[1]
        require(width == problem.n_classes, f"its link gives {width} columns for {problem.n_classes} classes")


def gradient(case: Case) -> None:
    if not case.part.has_value or not _is_minimised(case):
        return
    case = evolve(case, problem=evolve(case.problem, weight=np.ones(len(case.problem.y))))
    rows, scores = _probed_rows(case), _scores(case)
    found = _call(case, "gradient", scores)[rows]
    slopes = _numerical(case, "value", scores)[..., 0]
    # Where rows interact, a score moves other rows' values too, unless the loss holds what they share fixed.
    if not is_close(found, slopes.sum(axis=2), TOLERANCE):
        own = slopes[np.arange(len(rows)), :, rows]
        require_close(found, own, "its gradient is not the derivative of its value", TOLERANCE)


def curvature(case: Case) -> None:
    if "curvature" not in case.part.gives:
        return
    rows, scores = _probed_rows(case), _scores(case)
    found = _call(case, "curvature", scores)
    require((found > 0).any(), "its curvature is nowhere positive; leave 'curvature' out of gives")
    if "approximate_curvature" in case.part.gives or not _is_minimised(case):
        require((found >= 0).all(), "its curvature stands in for the second derivative, so it can't be negative")
        return
    slopes = _numerical(case, "gradient", scores)[np.arange(len(rows)), :, rows].diagonal(axis1=1, axis2=2)
    fault = "its curvature is not the derivative of its gradient, and it doesn't give 'approximate_curvature'"
    require_close(found[rows].clip(0), slopes.clip(0), fault, TOLERANCE)  # the engine floors it at 0


def fast_paths(case: Case) -> None:
    loss, problem, scores = case.part, case.problem, _scores(case)
    y, context = problem.loss_target, problem.context()
    if "curvature" in loss.gives:
        for method, found in zip(("gradient", "curvature"), loss.derivatives(y, scores, context), strict=True):
            expected = _call(case, method, scores)
            require_close(_shaped(case, method, found, scores), expected, f"derivatives and {method} disagree")
    if problem.n_classes and _is_minimised(case):
        is_wrong = np.arange(len(y)) % 5 == 0
        direction = read_only(label_codes(problem.n_classes, scores.shape[1])[(y[:, 0] + is_wrong) % problem.n_classes])
        mistakes = Partition(is_wrong.astype(np.int32), 2)
        limit = loss.max_step(problem.task)
        right, wrong = context.sum(class_pull(y, loss.checked_gradient(y, scores, context)), mistakes)
        found = loss.label_weight(y, scores, direction, wrong / (right + wrong), limit, context)
        expected = loss.line_search(y, scores, direction, limit, context)
        require_close(found, expected, "label_weight and line_search disagree", TOLERANCE)


def weights(case: Case) -> None:
    scores = _scores(case)
    heavier = evolve(case.problem, weight=4 * case.problem.weight)
    for method in _methods(case):
        fault = f"its {method} grows with the sample weights, which the engine applies again"
        require_close(_call(case, method, scores, heavier), _call(case, method, scores), fault)


def start(case: Case) -> None:
    loss, problem = case.part, case.problem
    for offset in (problem.zero_scores(loss), _scores(case)):
        best = np.asarray(loss.start(problem.loss_target, offset, problem.context()), float).reshape(-1)
        is_valid = len(best) == offset.shape[1] and np.isfinite(best).all()
        require(is_valid, f"its start must be {offset.shape[1]} finite numbers, not {best}")
        for direction in np.eye(len(best)):
            what = f"its start, {best}," + (" given an offset in `scores`," if offset.any() else "")
            _require_minimum(case, offset, offset + best, direction, what)


def best_shift(case: Case) -> None:
    loss, problem, scores = case.part, case.problem, _scores(case)
    leaves = Partition(read_only(np.arange(len(scores), dtype=np.int32) % 3), 3)
    for column, unit in enumerate(np.eye(scores.shape[1])):
        shifts = np.asarray(loss.best_shift(problem.loss_target, scores, column, leaves, problem.context()))
        require(shifts.shape == (3,) and np.isfinite(shifts).all(), f"best_shift gave {shifts} for 3 leaves")
        moved = scores + shifts[leaves.ids, None] * unit
        # Where rows interact, each leaf's minimum moves with the others.
        for leaf in np.flatnonzero(np.abs(shifts) < loss.max_step(problem.task)) if loss.scope == "row" else ():
            _require_minimum(case, scores, moved, (leaves.ids == leaf)[:, None] * unit, "a leaf's best_shift")


def line_search(case: Case) -> None:
    loss, problem, scores = case.part, case.problem, _scores(case)
    downhill = -_call(case, "gradient", scores)
    direction = read_only(downhill / np.abs(downhill).max() + np.random.default_rng(1).normal(0, 0.5, scores.shape))
    limit = loss.max_step(problem.task)
    size = loss.line_search(problem.loss_target, scores, direction, limit, problem.context())
    require(np.isfinite(size), f"line_search gave {size}")
    if abs(size) < limit:
        _require_minimum(case, scores, scores + size * direction, direction, f"its line_search, {size:.6g},")


def scope(case: Case) -> None:
    loss, problem, scores = case.part, case.problem, _scores(case)
    if loss.scope == "global":
        return
    if loss.scope == "row":
        blocks = row_blocks(problem)
    else:
        blocks = [np.flatnonzero(problem.side["groups"] == group) for group in np.unique(problem.side["groups"])]
    for method in _methods(case):
        apart = np.concatenate([_call(case, method, scores[rows], problem.take(rows)) for rows in blocks])
        fault = f"its scope is {loss.scope!r}, but its {method} depends on other {loss.scope}s"
        require_close(apart, _call(case, method, scores)[np.concatenate(blocks)], fault)


def _is_minimised(case: Case) -> bool:
    """Whether the gradient is that of a function of the ensemble's output."""
    return "scores" in case.part.gives and "pseudo_gradient" not in case.part.gives


def _methods(case: Case) -> list[str]:
    return ["gradient", *["curvature"] * ("curvature" in case.part.gives), *["value"] * case.part.has_value]


def _scores(case: Case) -> Floats:
    return read_only(np.random.default_rng(0).normal(0, 0.7, case.problem.zero_scores(case.part).shape))


def _probed_rows(case: Case) -> Any:
    return np.random.default_rng(0).permutation(len(case.problem.y))[:N_PROBED_ROWS]


def _call(case: Case, method: str, scores: Floats, problem: Problem | None = None) -> Floats:
    problem = problem or case.problem
    result = getattr(case.part, method)(problem.loss_target, read_only(scores), problem.context())
    return _shaped(case, method, result, scores)


def _shaped(case: Case, method: str, result: Any, scores: Floats) -> Floats:
    """A value as (rows, 1), and a derivative as (rows, scores)."""
    shaped: Callable[..., Floats] = case.part.shaped
    if method == "gradient":
        return shaped(result, method, scores.shape)
    if method == "curvature":
        result = np.full(len(scores), result) if np.ndim(result) == 0 else result
        return np.broadcast_to(shaped(result, method, scores.shape, (len(scores), 1)), scores.shape)
    require(np.shape(result)[:1] == (len(scores),), f"its value has shape {np.shape(result)}, not an entry per row")
    reshaped: Floats = np.asarray(result, float).reshape(len(scores), -1).sum(axis=1, keepdims=True)
    return reshaped


def _numerical(case: Case, method: str, scores: Floats) -> Floats:
    """(probed rows, scores, rows, columns): how the method's result moves with each probed score."""

    def slope(row: int, column: int) -> Floats:
        nudge = np.zeros_like(scores)
        nudge[row, column] = NUDGE
        return (_call(case, method, scores + nudge) - _call(case, method, scores - nudge)) / (2 * NUDGE)

    return np.array([[slope(row, column) for column in range(scores.shape[1])] for row in _probed_rows(case)])


def _require_minimum(case: Case, before: Floats, after: Floats, direction: Floats, what: str) -> None:
    """The loss must rise on both sides of `after`. Slopes show that without a value, and at a kink too."""
    if not _is_minimised(case):
        return
    weight = case.problem.weight[:, None]
    if "approximate_minimum" in case.part.gives:
        if case.part.has_value:
            old, new = ((weight * _call(case, "value", scores)).sum() for scores in (before, after))
            require(new <= old, f"{what} raises the loss from {old:.6g} to {new:.6g}")
        return
    for side in (-direction, direction):
        terms = weight * _call(case, "gradient", after + NEARBY * side) * side
        fault = f"{what} is not where the weighted loss is least, and it doesn't give 'approximate_minimum'"
        require(terms.sum() >= -1e-9 * np.abs(terms).sum(), fault)


LAWS: list[Law] = [shapes, gradient, curvature, fast_paths, weights, start, best_shift, line_search, scope]
