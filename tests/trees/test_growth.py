import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from ensemblekit import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from ensemblekit.criteria import SquaredError
from ensemblekit.trees import grower
from tests.helpers import messy_columns, outputs, tree_classifier, tree_regressor
from tests.trees.reference import fitted_values


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("n_rows", "n_jobs"), [(150, 1), (2500, 1), (30_000, 3)], ids=["from rows", "stored", "packed, shared"]
)
@pytest.mark.parametrize("task", ["amounts", "two classes"])
def test_trees_agree_with_the_naive_reference(seed, n_rows, n_jobs, task):
    rng = np.random.default_rng(seed)
    X, signal, categorical = messy_columns(rng, n_rows)
    y, weight = signal + rng.normal(size=n_rows), rng.gamma(2, size=n_rows)
    controls = {"max_leaf_nodes": 7, "category_smoothing": 0, "categorical_features": categorical, "n_jobs": n_jobs}
    model, y = (
        (tree_regressor(**controls), y)
        if task == "amounts"
        else (tree_classifier(**controls), (y > y.mean()).astype(int))
    )
    response = y[:, None] if task == "amounts" else np.eye(2)[y]
    expected = fitted_values(X, np.isin(range(6), categorical), response, weight, 7)
    assert_allclose(outputs(model.fit(X, y, weight), X).reshape(expected.shape), expected, atol=1e-9)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("task", ["seven classes", "two targets", "five targets"])
def test_wide_responses_agree_with_the_naive_reference(seed, task):
    rng = np.random.default_rng(seed)
    X, signal, _ = messy_columns(rng, 600)
    weight, controls = rng.gamma(2, size=600), {"max_leaf_nodes": 9, "min_samples_leaf": 5}
    if task == "seven classes":
        y = np.digitize(signal + rng.normal(0, 0.2, 600), np.quantile(signal, np.arange(1, 7) / 7))
        model, response = tree_classifier(**controls), np.eye(7)[y]
    else:
        width = 2 if task == "two targets" else 5
        y = response = signal[:, None] * rng.normal(size=width) + rng.normal(size=(600, width))
        model = tree_regressor(**controls)
    assert_allclose(
        outputs(model.fit(X, y, weight), X), fitted_values(X, [False] * 6, response, weight, 9, 5), atol=1e-9
    )


def test_l2_penalty_changes_the_splits_as_in_the_reference(rng):
    X, signal, _ = messy_columns(rng, 300)
    y = signal - signal.mean()
    found = tree_regressor(max_leaf_nodes=12, criterion=SquaredError(l2_regularization=30)).fit(X, y).predict(X)
    assert_allclose(found, fitted_values(X, [False] * 6, y[:, None], np.ones(300), 12, l2=30)[:, 0], atol=1e-9)


@pytest.mark.parametrize(
    "controls",
    [
        {},
        {"max_depth": 4},
        {"max_leaf_nodes": 15},
        {"min_samples_leaf": 7},
        {"min_samples_leaf": 0.05},
        {"min_samples_split": 30},
        {"min_weight_fraction_leaf": 0.04},
        {"min_impurity_decrease": 0.01},
        {"ccp_alpha": 0.01},
    ],
    ids=str,
)
@pytest.mark.parametrize("criterion", ["squared_error", "gini", "entropy"])
def test_exact_trees_agree_with_scikit_learn(rng, amounts, four_classes, controls, criterion):
    ours, theirs = (
        (tree_regressor, DecisionTreeRegressor)
        if criterion == "squared_error"
        else (tree_classifier, DecisionTreeClassifier)
    )
    X, y = amounts if criterion == "squared_error" else four_classes
    X, weight = X.astype(np.float32), rng.uniform(0.5, 2, len(y))
    expected = outputs(theirs(criterion=criterion, random_state=0, **controls).fit(X, y, weight), X)
    assert_allclose(
        outputs(ours(criterion=criterion, max_bins=None, **controls).fit(X, y, weight), X), expected, atol=1e-9
    )


def test_exact_trees_on_very_many_distinct_values(rng):
    X, y = rng.normal(size=(5000, 2)), rng.normal(size=5000)
    assert_array_equal(tree_regressor(max_bins=None).fit(X, y).predict(X), y)


def test_a_split_without_gain_is_made_if_later_ones_have_it():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (500, 1))
    y = X[:, 0] ^ X[:, 1]
    assert_array_equal(tree_classifier().fit(X, y).predict(X), y)
    assert_array_equal(tree_regressor().fit(X, y).predict(X), y)


def test_a_node_of_equal_targets_is_not_split(rng):
    X = rng.normal(size=(3000, 3)).round(1)
    model = tree_regressor().fit(X, np.where(X[:, 0] > 0, 0.1, 0.7), rng.random(3000))
    assert len(model.members_[0].values) == 2


def test_running_out_of_stored_histograms_changes_nothing(rng, monkeypatch):
    X, y, _ = messy_columns(rng, 20_000)
    expected = GradientBoostingRegressor(n_estimators=3).fit(X, y).predict(X)
    monkeypatch.setattr(grower, "HISTOGRAM_BYTES", 0)
    assert_array_equal(GradientBoostingRegressor(n_estimators=3).fit(X, y).predict(X), expected)


@pytest.mark.parametrize("splitter", ["best", "random"])
@pytest.mark.parametrize("n_classes", [0, 2, 7])
@pytest.mark.parametrize("min_samples_leaf", [1, 3])
def test_the_quicker_ways_change_no_tree(rng, monkeypatch, splitter, n_classes, min_samples_leaf):
    X, y, categorical = messy_columns(rng, 1500)
    X, weight = np.c_[X, rng.normal(size=(1500, 30)).round(2)], rng.gamma(2, size=1500)
    y = np.digitize(y, np.quantile(y, np.arange(1, n_classes) / n_classes)) if n_classes else y
    make = tree_classifier if n_classes else tree_regressor
    model = make(categorical_features=categorical, splitter=splitter, min_samples_leaf=min_samples_leaf)
    quick = model.set_params(random_state=0).fit(X, y, weight).members_[0].shape.splits
    usual_rules, plain = grower.rules_for, {"draws_cuts_first": False, "max_rows_screened": 0, "stores_pairs": False}
    monkeypatch.setattr(grower, "rules_for", lambda *given: usual_rules(*given)._replace(**plain))
    assert_array_equal(model.fit(X, y, weight).members_[0].shape.splits, quick)


def test_a_count_and_a_weight_share_a_cell_without_overflow(rng):
    """The largest table for its number of count bits, with weights that total just under a power of two."""
    n_rows = 2**13 - 1
    X, weight = rng.integers(0, 2, (n_rows, 1)), np.r_[2.0**20 / 1.0124, np.full(n_rows - 1, 1e-30)]
    X[0], y = 0, rng.normal(size=n_rows)
    model = tree_regressor().fit(X, y + 10 * X[:, 0], weight)
    assert_allclose(model.predict([[0], [1]]), [y[0], 10 + y[X[:, 0] == 1].mean()])


@pytest.mark.parametrize("max_leaf_nodes", [20, 400])
def test_predicting_in_batches_and_row_by_row_finds_the_training_leaves(rng, max_leaf_nodes):
    X, y, categorical = messy_columns(rng, 9000)
    model = tree_regressor(max_leaf_nodes=max_leaf_nodes, categorical_features=categorical).fit(X, y)
    predicted = model.predict(X)
    _, leaf = np.unique(predicted, return_inverse=True)
    assert_allclose(predicted, (np.bincount(leaf, y) / np.bincount(leaf))[leaf])
    assert_array_equal([model.predict(row[None])[0] for row in X[:40]], predicted[:40])


@pytest.mark.parametrize(
    "model",
    [
        GradientBoostingClassifier(n_estimators=5, min_samples_leaf=3),
        GradientBoostingRegressor(n_estimators=5, subsample=0.7, max_features_per_tree=0.5, random_state=0),
        RandomForestClassifier(4, random_state=0),
        RandomForestRegressor(2, random_state=0, max_features=0.5),
    ],
    ids=repr,
)
@pytest.mark.parametrize("n_classes", [2, 5])
def test_sparse_input_gives_the_dense_model(rng, model, n_classes):
    density = np.r_[0.9, 0.4, np.full(150, 0.02)]
    X = rng.normal(size=(2000, 152)).round(1) * (rng.random((2000, 152)) < density)
    X[rng.random(X.shape) < 0.001] = np.nan
    y = np.digitize(np.nansum(X[:, :30], axis=1), np.linspace(-1, 1, n_classes + 1)[1:-1])
    weight = rng.integers(1, 4, 2000)
    expected = outputs(model.fit(X, y, weight), X)
    assert_array_equal(outputs(model, sparse.csc_array(X)), expected)
    assert_array_equal(outputs(model.fit(sparse.csr_matrix(X), y, weight), X), expected)


@pytest.mark.parametrize("min_samples_leaf", [1, 10, 39, 40])
def test_sparse_columns_are_cut_as_soon_as_they_fill_a_leaf(rng, min_samples_leaf):
    X = np.repeat(np.eye(41, 40), [*rng.permutation(40), 1000], axis=0)  # 0 to 39 values each, and no row has two
    y = X @ rng.uniform(1, 2, 40)
    model = GradientBoostingRegressor(n_estimators=5, max_leaf_nodes=60, min_samples_leaf=min_samples_leaf)
    expected = model.fit(X, y).predict(X)
    assert_array_equal(model.fit(sparse.csr_array(X), y).predict(X), expected)
    assert_array_equal(model.feature_importances_ > 0, X.sum(axis=0) >= min_samples_leaf)


def test_oblique_splits_follow_a_diagonal_better_than_straight_ones(rng):
    X = rng.normal(size=(2300, 3)) * [1, 1000, 0.001]
    y = X @ [1, 0.001, 1000] > 0
    errors = [
        1
        - RandomForestClassifier(50, combine_features=size, max_features=3, random_state=0)
        .fit(X[:300], y[:300])
        .score(X[300:], y[300:])
        for size in (3, None)
    ]
    assert errors[0] < 0.6 * errors[1]


def test_an_oblique_tree_predicts_its_training_rows_with_missing_values_and_categories(rng):
    X, y, categorical = messy_columns(rng, 500)
    X = np.column_stack([X, rng.normal(size=(500, 3))])
    model = tree_regressor(combine_features=4, categorical_features=categorical).fit(X, y)
    assert_allclose(model.predict(X), y)


def test_boosting_prefers_a_weak_signal_to_a_noise_column_of_many_levels(rng):
    X = np.column_stack([rng.integers(0, 100, 4000), rng.integers(0, 2, 4000)])
    y = rng.normal(size=4000) + 0.22 * X[:, 1]
    model = GradientBoostingRegressor(n_estimators=1, max_depth=1, categorical_features=[0])
    chosen = [
        model.set_params(category_penalty=penalty).fit(X, y).members_[0].shape.splits[0, 2] for penalty in (0, 0.5)
    ]
    assert chosen == [0, 1]


def test_sorted_rows_give_the_model_of_shuffled_ones(rng):
    X, y, _ = messy_columns(rng, 30_001)
    order, model = np.argsort(X[:, 1]), GradientBoostingRegressor(n_estimators=3, n_jobs=3)
    assert_allclose(model.fit(X[order], y[order]).predict(X), model.fit(X, y).predict(X), atol=1e-12)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_a_node_draws_on_until_it_finds_the_one_column_that_varies(rng, convert):
    X = np.zeros((60, 700))
    X[:, 431] = rng.permutation(60)
    y = X[:, 431] % 2
    assert_array_equal(tree_classifier(max_features=1).fit(convert(X), y).predict(convert(X)), y)


@pytest.mark.parametrize("n_columns", [3, 9, 70])
@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_any_number_of_columns_in_a_batch_agrees_with_the_naive_reference(rng, n_columns, n_classes):
    X = np.column_stack([rng.integers(0, rng.choice([1, 2, 7, 200]), 120) for _ in range(n_columns)]).astype(float)
    X[:, -1], weight = rng.permutation(120), rng.gamma(2, size=120)
    y = rng.integers(n_classes, size=120) if n_classes else rng.normal(size=120)
    model = (tree_classifier if n_classes else tree_regressor)(max_leaf_nodes=10, min_samples_leaf=4)
    response = np.eye(n_classes)[y] if n_classes else y[:, None]
    expected = fitted_values(X, [False] * n_columns, response, weight, 10, 4)
    assert_allclose(outputs(model.fit(X, y, weight), X).reshape(expected.shape), expected, atol=1e-9)
