import html

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

import ensemblekit as ek
from tests.helpers import tree_regressor
from tests.inspection.cases import OTHERS, SUMS, fitted, listed_trees, new_rows, next_node, table


@pytest.mark.parametrize("name", SUMS | OTHERS)
def test_apply_gives_the_leaf_that_the_listed_splits_lead_to(name):
    model, X = fitted(name), new_rows(60)

    def leaf(nodes, row):
        node = nodes[0]
        while node["left"] >= 0:
            node = nodes[next_node(node, row, model)]
        return node["node"]

    trees = listed_trees(model)
    assert model.apply(X).tolist() == [[leaf(nodes, row) for nodes in trees] for row in X.to_dict("records")]


def test_listed_shares_values_and_gains_are_the_training_rows():
    X, y = table()
    weight = np.arange(len(y)) % 3 + 1
    model = tree_regressor(max_depth=4).fit(X, y, weight)
    nodes = model.trees_to_dataframe()
    by_leaf = pd.DataFrame({"weight": weight, "sum": weight * y}).groupby(model.apply(X)[:, 0]).sum()
    np.testing.assert_allclose(nodes["share"][by_leaf.index], by_leaf["weight"] / weight.sum(), 1e-6)
    np.testing.assert_allclose(nodes["value"][by_leaf.index], by_leaf["sum"] / by_leaf["weight"])
    assert nodes["value"][0] == pytest.approx(np.average(y, weights=weight))
    assert nodes["gain"].sum() == pytest.approx(weight @ (model.predict(X) - nodes["value"][0]) ** 2)
    assert (nodes["depth"][1:] == nodes["depth"].to_numpy()[nodes["parent"][1:]] + 1).all()


@pytest.mark.parametrize(
    ("values", "left", "right"),
    [
        ([0.1, 0.1, 0.1, 0.2], "x <= 0.15 or missing", "x > 0.15"),
        ([1700000029] * 3 + [1700000030], "x <= 1700000029.5 or missing", "x > 1700000029.5"),
        ([1, 1, 1, np.nan], "x is present", "x is missing"),
        (["a\nb", "c", "c", "d"], r"x in {'a\nb', 'c'} or missing", "x = 'd'"),
        (pd.Categorical(list("SMML"), list("SML"), ordered=True), "x in {'S', 'M'} or missing", "x = 'L'"),
        (pd.to_datetime(["2024-01-01"] * 3 + ["2024-01-03"]), "x <= 2024-01-02 or missing", "x > 2024-01-02"),
        (pd.to_timedelta([1, 1, 1, 2], "h"), "x <= 1:30:00 or missing", "x > 1:30:00"),
    ],
)
def test_text_states_splits_in_the_users_terms(values, left, right):
    text = tree_regressor().fit(pd.DataFrame({"x": values}), [1, 1, 1, 5]).trees_to_text()
    assert set(text.split("\n")) == {
        "tree 0, weight 1",
        "all rows  (100%)",
        f"  {left}: 1  (75%)",
        f"  {right}: 5  (25%)",
    }


def test_choosing_trees_and_depth():
    model = fitted("boosting, three classes")
    text = model.trees_to_text([1, -1], max_depth=1)
    assert [line for line in text.split("\n") if line.startswith("tree")] == [
        "tree 1, weight 0.1, for 'b'",
        "tree 8, weight 0.1, for 'c'",
    ]
    assert text.count("\n") == 8
    assert set(model.trees_to_dataframe(4)["tree"]) == {4}
    for bad in (9, 1.0, "all"):
        with pytest.raises(ek.RecipeError, match="has 9 trees"):
            model.trees_to_text(bad)


def test_the_frame_is_of_the_training_library():
    model = tree_regressor().fit(pl.DataFrame({"town": ["a", "b", "c"]}), [0, 0, 1])
    assert model.trees_to_dataframe()["left_levels"].to_list() == [["a", "b"], None, None]
    assert isinstance(model.trees_to_dataframe(), pl.DataFrame)
    assert model.trees_to_dataframe(backend="pyarrow").num_rows == 3


def test_oblique_trees_are_listed():
    model = fitted("combine_features")
    assert "scaled(" in model.trees_to_text()
    leaves = model.trees_to_dataframe().set_index(["tree", "node"])["value"]
    outputs = [leaves[tree][own] for tree, own in enumerate(model.apply(new_rows(50)).T)]
    np.testing.assert_allclose(np.mean(outputs, axis=0), model.predict(new_rows(50)))


def test_what_has_no_trees_says_so(amounts):
    with pytest.raises(NotFittedError):
        ek.RandomForestRegressor().trees_to_text()
    with pytest.raises(ek.RecipeError, match="Ridge"):
        ek.BaggingRegressor(Ridge(), 2).fit(*amounts).apply(amounts[0])


def test_a_notebook_shows_the_recipe_with_names_as_text():
    name = "<img src=x onerror=alert(1)>"
    model = ek.GradientBoostingClassifier(n_estimators=2, monotonic_cst={name: 1})
    model.fit(pd.DataFrame({name: range(50)}), [name, "<script>x"] * 25)
    page = model._repr_mimebundle_()["text/html"]
    recipe = page[page.index('class="ensemblekit-recipe"') :]
    assert all(word in recipe for word in ("Stagewise", "Newton", "Cart", html.escape(name)))
    assert "<img" not in page
    assert "<script>x" not in page
    assert "Parallel" in ek.EnsembleClassifier(ek.Parallel(learner="cart"))._repr_html_().split("ensemblekit-recipe")[1]
