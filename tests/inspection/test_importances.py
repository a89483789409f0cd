import numpy as np
import pandas as pd
import pytest
from attrs import frozen
from scipy import sparse
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectFromModel
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import ensemblekit as ek
from ensemblekit.contracts import Formula, Term
from ensemblekit.learners import Cart
from ensemblekit.samplers import Folds
from tests.inspection.cases import OTHERS, SUMS, fitted, table


def test_boosting_matches_scikit_learn(amounts):
    X, y = amounts[0].round(2), amounts[1]
    params = {"n_estimators": 20, "max_depth": 2, "min_samples_leaf": 20}
    theirs = ensemble.GradientBoostingRegressor(**params).fit(X, y)
    recipe = ek.Stagewise(
        learner=Cart(max_depth=2, min_samples_leaf=20),
        loss="squared",
        step="per_leaf",
        n_estimators=20,
        learning_rate=0.1,
    )
    np.testing.assert_allclose(
        ek.EnsembleRegressor(recipe).fit(X, y).feature_importances_, theirs.feature_importances_, atol=1e-6
    )


@pytest.mark.parametrize("stump", [None, DecisionTreeClassifier(max_depth=1)])
def test_adaboost_matches_scikit_learn(two_classes, stump):
    X, y = two_classes[0].round(1), two_classes[1]
    ours, theirs = (
        kind(stump, n_estimators=10).fit(X, y) for kind in (ek.AdaBoostClassifier, ensemble.AdaBoostClassifier)
    )
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-6)


def test_a_forest_is_close_to_scikit_learn(amounts):
    ours, theirs = (
        kind(50, max_features=1.0, random_state=0).fit(*amounts).feature_importances_
        for kind in (ek.RandomForestRegressor, ensemble.RandomForestRegressor)
    )
    np.testing.assert_allclose(ours, theirs, atol=0.03)


@pytest.mark.parametrize("name", [*SUMS, *OTHERS, "combine_features", "trained stack"])
def test_every_tree_recipe_has_shares(name):
    shares = fitted(name).feature_importances_
    assert shares.min() >= 0
    assert shares.sum() == pytest.approx(0 if name == "no split" else 1)


def test_selectors_read_them_and_other_models_lack_them(amounts):
    selector = SelectFromModel(ek.RandomForestRegressor(20, random_state=0), threshold=0, max_features=5)
    assert selector.fit(*amounts).get_support(indices=True).tolist() == [0, 1, 2, 3, 4]
    assert not hasattr(ek.RandomForestRegressor(), "feature_importances_")
    with pytest.raises(AttributeError, match=r"LinearRegression.*permutation_importance"):
        ek.BaggingRegressor(LinearRegression(), 2).fit(*amounts).feature_importances_  # noqa: B018


def test_a_plugins_member_is_explained_through_its_formula(amounts):
    @frozen(eq=False)
    class Halved(ek.Member):
        inner: ek.Member

        def predict(self, features):
            return 1 + self.inner.predict(features) / 2

        def formula(self):
            return Formula(np.ones(1), (Term(self.inner.formula(), 0.5),))

    @frozen
    class Halving(ek.Learner):
        def fit(self, sample, context):
            return Halved(Cart(max_depth=3).fit(sample, context).detached())

    X, y = amounts
    halved, plain = (
        ek.EnsembleRegressor(ek.Parallel(learner=learner, n_estimators=1)).fit(X, y)
        for learner in (Halving(), Cart(max_depth=3))
    )
    np.testing.assert_allclose(halved.feature_importances_, plain.feature_importances_)
    np.testing.assert_allclose(halved.explain(X).values, plain.explain(X).values / 2)
    np.testing.assert_allclose(halved.explain(X).base_values, 1 + plain.explain(X).base_values / 2)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_shuffling_a_linear_term_adds_twice_its_variance(convert, rng):
    X = rng.normal(size=(3000, 3))
    y = X @ [2, 1, 0]
    result = ek.BaggingRegressor(LinearRegression(), 5).fit(convert(X), y).oob_permutation_importance(convert(X), y)
    np.testing.assert_allclose(result.importances_mean, [8, 2, 0], rtol=0.12, atol=1e-6)
    assert result.importances.shape == (3, 5)


def test_members_that_read_the_table_see_it_shuffled(rng):
    X = pd.DataFrame({"noise": rng.normal(size=1000), "town": rng.choice(["a", "b"], 1000)}, rng.permutation(1000))
    y = 2.0 * (X["town"] == "a")
    line = make_pipeline(
        make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough"), LinearRegression()
    )
    result = ek.BaggingRegressor(line, 3, random_state=0).fit(X, y).oob_permutation_importance(X, y)
    np.testing.assert_allclose(result.importances_mean, [0, 2], rtol=0.15, atol=1e-6)


@pytest.mark.parametrize("given", ["nothing", "weights", "groups"])
def test_noise_that_was_learned_by_heart_has_no_importance(given, rng, tmp_path):
    X = rng.normal(size=(1000, 2))
    y = (X[:, 0] > 0) ^ (rng.random(1000) < 0.25)
    extra = {
        "nothing": {},
        "weights": {"sample_weight": np.arange(1000) % 3},
        "groups": {"groups": np.arange(1000) // 4},
    }
    forest = ek.RandomForestClassifier(30, class_weight={True: 2}, random_state=0).fit(X, y, **extra[given])
    result = forest.oob_permutation_importance(X, y, **extra[given])
    assert forest.feature_importances_[1] > 0.25
    assert abs(result.importances_mean[1]) < 0.03 < 0.08 < result.importances_mean[0]
    ek.save(forest, tmp_path / "model.ek")
    again = ek.load(tmp_path / "model.ek").set_params(n_jobs=1).oob_permutation_importance(X, y, **extra[given])
    np.testing.assert_array_equal(again.importances, result.importances)


def test_bags_that_cannot_be_found_again_are_refused(amounts):
    X, y = amounts
    groups = np.arange(len(y)) // 4
    forest = ek.RandomForestRegressor(3).fit(X, y, groups=groups)
    for rows, side in [(slice(None, None, -1), groups), (slice(None), groups % 7), (slice(None), None)]:
        with pytest.raises(ek.DataError, match="that fit got"):
            forest.oob_permutation_importance(X[rows], y[rows], groups=side)
    unseeded = ek.Parallel(learner="stump", sampler=Folds(KFold(shuffle=True)), n_estimators=2)
    with pytest.raises(ek.RecipeError, match="random_state"):
        ek.EnsembleRegressor(unseeded).fit(X, y).oob_permutation_importance(X, y)
    for model in (ek.ExtraTreesRegressor(2), ek.GradientBoostingRegressor(n_estimators=2)):
        with pytest.raises(ek.RecipeError, match="bootstrap=True"):
            model.fit(X, y).oob_permutation_importance(X, y)


def test_members_from_before_a_warm_start_on_other_rows_do_not_judge(amounts):
    X, y = amounts
    forest = ek.RandomForestRegressor(3, warm_start=True).fit(X[:200], y[:200])
    assert forest.set_params(n_estimators=5).fit(X, y).oob_permutation_importance(X, y).importances.shape == (8, 2)


@pytest.mark.parametrize("name", ["boosting", "forest, two classes"])
def test_scikit_learns_inspection_takes_a_messy_table(name):
    model, X = fitted(name), table()[0]
    predict = (lambda rows: model.predict_proba(rows)[:, 1]) if hasattr(model, "classes_") else model.predict
    for column, grid in [("age", [30.0, 50.0]), ("town", ["Oslo", "Kyiv"]), ("size", ["S", "L"])]:
        found = partial_dependence(model, X, [column], custom_values={column: grid})["average"][0]
        np.testing.assert_allclose(found, [predict(X.assign(**{column: value})).mean() for value in grid])
    complete = X.dropna()
    towns = partial_dependence(model, complete, ["town"], categorical_features=["town"])["grid_values"][0]
    assert list(towns) == sorted(set(complete["town"]))
    result = permutation_importance(model, X, model.predict(X), n_repeats=2, random_state=0)
    assert result.importances_mean[0] > 0.1
