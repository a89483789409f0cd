from typing import Any

import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Context, DataError, Ints, RecipeError, Sample, Sampler, one_of
from ensemblekit.contracts.folds import Splits, folds
from ensemblekit.contracts.validators import is_number

DEFAULT_FOLDS = 5


@frozen(repr=False)
class Folds(Sampler):
    """Gives the members the folds of a cross-validation in turn. Each holds out its fold's test rows.

    Attributes:
        cv: A number of folds or a scikit-learn splitter; None for the estimator's `cv`.
        shuffle: For a number of folds, deal the rows out at random, evenly by class or target, or else whole
            `groups`. There are fewer folds if rows or groups are too few, and a class's only row is never held out.

    >>> Folds(6)
    Folds(cv=6)
    """

    cv: Any = None
    shuffle: bool = field(default=False, kw_only=True, validator=one_of(True, False))

    def sample(self, sample: Sample, context: Context) -> Sample:
        splits = self._splits(sample, context)
        train, held_out = splits[context.round % len(splits)]
        return sample.with_rows(train if sample.counts is None else np.repeat(train, sample.counts[train]), held_out)

    def cycle(self, sample: Sample, context: Context) -> int:
        return len(self._splits(sample, context))

    def _splits(self, sample: Sample, context: Context) -> Splits:
        cv = context.cv if self.cv is None else self.cv
        divide = _dealt if self.shuffle and (cv is None or is_number(cv)) else folds
        return sample.features.derived((divide, id(cv), context.path), lambda: divide(cv, sample, context))


def _dealt(n_folds: Any, sample: Sample, context: Context) -> Splits:
    n_folds = DEFAULT_FOLDS if n_folds is None else n_folds
    if n_folds < 2 or n_folds % 1:
        raise RecipeError(f"cv must be at least 2 folds, a splitter or a list of splits, not {n_folds!r}.")
    if "groups" in context.side:
        if context.groups.size < 2:
            raise DataError("Folds hold out whole groups, and there is only one. Leave groups out, or set cv.")
        return folds(min(int(n_folds), context.groups.size), sample, context)
    order, rows = _dealing_order(sample, context), np.arange(len(sample.target))
    hands = [np.sort(order[fold :: int(n_folds)]) for fold in range(max(1, min(int(n_folds), len(order))))]
    return [(np.delete(rows, hand), hand) for hand in hands]


def _dealing_order(sample: Sample, context: Context) -> Ints:
    """The rows that can be spared, with like targets next to each other."""
    target, rng = sample.target.reshape(len(sample.target), -1)[:, 0], context.ensemble_rng()
    order = rng.permutation(len(target))
    order = order[np.argsort(target[order], kind="stable")]
    spared: Ints = (
        order[np.bincount(target)[target[order]] > 1] if sample.n_classes else order[: len(order) * (len(order) > 1)]
    )
    return spared
