"""The bias–variance decomposition, measured by fitting many training sets."""

from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing, indexable

from ensemblekit.contracts import Array, DataError, Floats, Ints, integer, size_of
from ensemblekit.contracts.validators import is_number
from ensemblekit.data.sources import read_table
from ensemblekit.data.targets import class_numbers, per_row, read_labels
from ensemblekit.diagnostics.truth import Truth
from ensemblekit.estimators.common import choice
from ensemblekit.estimators.options import seed_from


class BiasVariance(NamedTuple):
    """An expected loss and its terms: `loss = bias + net_variance`.

    Attributes:
        loss: The mean over training sets and test rows.
        bias: The loss of the main prediction, which is the mean or the most common label. Under squared loss it is
            the squared bias. It includes the noise in the test targets.
        variance: The loss of one fit's prediction against the main one.
        net_variance: Under squared loss, the variance. Under 0-1 loss it is less, because straying from a wrong main
            prediction can hit the right label.

    >>> BiasVariance(loss=3.0, bias=1.0, variance=2.0, net_variance=2.0).variance
    2.0
    """

    loss: float
    bias: float
    variance: float
    net_variance: float


def bias_variance(
    estimator: Any,
    X: Any,
    y: Any,
    X_test: Any,
    y_test: Any,
    *,
    loss: str | None = None,
    n_fits: int = 20,
    train_size: float = 0.5,
    sample_weight_test: Any = None,
    random_state: Any = None,
    **per_row_data: Any,
) -> BiasVariance:
    """Fit copies of an estimator to random subsets of the rows, and split their test loss into bias and variance.

    The subsets don't overlap as long as the rows last. If they last for all fits, the terms are those of independent
    training sets. Otherwise the variance that the subsets share counts as bias, so use the result to compare models.

    Args:
        estimator: One of ours, or any scikit-learn estimator. Each copy gets its own seed.
        X: The rows to draw training sets from.
        y: Their targets.
        X_test: Other rows.
        y_test: Their targets. With simulated data, pass them without noise to get the bias alone.
        loss: `"squared"` or `"zero_one"`; by default the first for regressors and the second for classifiers.
            A classifier's squared loss is that of its probabilities, summed over the classes.
        n_fits: The number of training sets.
        train_size: The share or number of rows in each.
        sample_weight_test: The test rows' weights.
        random_state: The seed of the subsets and of the fits.
        **per_row_data: Arguments of `fit` with a value for each row, such as `sample_weight`.

    >>> from sklearn.datasets import make_friedman1
    >>> from ensemblekit import BaggingRegressor
    >>> X, y = make_friedman1(1200, random_state=0)
    >>> data = X[:1000], y[:1000], X[1000:], y[1000:]
    >>> tree, bagged = (bias_variance(BaggingRegressor(n_estimators=n), *data, n_fits=5) for n in (1, 20))
    >>> bagged.variance < tree.variance / 2
    True
    """
    n_rows, has_classes = read_table(X).n_rows, is_classifier(estimator)
    losses = {"zero_one": False, "squared": True} if has_classes else {"squared": True}
    is_squared = choice("loss", next(iter(losses)) if loss is None else loss, losses)
    integer(2).check("n_fits", n_fits)
    if not (is_number(train_size) and 0 < train_size <= (n_rows if isinstance(train_size, Integral) else 1)):
        raise DataError(f"train_size must be a share, or a count of at most {n_rows} rows, not {train_size!r}.")
    given = {name: per_row(values, name, n_rows) for name, values in per_row_data.items() if values is not None}
    y = per_row(y, "y", n_rows)
    classes = read_labels(y, "y", n_rows, None)[0] if has_classes else None
    truth = Truth.read(y_test, sample_weight_test, read_table(X_test).n_rows, classes)
    rng = np.random.default_rng(seed_from(random_state))
    models = (
        _reseeded(estimator, rng).fit(_take(X, rows), y[rows], **_take(given, rows))
        for rows in _subsets(n_rows, size_of(train_size, n_rows), n_fits, rng)
    )
    if classes is None:
        return _squared(np.stack([truth.residuals(model.predict(X_test)[truth.rows]) for model in models]), truth)
    if is_squared:
        one_hot = truth.y[:, None] == np.arange(len(classes))
        return _squared(np.stack([_shares(model, X_test, classes)[truth.rows] - one_hot for model in models]), truth)
    labels = [class_numbers(model.predict(X_test)[truth.rows].tolist(), classes) for model in models]
    return _zero_one(np.stack(labels), len(classes), truth)


def _squared(residuals: Floats, truth: Truth) -> BiasVariance:
    """The mean of a few fits varies too. `ddof=1` moves that share from the bias to the variance, where it belongs."""
    loss = truth.mean(np.mean(residuals**2, axis=0))
    variance = truth.mean(residuals.var(axis=0, ddof=1))
    return BiasVariance(loss, loss - variance, variance, variance)


def _zero_one(labels: Ints, n_classes: int, truth: Truth) -> BiasVariance:
    """Domingos's decomposition. Labels that tie for the most common share the part of main prediction."""
    rows = np.arange(labels.shape[1])
    counts = np.zeros((n_classes, len(rows)), np.int64)
    np.add.at(counts, (labels, rows), 1)
    is_main = counts == counts.max(axis=0)
    loss = truth.mean(1 - counts[truth.y, rows] / len(labels))
    bias = truth.mean(1 - is_main[truth.y, rows] / is_main.sum(axis=0))
    return BiasVariance(loss, bias, truth.mean(1 - counts.max(axis=0) / len(labels)), loss - bias)


def _subsets(n_rows: int, size: int, n_fits: int, rng: np.random.Generator) -> Iterator[Ints]:
    left = np.empty(0, np.intp)
    for _ in range(n_fits):
        left = left if len(left) >= size else rng.permutation(n_rows)
        yield np.sort(left[:size])
        left = left[size:]


def _take(X: Any, rows: Ints) -> Any:
    if isinstance(X, Mapping) and not hasattr(X, "tocsr"):
        return {name: _take(column, rows) for name, column in X.items()}
    return _safe_indexing(indexable(X)[0], rows)


def _reseeded(estimator: Any, rng: np.random.Generator) -> Any:
    """An algorithm's own random draws are part of its variance."""
    seeds = [name for name in estimator.get_params() if name.rpartition("__")[2] == "random_state"]
    return clone(estimator).set_params(**{name: int(rng.integers(2**31)) for name in seeds})


def _shares(model: Any, X: Any, classes: Array) -> Floats:
    """A training set may lack a class, whose probability is then 0."""
    own = model.predict_proba(X)
    shares = np.zeros((len(own), len(classes)))
    shares[:, class_numbers(model.classes_.tolist(), classes)] = own
    return shares
