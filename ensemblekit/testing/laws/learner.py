"""Laws for learners and their members."""

from collections.abc import Callable

import numpy as np
from attrs import evolve

from ensemblekit.contracts import Features, Floats, LeafMember, Member, Sample, Task, Workers, top_class
from ensemblekit.kernels import read_only
from ensemblekit.orchestration.members import fit_member
from ensemblekit.testing.case import Case, Law, require, require_close, row_blocks
from ensemblekit.testing.laws.formula import require_true_formula
from ensemblekit.testing.problem import Problem


def shapes(case: Case) -> None:
    sample = case.sample()
    member = _fit(case, sample)
    apart = [member.outputs(case.problem.take(rows).features(), sample.n_outputs) for rows in row_blocks(case.problem)]
    fault = "a row's prediction depends on the rows that are predicted with it"
    require_close(np.concatenate(apart), _outputs(member, sample), fault, 1e-6)


def rows(case: Case) -> None:
    problem, bag = case.problem, np.arange(0, len(case.problem.y), 2)
    y = problem.y.copy()
    y[1::2] = np.roll(y[1::2], 1, axis=0)
    samples = [case.sample(own).with_rows(bag, held_out=[]) for own in (problem, evolve(problem, y=y))]
    first, second = (_outputs(_fit(case, sample), sample) for sample in samples)
    require_close(second, first, "it learns from rows outside the bag; fit sample.bag() or sample.rows")


def columns(case: Case) -> None:
    X = case.problem.X.copy()
    if X.shape[1] == 1:
        return
    X[:, ::2] = X[::-1, ::2]
    sample = case.sample().with_columns(np.arange(1, X.shape[1], 2))
    member = _fit(case, sample)
    changed = member.outputs(Features(read_only(X)), sample.n_outputs)
    require_close(changed, _outputs(member, sample), "its member reads columns outside sample.columns")


def weights(case: Case) -> None:
    _require_heavier_copy_wins(case, lambda sample, amounts: sample.scaled(amounts), "weights")
    _require_heavier_copy_wins(case, lambda sample, amounts: sample.with_counts(amounts), "counts")


def fast_paths(case: Case) -> None:
    sample = case.sample()
    member = _fit(case, sample)
    other = _fit(case, sample.with_rows(sample.rows[::2]))
    expected = _outputs(member, sample)
    total = np.ones((len(sample.target), sample.n_outputs))
    member.add_to(total, sample.features, 0.5, Workers())
    require_close(total, 1 + 0.5 * expected, "add_to and predict disagree")
    require_close(_outputs(member.detached(), sample), expected, "the detached member predicts otherwise")
    require_true_formula(member.detached(), sample.features, sample.n_outputs)
    bundle = type(member).bundle([member, other], np.array([0.5, 2.0])) if type(other) is type(member) else None
    if bundle is not None:
        weighted_sum = 0.5 * expected + 2 * _outputs(other, sample)
        require_close(_outputs(bundle, sample), weighted_sum, "bundle is not the members' weighted sum")
        if predict_row := bundle.row_predictor():
            require_close(predict_row(sample.features.values[:1]), weighted_sum[:1], "row_predictor is not predict")
    if bundle is not None and sample.n_outputs == 1:
        both = type(member).bundle_outputs([[member, other]], np.array([2.0]))
        if both is not None:
            side_by_side = 2 * np.hstack([expected, _outputs(other, sample)])
            require_close(both.outputs(sample.features, 2), side_by_side, "bundle_outputs is not the members' outputs")
    if sample.labels is not None:
        codes = np.eye(sample.n_classes)
        require_close(_outputs(member.as_label(codes), sample), codes[top_class(expected)], "as_label is not the top")


def leaves(case: Case) -> None:
    if "leaves" not in case.part.gives:
        return
    sample = case.sample()

    def doubled(tree: LeafMember, output: int | None) -> Floats:
        ids = tree.leaves(sample.features)
        require(0 <= ids.min() <= ids.max() < len(tree.values), "leaves must be row numbers of values")
        return 2 * tree.values

    member = _fit(case, sample)
    expected = _outputs(member, sample).copy()
    require_close(_outputs(member.with_leaves(doubled), sample), 2 * expected, "new leaf values are not predicted")
    require_close(_outputs(member, sample), expected, "with_values changes the member instead of copying it")


def _fit(case: Case, sample: Sample, problem: Problem | None = None) -> Member:
    context = (problem or case.problem).context()
    context = context if sample.descent is None else evolve(context, task=Task(0, sample.n_outputs))
    case.part.prepare(sample.features, context)
    return fit_member(case.part, sample, context)


def _outputs(member: Member, sample: Sample) -> Floats:
    return member.outputs(sample.features, sample.n_outputs)


def _require_heavier_copy_wins(case: Case, stress: Callable[..., Sample], what: str) -> None:
    """Every row comes twice, once with another row's target. Stressing the true copies must fit them better."""
    n_rows, y = len(case.problem.y), case.problem.y
    twice = case.problem.take(np.tile(np.arange(n_rows), 2))
    twice = evolve(twice, y=np.concatenate([y, np.random.default_rng(0).permutation(y)]))
    errors = []
    for amounts in ([20, 1], [1, 20]):
        sample = stress(case.sample(twice), np.repeat(amounts, n_rows))
        errors.append(((_outputs(_fit(case, sample, twice), sample) - sample.response)[:n_rows] ** 2).sum())
    require(errors[0] < errors[1] * (1 - 1e-6), f"it ignores the sample's {what}; sample.bag().weight has them")


LAWS: list[Law] = [shapes, rows, columns, weights, fast_paths, leaves]
