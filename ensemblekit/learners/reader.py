"""Turning features into what a wrapped estimator takes."""

from typing import Any

import numpy as np
from attrs import frozen
from sklearn.utils import get_tags

from ensemblekit.contracts import Features, Ints

MAX_ONE_HOT_LEVELS = 100  # per column; rarer levels share one indicator


@frozen(eq=False)
class Reader:
    """Gives one fitted estimator either the user's table, or numbers that any estimator can take."""

    n_columns: int
    columns: Ints | None
    takes_frames: bool = False
    encoder: Any = None

    @classmethod
    def learn(cls, features: Features, columns: Ints | None, takes_tables: bool) -> Reader:
        from sklearn.compose import make_column_transformer  # slow to import, and trees don't need them
        from sklearn.preprocessing import OneHotEncoder, StandardScaler

        if takes_tables:
            return cls(features.n_columns, columns, features.take(slice(0, 1)).frame() is not None)
        kept = slice(None) if columns is None else columns
        categories = np.flatnonzero(features.n_levels[kept])
        times = np.flatnonzero(features.is_time[kept])
        if not len(categories) and not len(times):
            return cls(features.n_columns, columns)
        one_hot = OneHotEncoder(handle_unknown="ignore", max_categories=MAX_ONE_HOT_LEVELS, sparse_output=False)
        # Microseconds since 1970 would drown every other column of a linear model.
        encoder = make_column_transformer((one_hot, categories), (StandardScaler(), times), remainder="passthrough")
        return cls(features.n_columns, columns, False, encoder.fit(cls(features.n_columns, columns).read(features)))

    def read(self, features: Features) -> Any:
        if self.takes_frames:
            return features.frame(self.columns)
        values = features.values if self.columns is None else features.values[:, self.columns]
        return values if self.encoder is None else self.encoder.transform(values)


def reads_tables(estimator: Any) -> bool:
    """Whether the estimator picks columns or handles categories itself, so that encoding them would mislead it."""
    from sklearn.compose import ColumnTransformer
    from sklearn.pipeline import FeatureUnion, Pipeline
    from sklearn.preprocessing import FunctionTransformer

    if isinstance(estimator, Pipeline):
        first = estimator.steps[0][1]
        return reads_tables(first) or not type(first).__module__.startswith(("sklearn", "builtins"))
    if isinstance(estimator, ColumnTransformer | FeatureUnion | FunctionTransformer):
        return True
    if not hasattr(estimator, "__sklearn_tags__"):
        return False
    names_categories = np.ndim(getattr(estimator, "categorical_features", 0)) > 0
    is_ours = hasattr(estimator, "build_recipe")
    return (
        is_ours
        or names_categories
        or get_tags(estimator).input_tags.categorical
        or reads_tables(getattr(estimator, "estimator", None))
    )
