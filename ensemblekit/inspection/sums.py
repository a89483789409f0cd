"""Multiplying out a nested formula into one weighted sum of trees."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from ensemblekit.contracts import Floats, Formula, Link, NotTreesError, Term
from ensemblekit.learners.smooth import Waves
from ensemblekit.trees import Tree


class WeightedTree(NamedTuple):
    """A tree's part in a sum. With `output`, it adds to only that score."""

    tree: Tree
    weight: float = 1.0
    output: int | None = None


class Sum(NamedTuple):
    """`constant + offsets * offset + Σ trees + Σ waves + Σ rest`, where `rest` has the formulas that are not sums."""

    constant: Floats
    offsets: float
    trees: list[WeightedTree]
    waves: list[Waves]
    rest: list[Term]

    def without_lone_leaves(self) -> Sum:
        """The same sum, with the trees that have no split in its constant."""
        constant = self.constant.copy()
        for tree, weight, output in self.trees:
            if not len(tree.shape.splits):
                constant[slice(None) if output is None else [output]] += weight * tree.values[0]
        return self._replace(constant=constant, trees=[part for part in self.trees if len(part.tree.shape.splits)])


def trees_of(formula: Formula, weight: float = 1.0, output: int | None = None) -> Iterator[WeightedTree]:
    """Every tree, however it is combined, in the order of the members."""
    if formula.tree is not None:
        yield WeightedTree(formula.tree, weight, output)
    for term in formula.terms:
        yield from trees_of(term.formula, weight * term.weight, output if term.output is None else term.output)


def waves_of(formula: Formula, weight: float = 1.0) -> Iterator[tuple[Waves, float]]:
    """All the waves, however they are combined, with their weights."""
    if formula.waves is not None:
        yield formula.waves, weight
    for term in formula.terms:
        yield from waves_of(term.formula, weight * term.weight)


def multiplied_out(formula: Formula) -> Sum:
    """The formula's scores before its link. Its own terms must be added, not combined otherwise."""
    constant = formula.constant.astype(float)
    offsets = float(formula.has_offset)
    trees = [] if formula.tree is None else [WeightedTree(formula.tree)]
    waves = [] if formula.waves is None else [formula.waves]
    rest = []
    for term in formula.terms:
        inner, weight, output = term
        part = None if why_not_added(inner) or inner.codes is not None else multiplied_out(inner)
        if part is None or not _is_unchanged_by(inner.link, part) or (part.offsets and output is not None):
            rest.append(term)
            continue
        scores = slice(None) if output is None else [output]
        constant[scores] += weight * part.constant
        offsets += weight * part.offsets
        trees += [WeightedTree(tree, weight * own, output if at is None else at) for tree, own, at in part.trees]
        waves += [own.mixed(weight * np.eye(len(constant))[scores]) for own in part.waves]
        rest += [Term(other, weight * own, output if at is None else at) for other, own, at in part.rest]
    return Sum(constant, offsets, trees, waves, rest)


def why_not_added(formula: Formula) -> str | None:
    if formula.quantile is not None:
        return "it takes a weighted median or quantile of its members"
    return formula.combined_by and f"its members are combined by {formula.combined_by}"


def require_one_column_per_split(formula: Formula) -> None:
    if any(tree.shape.centres is not None for tree, _, _ in trees_of(formula)):
        raise NotTreesError("its trees split on combinations of columns (combine_features)")


@contextmanager
def refusing(what: str, advice: str = "", error: type[Exception] = NotTreesError) -> Iterator[None]:
    """Complete the reason that a member gives."""
    try:
        yield
    except NotTreesError as reason:
        raise error(f"{what}, because {reason}. {advice}".strip()) from None


def _is_unchanged_by(link: Link, scores: Sum) -> bool:
    if link != Link("share"):
        return link == Link()
    # A mean of class shares needs no scaling.
    return (
        not (scores.rest or scores.waves or scores.offsets or scores.constant.any())
        and abs(sum(weight for _, weight, _ in scores.trees) - 1) < 1e-9
        and all(output is None and weight >= 0 and _are_shares(tree.values) for tree, weight, output in scores.trees)
    )


def _are_shares(values: Floats) -> bool:
    return bool(values.min() >= 0 and np.abs(values.sum(axis=1) - 1).max() < 1e-9)
