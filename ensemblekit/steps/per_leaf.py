from collections.abc import Mapping

import numpy as np
from attrs import frozen

from ensemblekit.contracts import Context, Floats, LeafMember, Move, Partition, Round, Step


@frozen(repr=False)
class PerLeaf(Step):
    """Sets each leaf to the value that minimises the loss over its rows in the bag, within the loss's limit.

    >>> PerLeaf().needs["learner"]
    'leaves'
    """

    @property
    def needs(self) -> Mapping[str, str]:
        return {"learner": "leaves", "loss": "scores", "output": "value"}

    def take(self, round: Round, context: Context) -> Move:
        sample, weight = round.sample, context.weight
        for multiplier in (sample.counts, sample.factor):
            weight = weight if multiplier is None else weight * multiplier
        rows = slice(None) if sample.counts is None else sample.rows
        y, scores, bag = round.y[rows], np.ascontiguousarray(round.scores[rows]), context.take(rows, weight[rows])

        def best_values(tree: LeafMember, output: int | None) -> Floats:
            leaves = Partition(tree.leaves(sample.features)[rows], len(tree.values))
            columns = range(scores.shape[1]) if output is None else [output]
            return np.column_stack([round.loss.best_shift(y, scores, column, leaves, bag) for column in columns])

        return Move(round.member.with_leaves(best_values), round.learning_rate)
