import gc
import sys
import weakref
from itertools import combinations
from math import comb

import numpy as np
import pytest
import shap
from matplotlib import pyplot
from scipy import sparse
from scipy.special import roots_sh_legendre
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import ensemblekit as ek
from ensemblekit.inspection import explanation, shapley
from ensemblekit.learners import Cart
from tests.helpers import tree_classifier, tree_regressor
from tests.inspection.cases import OTHERS, REFUSED, SUMS, fitted, listed_trees, new_rows, next_node, raw_scores


def expected_output(nodes, number, row, known, model):
    """With the columns outside `known` averaged out by the training weights."""
    node = nodes[number]
    if node["left"] < 0:
        return np.array([value for name, value in node.items() if name.startswith("value")])
    if node["column"] in known:
        return expected_output(nodes, next_node(node, row, model), row, known, model)
    children = node["left"], node["right"]
    return sum(nodes[at]["share"] * expected_output(nodes, at, row, known, model) for at in children) / node["share"]


def by_brute_force(model, row):
    names, n_scores = list(row), len(model.ensemble_.start)
    subsets = [frozenset(subset) for size in range(len(names) + 1) for subset in combinations(names, size)]
    worth = {subset: np.zeros(n_scores) for subset in subsets}
    for nodes in listed_trees(model):
        outputs = slice(None) if nodes[0]["output"] < 0 else [nodes[0]["output"]]
        for subset in subsets:
            worth[subset][outputs] += nodes[0]["weight"] * expected_output(nodes, 0, row, subset, model)
    values = [
        sum(
            (worth[known | {name}] - worth[known]) / comb(len(names) - 1, len(known))
            for known in worth
            if name not in known
        )
        for name in names
    ]
    values = np.array(values) / len(names)
    return (np.diff(values) if hasattr(model, "classes_") and n_scores == 2 else values).squeeze()


def assert_adds_up(model, X, explained=None):
    explained = model.explain(X) if explained is None else explained
    np.testing.assert_allclose(explained.values.sum(axis=1) + explained.base_values, raw_scores(model, X), 0, 1e-9)


@pytest.mark.parametrize("name", SUMS)
def test_values_are_shapley_values_and_add_up(name):
    model, X = fitted(name), new_rows(300)
    explained = model.explain(X)
    assert_adds_up(model, X, explained)
    for index in (0, X["age"].isna().argmax(), X["size"].isna().argmax()):
        np.testing.assert_allclose(explained.values[index], by_brute_force(model, X.iloc[index].to_dict()), 0, 1e-10)


@pytest.mark.parametrize("name", ["boosting, three classes", "extra trees, shared leaves", "bagged boosting"])
def test_a_loaded_model_explains_alike(name, tmp_path):
    ek.save(fitted(name), tmp_path / "model.ek")
    loaded, X = ek.load(tmp_path / "model.ek"), new_rows(20)
    np.testing.assert_array_equal(loaded.explain(X).values, fitted(name).explain(X).values)
    np.testing.assert_array_equal(loaded.apply(X), fitted(name).apply(X))
    np.testing.assert_array_equal(loaded.feature_importances_, fitted(name).feature_importances_)


@pytest.mark.parametrize("estimator", [DecisionTreeRegressor(random_state=0), DecisionTreeClassifier(random_state=0)])
def test_scikit_learn_trees_match_shap(estimator, four_classes):
    X, y = four_classes
    X = np.where(X > 2, np.nan, X)
    voting = ek.VotingRegressor if isinstance(estimator, DecisionTreeRegressor) else ek.VotingClassifier
    model = voting([("tree", estimator)]).fit(X, y)
    theirs = shap.TreeExplainer(model.members_[0].estimator).shap_values(X)
    np.testing.assert_allclose(model.explain(X).values, theirs, atol=1e-6)


def test_values_depend_on_neither_threads_nor_batches(amounts, monkeypatch):
    monkeypatch.setattr(shapley, "SPLITS_PER_BATCH", 500)
    X, y = amounts
    model = ek.RandomForestRegressor(10, n_jobs=3).fit(X, y)
    together = model.explain(X)
    assert_adds_up(model, X, together)
    np.testing.assert_array_equal(model.set_params(n_jobs=1).explain(X).values, together.values)
    np.testing.assert_array_equal(model.explain(X[7:8]).values, together.values[7:8])
    assert model.explain(X[:0]).shape == (0, 8)


def test_sparse_rows_are_explained_as_dense_ones(rng):
    X = sparse.random_array((300, 200), density=0.03, rng=rng, format="csr")
    model = ek.RandomForestRegressor(3).fit(X, X[:, :40].sum(axis=1))
    assert_adds_up(model, X)
    np.testing.assert_array_equal(model.explain(X).values, model.explain(X.toarray()).values)


def test_a_tree_5000_levels_deep():
    X, y = np.arange(5000.0)[:, None], np.arange(5000) % 2
    model = tree_classifier(max_bins=None).fit(X, y)
    assert model.trees_to_dataframe()["depth"].max() == 4999
    assert_adds_up(model, X[::100])
    assert model.trees_to_text().count("\n") == 9999


def test_a_path_through_hundreds_of_columns(monkeypatch):
    """Long paths get fewer points than would be exact, but enough for float64."""
    X, y = np.eye(300), 0.99 ** np.arange(300) * (-1) ** np.arange(300)
    rows = np.random.default_rng(0).random((20, 300)) < np.geomspace(0.001, 1, 20)[:, None]
    model = tree_regressor().fit(X, y)
    found = model.explain(rows)
    assert_adds_up(model, rows, found)
    monkeypatch.setattr(shapley, "quadrature", lambda n_columns: np.column_stack(roots_sh_legendre(n_columns)))
    np.testing.assert_allclose(found.values, tree_regressor().fit(X, y).explain(rows).values, 0, 1e-12)


def test_weights_of_very_different_sizes(amounts):
    X, y = amounts
    assert_adds_up(tree_regressor().fit(X, y, 10.0 ** np.random.default_rng(0).uniform(-12, 0, len(y))), X)


def test_refitting_changes_the_explanation_and_frees_the_old_model(amounts):
    X, y = amounts
    model = tree_regressor(max_depth=2).fit(X, y)
    model.explain(X)
    old = weakref.ref(model.ensemble_)
    assert_adds_up(model.fit(X, -y), X)
    gc.collect()
    assert old() is None


@pytest.mark.parametrize(
    ("name", "reason"),
    [*zip(OTHERS, ["median", "softmax", "exp", "votes", "votes"], strict=True), *zip(REFUSED, REFUSED, strict=True)],
)
def test_other_models_are_sent_to_shap(name, reason):
    with pytest.raises(ek.RecipeError, match=rf"{reason}.*shap\.PermutationExplainer"):
        fitted(name).explain(new_rows(5))


def test_the_advice_works_on_a_table_with_text():
    model, X = fitted("median"), new_rows(11)[1:]
    explained = shap.KernelExplainer(model.predict, X)(X[:2], silent=True)
    np.testing.assert_allclose(explained.values.sum(axis=1) + explained.base_values, model.predict(X[:2]))


def test_a_member_that_is_no_tree_is_named(amounts):
    with pytest.raises(ek.RecipeError, match="Ridge"):
        ek.VotingRegressor([("a", Cart()), ("b", Ridge())]).fit(*amounts).explain(amounts[0])


def test_too_large_a_result_is_refused(monkeypatch):
    monkeypatch.setattr(explanation, "MAX_VALUES", 50)
    with pytest.raises(ek.DataError, match="at most 10 rows"):
        fitted("boosting").explain(new_rows(11))


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "shap", None)
    monkeypatch.delitem(sys.modules, explanation.__name__)
    with pytest.raises(ImportError, match="extra `shap`"):
        fitted("boosting").explain(new_rows(5))


def test_names_and_data_are_the_users():
    X = new_rows(5)
    explained = fitted("boosting, three classes").explain(X[X.columns[::-1]])
    assert list(explained.feature_names) == list(X.columns)
    assert list(explained.output_names) == ["a", "b", "c"]
    np.testing.assert_array_equal(explained[:, "age", "b"].values, explained.values[:, 0, 1])
    np.testing.assert_array_equal(explained.data[:, 0].astype(float), X["age"])
    assert explained.data[1:, 1].tolist() == X["town"].fillna("(missing)")[1:].tolist()
    assert list(map(str, explained.display_data[1, 2:4])) == [X["size"][1], str(X["day"][1].date())]


def test_dollar_signs_in_levels_are_not_read_as_formulas():
    pyplot.switch_backend("agg")
    X = {"band": ["$10_$20_", "$5"]}
    shap.plots.waterfall(tree_regressor().fit(X, [0, 1]).explain(X)[0], show=False)
    pyplot.gcf().canvas.draw()
    assert not any(
        pyplot.matplotlib.cbook.is_math_text(label.get_text()) for label in pyplot.gcf().axes[0].get_yticklabels()
    )
    pyplot.close("all")


def test_shap_plots_take_it():
    pyplot.switch_backend("agg")
    explained = fitted("boosting, three classes").explain(new_rows(40))[:, :, "b"]
    for plot, part, label in [
        (shap.plots.beeswarm, explained, "town"),
        (shap.plots.bar, explained, "town"),
        (shap.plots.bar, explained[1], explained.display_data[1, 1]),
        (shap.plots.waterfall, explained[1], str(explained.display_data[1, 3])),
        (shap.plots.scatter, explained[:, "size"], "(missing)"),
        (shap.plots.waterfall, explained[1], explained.display_data[1, 1]),
        (shap.plots.scatter, explained[:, "town"], "Oslo"),
    ]:
        plot(part, show=False)
        assert any(label in text.get_text() for text in pyplot.gcf().findobj(pyplot.Text))
        pyplot.close("all")
