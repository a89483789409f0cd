"""The benchmarks' inputs: generated ones, and public sets from a folder of Parquet files with a `target` column."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

TEST_ROWS = 100_000
REGRESSION_SETS = {
    "california_housing",
    "diamonds",
    "ames",
    "flights",
    "bike_sharing",
    "hotel_rates",
    "insurance_claims",
}


class Problem(NamedTuple):
    X: object
    X_test: object
    y: np.ndarray
    y_test: np.ndarray
    is_regression: bool = False
    weight: np.ndarray | None = None
    metric: object = root_mean_squared_error  # for regression

    def converted(self, convert):
        return self._replace(X=convert(self.X), X_test=convert(self.X_test))

    def loss(self, predictions):
        """The metric, or log loss. A forest's probability can be exactly 0, so all are kept 1e-4 away from it."""
        if self.is_regression:
            return self.metric(self.y_test, predictions)
        shares = np.clip(np.asarray(predictions, float), 1e-4, 1)
        return log_loss(self.y_test, shares / shares.sum(axis=1, keepdims=True), labels=np.unique(self.y))


def _split(X, y, n_rows, is_regression=False):
    return Problem(X[:n_rows], X[n_rows:], y[:n_rows], y[n_rows:], is_regression)


def _test_rows(n_columns):
    return min(TEST_ROWS, 20_000_000 // n_columns)


def classes(n_rows, n_columns, n_classes=2, missing=0.0, weighted=False):
    X, y = make_classification(
        n_rows + _test_rows(n_columns),
        n_columns,
        n_informative=min(max(n_columns // 2, 8), 50),
        n_classes=n_classes,
        n_clusters_per_class=max(2, 16 // n_classes),
        flip_y=0.1,
        random_state=0,
    )
    X, rng = X.astype(np.float32), np.random.default_rng(0)
    if missing:
        X[rng.random(X.shape) < missing] = np.nan
    return _split(X, y, n_rows)._replace(weight=rng.gamma(4, 0.25, n_rows) if weighted else None)


def amounts(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows + _test_rows(n_columns), n_columns), np.float32)
    used = X[:, : min(n_columns, 12)]
    y = np.sin(used * 2).sum(axis=1) + (used[:, 1:] * used[:, :-1])[:, ::2].sum(axis=1) + rng.standard_normal(len(X))
    return _split(X, y, n_rows, True)


def categories(n_rows, n_columns, n_levels):
    """Levels of Zipf-like frequency, each with an effect of its own."""
    rng = np.random.default_rng(0)
    chance = 1 / np.arange(2, n_levels + 2)
    codes = rng.choice(n_levels, (n_rows + TEST_ROWS, n_columns), p=chance / chance.sum())
    score = rng.standard_normal((n_levels, n_columns))[codes, np.arange(n_columns)].sum(axis=1) * 2 / n_columns**0.5
    y = (score - score.mean() + rng.logistic(size=len(score)) > 0).astype(int)
    return _split(pd.DataFrame({f"c{i}": pd.Categorical(column) for i, column in enumerate(codes.T)}), y, n_rows)


def one_hot(n_rows, n_columns, n_levels):
    def encode(frame):
        columns = np.column_stack([frame[name].cat.codes for name in frame]) + np.arange(n_columns) * n_levels
        starts = np.arange(len(frame) + 1) * n_columns
        return sparse.csr_matrix(
            (np.ones(columns.size, np.float32), columns.ravel(), starts), (len(frame), n_columns * n_levels)
        )

    return categories(n_rows, n_columns, n_levels).converted(encode)


def words(n_rows, n_words, length=60):
    """Word counts, with a label that depends on the more common words."""
    rng, total = np.random.default_rng(0), n_rows + 20_000
    chance = 1 / np.arange(10, n_words + 10)
    drawn = rng.choice(n_words, total * length, p=chance / chance.sum())
    X = sparse.csr_matrix(
        (np.ones(len(drawn), np.float32), (np.repeat(np.arange(total), length), drawn)), (total, n_words)
    )
    score = X @ (rng.standard_normal(n_words) * (np.arange(n_words) < 1000)) / 2
    return _split(X, (score - score.mean() + rng.logistic(size=total) > 0).astype(int), n_rows)


def read_set(folder, name):
    frame = pd.read_parquet(Path(folder) / f"{name}.parquet")
    y = frame.pop("target")
    X = frame.drop(columns=["qid", "Exposure"], errors="ignore")
    return X, y.to_numpy(float) if name in REGRESSION_SETS else np.unique(np.asarray(y), return_inverse=True)[1]


def public(folder, name, seed=0, above=None):
    """A shuffled 75/25 split. With `above`, the task is whether the target exceeds it."""
    X, y = read_set(folder, name)
    y, is_regression = (y, name in REGRESSION_SETS) if above is None else ((y > above).astype(int), False)
    return Problem(*train_test_split(X, y, random_state=seed, stratify=None if is_regression else y), is_regression)


def in_order(folder, name):
    """A regression set as it is stored, with every tenth row for testing."""
    X, y = read_set(folder, name)
    is_test = np.arange(len(y)) % 10 == 0
    return Problem(X[~is_test], X[is_test], y[~is_test], y[is_test], True)


def as_numbers(X):
    """For peers that take no categories. It is not timed."""
    if not isinstance(X, pd.DataFrame):
        return X
    return X.apply(lambda column: column.cat.codes if column.dtype == "category" else column).to_numpy(np.float32)
