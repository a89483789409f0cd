import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import ensemblekit as ek
from ensemblekit.learners import Cart

CLASSIFIERS = [("tree", Cart(max_depth=3)), ("boosted", ek.AdaBoostClassifier(n_estimators=3))]
REGRESSORS = [
    ("tree", Cart(max_depth=3)),
    ("boosted", ek.GradientBoostingRegressor(n_estimators=20, min_samples_leaf=1)),
]
DETERMINISTIC = [
    ek.AdaBoostClassifier(),
    ek.AdaBoostClassifier(n_estimators=10, algorithm="real"),
    ek.AdaBoostRegressor(n_estimators=10, resample=False),
    ek.GradientBoostingClassifier(n_estimators=10, min_samples_leaf=1),
    ek.GradientBoostingRegressor(n_estimators=20, min_samples_leaf=1),
    ek.GradientBoostingClassifier(),
    ek.GradientBoostingRegressor(),
    ek.EnsembleClassifier(
        ek.Stagewise(learner="stump", loss="logistic", step="newton", n_estimators=10, learning_rate=0.5)
    ),
    ek.EnsembleRegressor(ek.Stagewise(learner="stump", loss="squared", n_estimators=20)),
    ek.VotingClassifier(CLASSIFIERS),
    ek.VotingRegressor(REGRESSORS),
    ek.StackingClassifier(CLASSIFIERS, cv=2),
    ek.StackingRegressor(REGRESSORS, cv=2),
]
RANDOM = [
    ek.AdaBoostRegressor(n_estimators=10),
    ek.BaggingClassifier(),
    ek.BaggingRegressor(),
    ek.RandomForestClassifier(10),
    ek.RandomForestRegressor(10),
    ek.ExtraTreesClassifier(10),
    ek.ExtraTreesRegressor(10),
    ek.EnsembleClassifier(),
    ek.EnsembleRegressor(),
]


def expected_failures(estimator):
    reason = "rows are drawn at random, so a weight is not a repeated row"
    draws_rows = any(repr(estimator) == repr(other) for other in RANDOM) and not repr(estimator).startswith(
        ("Extra", "Ada")
    )
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse") if draws_rows}


@parametrize_with_checks(DETERMINISTIC + RANDOM, expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "recipe", [ek.Parallel(learner="cart", sampler="bootstrap", n_estimators=5), "bagging"], ids=repr
)
def test_grid_search_reaches_inside_a_recipe_given_by_names(four_classes, recipe):
    search = GridSearchCV(
        ek.EnsembleClassifier(recipe, random_state=0), {"recipe__learner__max_depth": [1, 6]}, cv=2
    ).fit(*four_classes)
    assert search.best_params_ == {"recipe__learner__max_depth": 6}
    assert search.best_estimator_.recipe_.learner == Cart(max_depth=6)
    assert np.ptp(search.cv_results_["mean_test_score"]) > 0.03
    assert search.estimator.recipe == recipe


def test_nested_parameters_of_lists_and_of_wrapped_estimators():
    wrapped = DecisionTreeClassifier()
    model = ek.EnsembleClassifier(ek.Parallel(learner=wrapped, sampler=["bootstrap", "subspace"]))
    model.set_params(recipe__learner__max_depth=2, recipe__sampler__1__max_features=3)
    assert (model.get_params()["recipe__learner__max_depth"], model.recipe.sampler[1].max_features) == (2, 3)
    assert wrapped.max_depth is None
    with pytest.raises(ValueError, match=r"Invalid parameter 'depth'.*n_estimators"):
        model.set_params(recipe__depth=2)


def test_members_of_a_vote_take_parameters_by_name(two_classes):
    model = ek.VotingClassifier([("linear", LogisticRegression()), ("tree", "cart")])
    changed = clone(model).set_params(linear="drop", tree__max_depth=1).fit(*two_classes)
    assert changed.recipe_.learner == (Cart(max_depth=1),)
    assert model.get_params()["linear__max_iter"] == 100


def test_pipeline_clone_and_pickle(amounts):
    X, y = amounts
    pipeline = make_pipeline(StandardScaler(), ek.BaggingRegressor(Ridge(), random_state=0)).fit(X, y)
    assert_array_equal(clone(pipeline).fit(X, y).predict(X), pipeline.predict(X))
    assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(X), pipeline.predict(X))


def test_a_pipeline_can_transform_the_validation_rows(amounts):
    X, y = amounts
    with config_context(enable_metadata_routing=True):
        booster = ek.GradientBoostingRegressor(n_estimators=500).set_fit_request(X_val=True, y_val=True)
        Pipeline([("scale", StandardScaler()), ("boost", booster)], transform_input=["X_val"]).fit(
            X[:300], y[:300], X_val=X[300:], y_val=y[300:]
        )
    plain = ek.GradientBoostingRegressor(n_estimators=500).fit(X[:300], y[:300], X_val=X[300:], y_val=y[300:])
    assert 10 < booster.n_estimators_ == plain.n_estimators_ < 490
