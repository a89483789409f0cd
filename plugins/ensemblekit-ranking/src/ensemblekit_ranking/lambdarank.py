from collections.abc import Mapping

import numpy as np
from attrs import field, frozen

from ensemblekit.contracts import Array, Context, DataError, Floats, JointLoss, Partition, Task, integer, one_of
from ensemblekit_ranking.metric import discounts, gains_of, ndcg_by_query
from ensemblekit_ranking.pairs import add_lambdas

QUERIES_PER_JOB = 256


@frozen(repr=False, kw_only=True)
class LambdaRank(JointLoss):
    """LambdaMART's loss: pairs in a query pull apart by how much NDCG would change if they swapped places.

    The value is 1 - NDCG, which is what early stopping should watch. It is a step function, so the gradient is that
    of the weighted pairs' logistic loss instead.

    Attributes:
        k: How many places the value counts.
        truncation: A pair counts only if one of its rows is within this many places. Keep it above `k`.
        normalize: As LightGBM does, stress pairs with close scores, and damp queries with many wrong pairs.
    """

    k: int = field(default=10, validator=integer(1))
    truncation: int = field(default=30, validator=integer(1))
    normalize: bool = field(default=True, validator=one_of(True, False))

    @property
    def gives(self) -> frozenset[str]:
        return super().gives | {"pseudo_gradient"}

    @property
    def needs(self) -> Mapping[str, str]:
        return {"task": "single_regression"}

    def check_target(self, y: Array, context: Context) -> None:
        gains, queries = gains_of(y[:, 0]), context.groups
        if np.array_equal(context.max(gains, queries), -context.max(-gains, queries)):
            raise DataError(
                "No query has rows of different relevance, so there is nothing to rank. groups must name each row's "
                "query, and y must grade the rows within it."
            )

    def start(self, y: Array, scores: Floats, context: Context) -> Floats:
        """A constant changes no order."""
        return np.zeros(1)

    def max_step(self, task: Task) -> float:
        """Differences of scores are log-odds."""
        return 10.0

    def best_shift(self, y: Array, scores: Floats, column: int, leaves: Partition, context: Context) -> Floats:
        """One Newton step, as in LambdaMART. Pairs span leaves, so no leaf has a minimum of its own."""
        gradient, curvature = (context.sum(values[:, 0], leaves) for values in self.derivatives(y, scores, context))
        shifts: Floats = np.divide(-gradient, curvature, out=np.zeros(leaves.size), where=curvature > 0)
        return shifts.clip(-self.max_step(context.task), self.max_step(context.task))

    def value(self, y: Array, scores: Floats, context: Context) -> Floats:
        """Each query's shortfall is spread over its rows, so that the mean over rows is the mean over queries."""
        queries = context.groups
        shortfall = 1 - ndcg_by_query(gains_of(y[:, 0]), scores[:, 0], queries, self.k)
        by_query: Floats = shortfall * len(y) / (queries.size * np.bincount(queries.ids))
        return by_query[queries.ids]

    def derivatives(self, y: Array, scores: Floats, context: Context) -> tuple[Floats, Floats]:
        queries = context.groups
        sizes = np.bincount(queries.ids)
        rows = np.argsort(queries.ids, kind="stable")
        starts = np.append(0, np.cumsum(sizes))
        gains = gains_of(y[:, 0])
        flat = scores[:, 0].copy()
        by_place = discounts(np.arange(sizes.max()))
        gradient, curvature = np.zeros((2, len(y)))

        def add_queries(first: int) -> None:
            own = starts[first : first + QUERIES_PER_JOB + 1]
            add_lambdas(rows, own, gains, flat, by_place, self.truncation, self.normalize, gradient, curvature)

        context.workers.map(add_queries, range(0, queries.size, QUERIES_PER_JOB))
        return gradient[:, None], curvature[:, None]
