import math
from collections.abc import Callable, Mapping
from typing import Any, Literal

import numpy as np
from attrs import field, frozen

from ensemblekit import registry
from ensemblekit.contracts import (
    Context,
    Criterion,
    DataError,
    Features,
    Learner,
    RecipeError,
    Sample,
    integer,
    number,
    one_of,
    part_field,
    share_or_count,
    size_of,
)
from ensemblekit.criteria import SquaredError
from ensemblekit.learners.constraints import frozen_constraint, interaction_sets, monotone_signs
from ensemblekit.trees import Grower, Limits, Tree, binned_table

MAX_WEIGHTED_ROWS = 250_000_000  # beyond, a cell rounds uneven weights enough to choose worse splits
FEATURE_RULES: dict[str, Callable[[int], float]] = {
    "sqrt": math.sqrt,
    "log2": math.log2,
    "log2+1": lambda n_columns: math.log2(n_columns) + 1,
}


@frozen(repr=False, kw_only=True)
class Cart(Learner):
    """A decision tree for classes, targets or gradients, with missing values and categorical splits.

    Attributes:
        criterion: What scores a split. The default is Gini on classes and squared error otherwise.
        max_depth: The most splits from the root to a leaf.
        max_leaf_nodes: The most leaves. With a limit, the leaf that gains most is split first.
        min_samples_leaf: The fewest distinct rows in a leaf, as a count or a share.
        min_samples_split: The fewest distinct rows in a node that is split, as a count or a share.
        min_weight_leaf: The least weight in a leaf. Under the `reweight` sampler, that is curvature.
        min_weight_fraction_leaf: The least share of the total weight in a leaf.
        max_features: How many columns each node tries: a count, a share, `"sqrt"`, `"log2"`, `"log2+1"`, or None
            for all. A node tries more if those can't be split.
        min_gain: The least gain for a split to be made.
        min_impurity_decrease: The least gain for a split, per unit of total weight.
        leaf_penalty: After growing, subtrees that gain no more than this for each added leaf are pruned.
        ccp_alpha: Cost-complexity pruning: what each leaf must gain, per unit of total weight.
        splitter: `"random"` tries one random cut in each column, as extra trees do.
        combine_features: Split on random combinations of this many columns, as Forest-RC does.
            `max_features` then counts combinations.
        standardize: Scale those columns to variance 1 first. Turn it off if they share one unit.
        monotonic_cst: -1, 0 or 1 for each column, or a dict by name. For two classes it constrains the second.
        interaction_cst: Lists of columns that may share a branch, or `"pairwise"` or `"no_interactions"`.
        max_bins: The most bins in an ordered column; None for exact splits.
        category_smoothing: When levels are ordered for a split, each is pulled to the node's mean by this many rows.
        category_penalty: In boosting, what each level beyond two takes off a categorical split's gain, in units of
            the gain of a random split. Noise alone gains about 0.6 a level.

    >>> Cart(max_leaf_nodes=31, max_features="sqrt")
    Cart(max_leaf_nodes=31, max_features='sqrt')
    """

    criterion: Any = part_field("criterion", SquaredError())
    max_depth: int | None = field(default=None, validator=integer(1, None))
    max_leaf_nodes: int | None = field(default=None, validator=integer(2, None))
    min_samples_leaf: float = field(default=1, validator=share_or_count())
    min_samples_split: float = field(default=2, validator=share_or_count(least=2))
    min_weight_leaf: float = field(default=0.0, validator=number(0))
    min_weight_fraction_leaf: float = field(default=0.0, validator=number(0, 0.5))
    max_features: float | str | None = field(default=None, validator=share_or_count(*FEATURE_RULES, None))
    min_gain: float = field(default=0.0, validator=number(0))
    min_impurity_decrease: float = field(default=0.0, validator=number(0))
    leaf_penalty: float = field(default=0.0, validator=number(0))
    ccp_alpha: float = field(default=0.0, validator=number(0))
    splitter: Literal["best", "random"] = field(default="best", validator=one_of("best", "random"))
    combine_features: int | None = field(default=None, validator=integer(1, None))
    standardize: bool = field(default=True, validator=one_of(True, False))
    monotonic_cst: Any = field(default=None, converter=frozen_constraint, hash=False)
    interaction_cst: Any = field(default=None, converter=frozen_constraint)
    max_bins: int | None = field(default=255, validator=integer(2, None))
    category_smoothing: float = field(default=10.0, validator=number(0))
    category_penalty: float = field(default=0.5, validator=number(0))

    def __attrs_post_init__(self) -> None:
        if self.combine_features and (self.monotonic_cst is not None or self.interaction_cst is not None):
            raise RecipeError("combine_features mixes columns, so it can't keep monotonic_cst or interaction_cst.")

    @property
    def gives(self) -> frozenset[str]:
        is_bounded = self.max_leaf_nodes or self.max_depth
        can_share = is_bounded and (self.max_bins or math.inf) <= 255 and not self.combine_features
        return frozenset({"leaves", *["bins"] * bool(self.max_bins), *["shards"] * bool(can_share)})

    @property
    def needs(self) -> Mapping[str, str]:
        return self._criterion().needs

    def prepare(self, features: Features, context: Context) -> None:
        if features.weight is not None and features.total_rows > MAX_WEIGHTED_ROWS:
            raise DataError(
                f"A tree takes weights for at most {MAX_WEIGHTED_ROWS:,} rows, not {features.total_rows:,}. "
                "Draw a sample in proportion to the weights, and fit that without them."
            )
        binned_table(features, self.max_bins, context.workers)

    def fit(self, sample: Sample, context: Context) -> Tree:
        def prepared() -> tuple[Grower, Cart]:  # with this learner, so that no other can take its id
            return Grower(sample, self._criterion(), self._limits(sample, context), context), self

        key = id(self), Grower.likeness(sample, context)
        grower, _ = prepared() if self._is_relative else sample.features.derived(key, prepared)
        return grower.grow(sample, context)

    @property
    def _is_relative(self) -> bool:
        """Whether a limit follows the bag's total weight."""
        return bool(self.min_weight_fraction_leaf or self.min_impurity_decrease or self.ccp_alpha)

    def _criterion(self) -> Criterion:
        criterion: Criterion = registry.resolve("criterion", self.criterion)
        return criterion

    def _limits(self, sample: Sample, context: Context) -> Limits:
        n_rows = sample.features.total_rows
        total_weight = _bag_total(sample, context) if self._is_relative else 0.0
        monotone = monotone_signs(self.monotonic_cst, sample.features)
        if monotone is not None and (sample.n_classes > 2 or sample.n_outputs > max(sample.n_classes, 1)):
            raise RecipeError("monotonic_cst needs two classes or a single output, which has a direction.")
        return Limits(
            max_bins=self.max_bins,
            max_depth=self.max_depth,
            max_leaves=self.max_leaf_nodes,
            min_rows_leaf=size_of(self.min_samples_leaf, n_rows, math.ceil),
            min_rows_split=size_of(self.min_samples_split, n_rows, math.ceil),
            min_weight_leaf=max(self.min_weight_leaf, self.min_weight_fraction_leaf * total_weight),
            min_gain=max(self.min_gain, self.min_impurity_decrease * total_weight),
            leaf_penalty=self.leaf_penalty + self.ccp_alpha * total_weight,
            level_smoothing=self.category_smoothing,
            level_penalty=self.category_penalty * _weight_of_one_row(sample.features),
            tries=self._tries(sample.n_columns),
            random_cuts=self.splitter == "random",
            plane_size=self.combine_features or 0,
            standardize=self.standardize,
            monotone=monotone,
            interactions=interaction_sets(self.interaction_cst, sample.features),
        )

    def _tries(self, n_columns: int) -> int:
        if isinstance(self.max_features, str):
            return max(1, int(FEATURE_RULES[self.max_features](n_columns)))
        return size_of(self.max_features or 1.0, n_columns)


def _weight_of_one_row(features: Features) -> float:
    """Weights above 1 stand for repeated rows, but light rows are no less evidence than rows without weights."""
    share = features.total_weight / features.effective_rows
    return share if share == 1 else float(f"{share:.9g}")  # its last digits follow a cluster's partitions


def _bag_total(sample: Sample, context: Context) -> float:
    counts = np.ones(len(sample.target)) if sample.counts is None else sample.counts
    return float(context.take(slice(None), sample.row_weight).sum(counts))


@frozen(repr=False, kw_only=True)
class Stump(Cart):
    """A tree of one split.

    >>> Stump(criterion="weighted_error").max_depth
    1
    """

    max_depth: int | None = field(default=1, validator=integer(1, None))
