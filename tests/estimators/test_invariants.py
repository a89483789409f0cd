"""What must not matter, on generated data with missing values, categories and weights."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

import ensemblekit as ek
from ensemblekit.learners import Cart
from tests.helpers import PRESETS, messy_columns, outputs

DETERMINISTIC = [
    ek.AdaBoostClassifier(Cart(max_depth=2), n_estimators=8),
    ek.AdaBoostClassifier(n_estimators=8, algorithm="real"),
    ek.AdaBoostRegressor(n_estimators=5, resample=False),
    ek.GradientBoostingClassifier(n_estimators=6, max_leaf_nodes=6, min_samples_leaf=1),
    *(
        ek.GradientBoostingRegressor(loss=loss, n_estimators=6, max_leaf_nodes=6, min_samples_leaf=1)
        for loss in ("squared_error", "huber", "quantile", "poisson")
    ),
    ek.VotingRegressor([("tree", Cart(max_depth=4))]),
]
seeds, few = st.integers(0, 2**31), settings(max_examples=6)


def problem(model, seed, n_rows=700):
    rng = np.random.default_rng(seed)
    X, signal, categorical = messy_columns(rng, n_rows)
    X, y = np.column_stack([X, rng.normal(size=n_rows)]), np.abs(signal + rng.normal(size=n_rows))
    y = np.minimum(y.astype(int), 1 + seed % 3) if hasattr(model, "predict_proba") else y
    return clone(model).set_params(categorical_features=categorical), X, y, rng


@pytest.mark.parametrize("model", DETERMINISTIC, ids=repr)
@few
@given(seeds)
def test_row_order(model, seed):
    model, X, y, rng = problem(model, seed)
    order, weight = rng.permutation(len(y)), rng.gamma(3, size=len(y))
    assert_allclose(
        outputs(clone(model).fit(X[order], y[order], weight[order]), X), outputs(model.fit(X, y, weight), X), atol=1e-10
    )


@pytest.mark.parametrize("model", [model for model in DETERMINISTIC if "quantile" not in repr(model)], ids=repr)
@few
@given(seeds)
def test_column_order(model, seed):
    """Random weights keep different splits from tying, and splits that tie treat the training rows alike."""
    model, X, y, rng = problem(model, seed)
    weight, expected = rng.gamma(3, size=len(y)), clone(model)
    model.set_params(categorical_features=[6 - column for column in model.categorical_features])
    assert_allclose(
        outputs(model.fit(X[:, ::-1], y, weight), X[:, ::-1]), outputs(expected.fit(X, y, weight), X), atol=1e-10
    )


@pytest.mark.parametrize("model", DETERMINISTIC, ids=repr)
@few
@given(seeds)
def test_integer_weights_are_repeated_rows(model, seed):
    model, X, y, rng = problem(model, seed)
    counts = rng.integers(0, 4, len(y))
    assert_allclose(
        outputs(clone(model).fit(X, y, counts), X),
        outputs(model.fit(X.repeat(counts, axis=0), y.repeat(counts)), X),
        atol=1e-7,
    )


@pytest.mark.parametrize(
    "model", [*PRESETS, ek.GradientBoostingRegressor(subsample=0.5, early_stopping=True, random_state=0)], ids=repr
)
@few
@given(seeds)
def test_a_row_of_weight_zero_is_deleted(model, seed):
    model, X, y, rng = problem(model, seed)
    kept = rng.random(len(y)) < 0.7
    X[~kept] *= 1000
    assert_array_equal(outputs(clone(model).fit(X, y, kept), X[kept]), outputs(model.fit(X[kept], y[kept]), X[kept]))


@pytest.mark.parametrize("model", PRESETS, ids=repr)
@few
@given(seeds)
def test_sparse_equals_dense_and_probabilities_sum_to_one(model, seed):
    model, X, y, rng = problem(model, seed)
    X = np.column_stack([X, rng.random((len(y), 90)) < 0.01])
    expected = outputs(model.set_params(categorical_features=None).fit(X, y), X)
    assert_array_equal(outputs(model.fit(sparse.csr_array(X), y), sparse.csr_array(X)), expected)
    if hasattr(model, "predict_proba"):
        assert expected.min() >= 0
        assert_allclose(expected.sum(axis=1), 1)


@pytest.mark.parametrize(
    "model",
    [
        *PRESETS,
        ek.GradientBoostingRegressor(
            loss="absolute_error", n_estimators=4, subsample=0.5, max_features=0.5, random_state=0
        ),
        ek.GradientBoostingClassifier(n_estimators=3, max_bins=None, max_features_per_tree=0.6, random_state=0),
        ek.RandomForestRegressor(1, combine_features=2, min_samples_leaf=30, random_state=0),
    ],
    ids=repr,
)
@settings(max_examples=2)
@given(seeds)
def test_threads_change_nothing(model, seed):
    model, X, y, rng = problem(model, seed, 60_000)
    weight = rng.gamma(3, size=len(y))
    one, *others = (outputs(model.set_params(n_jobs=n_jobs).fit(X, y, weight), X[:10_000]) for n_jobs in (1, 2, 5))
    assert_array_equal(others, [one, one])


@pytest.mark.parametrize("model", PRESETS, ids=repr)
@few
@given(seed=seeds)
def test_saved_equals_loaded(model, tmp_path, seed):
    model, X, y, rng = problem(model, seed)
    ek.save(model.fit(X, y, rng.gamma(3, size=len(y))), tmp_path / "model")
    fresh = rng.permuted(X, axis=0)
    assert_array_equal(outputs(ek.load(tmp_path / "model"), fresh), outputs(model, fresh))
