import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.stats import binom
from sklearn.datasets import make_friedman1
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression

import ensemblekit as ek
from ensemblekit.diagnostics import bias_variance
from ensemblekit.learners import Cart
from tests.helpers import tree_regressor


def test_recovers_the_known_terms_of_a_small_tree(rng):
    """Eight leaves go to the large steps and miss the small one: bias 0.5², and the variance of a mean of about 20."""
    cells = np.array([[large, small] for large in range(8) for small in range(2)])
    X = cells[rng.integers(16, size=160 * 250)]
    y = X @ [20, 1] + rng.normal(0, 2, len(X))
    tree = tree_regressor(n_jobs=1, max_leaf_nodes=8)
    found = bias_variance(tree, X, y, cells, cells @ [20, 1], n_fits=250, train_size=160, random_state=0)
    sizes = np.arange(1, 161)
    variance = (2**2 + 0.5**2) * np.sum(binom.pmf(sizes, 160, 1 / 8) / sizes)
    assert found.bias == pytest.approx(0.25, abs=0.005)
    assert found.variance == pytest.approx(variance, rel=0.1)  # three standard errors
    assert found.loss == pytest.approx(found.bias + found.net_variance)


def test_a_few_fits_leave_an_unbiased_model_without_bias(rng):
    X = rng.normal(size=(3 * 400, 100))
    found = bias_variance(LinearRegression(), X, rng.normal(size=1200), X, np.zeros(1200), n_fits=3, train_size=400)
    assert abs(found.bias) < 0.15 * found.variance  # the plain squared mean would be half of it


def test_recovers_the_known_terms_of_a_majority_label(rng):
    X, y = np.zeros((5 * 600, 1)), np.where(rng.random(5 * 600) < 0.6, "a", "b")
    says_b = binom.cdf(2, 5, np.mean(y == "a"))
    found = bias_variance(
        DummyClassifier(), X, y, X[:4], ["a", "a", "a", "b"], n_fits=600, train_size=5, random_state=0
    )
    assert found.bias == 0.25
    assert found.variance == pytest.approx(says_b, abs=0.04)
    assert found.net_variance == pytest.approx((0.75 - 0.25) * found.variance)


def test_squared_loss_of_probabilities_when_a_training_set_lacks_a_class():
    X, y = np.zeros((2, 1)), ["a", "b"]
    found = bias_variance(DummyClassifier(), X, y, X[:1], ["a"], loss="squared", n_fits=2, train_size=1)
    assert (found.loss, found.variance) == (1, 1)


@pytest.mark.parametrize("has_classes", [False, True])
def test_bagging_lowers_the_variance_and_boosting_the_bias(has_classes, rng):
    X, clean = make_friedman1(2500, 5, random_state=0)
    y = clean + rng.normal(size=len(clean))
    y, clean = (y > 14, clean > 14) if has_classes else (y, clean)
    estimator = ek.EnsembleClassifier if has_classes else ek.EnsembleRegressor
    data = X[:2000], y[:2000], X[2000:], clean[2000:]

    def terms(recipe):
        return bias_variance(estimator(recipe, n_jobs=1), *data, n_fits=8, train_size=250, random_state=0)

    tree = terms(ek.Parallel(learner="cart", n_estimators=1))
    bagged = terms(ek.Parallel(learner="cart", sampler="bootstrap", n_estimators=20))
    stump = terms(ek.Parallel(learner="stump", n_estimators=1))
    loss = "logistic" if has_classes else "squared"
    boosted = terms(ek.Stagewise(learner="stump", loss=loss, step="newton", learning_rate=0.5, n_estimators=40))
    assert bagged.variance < 0.75 * tree.variance
    assert boosted.bias < 0.5 * stump.bias


@pytest.mark.parametrize(
    "table",
    [pd.DataFrame, pl.DataFrame, sparse.coo_array, np.ndarray.tolist, lambda X: dict(zip("abc", X.T, strict=True))],
)
def test_every_kind_of_table_gives_the_same_terms(table, rng):
    X, weight = rng.normal(size=(60, 3)), rng.integers(0, 3, 60)
    y = pd.Series(X[:, 0] + rng.normal(size=60), index=range(100, 160))
    model = ek.BaggingRegressor(Cart(max_depth=2), 2)
    options = {"n_fits": 2, "random_state": 0, "sample_weight": weight}
    assert bias_variance(model, table(X), y, table(X), y, **options) == bias_variance(model, X, y, X, y, **options)


def test_test_weights_are_repeated_rows(amounts):
    (X, y), counts = amounts, np.arange(400) % 3
    rows = np.repeat(np.arange(400), counts)
    weighted = bias_variance(LinearRegression(), X, y, X, y, sample_weight_test=counts, n_fits=2, random_state=0)
    assert weighted == pytest.approx(
        bias_variance(LinearRegression(), X, y, X[rows], y[rows], n_fits=2, random_state=0)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"loss": "zero_one"}, "loss must be 'squared'"),
        ({"n_fits": 1}, "n_fits"),
        ({"train_size": 401}, "at most 400 rows"),
        ({"train_size": 1.5}, "train_size"),
        ({"sample_weight": [1, 2]}, "sample_weight has 2"),
    ],
)
def test_bad_options(amounts, options, message):
    with pytest.raises(ValueError, match=message):
        bias_variance(LinearRegression(), *amounts, *amounts, **options)
