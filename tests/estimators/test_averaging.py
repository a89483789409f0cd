import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn import ensemble
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import ensemblekit as ek
from tests.helpers import outputs

CLASSIFIERS = [
    ("linear", LogisticRegression()),
    ("bayes", GaussianNB()),
    ("forest", ek.RandomForestClassifier(5, random_state=1)),
]


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_votes_agree_with_scikit_learn(four_classes, voting):
    X, y = four_classes
    ours, theirs = (
        module.VotingClassifier(CLASSIFIERS, voting=voting, weights=[2, 1.5, 1]).fit(X[:300], y[:300])
        for module in (ek, ensemble)
    )
    assert_array_equal(ours.predict(X), theirs.predict(X))
    if voting == "soft":
        assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-12)


@pytest.mark.parametrize("data", ["two_classes", "four_classes", "amounts"])
def test_stacking_agrees_with_scikit_learn(request, data):
    X, y = request.getfixturevalue(data)
    members = (
        [("line", Ridge()), ("plane", make_pipeline(StandardScaler(), Ridge(300)))]
        if data == "amounts"
        else CLASSIFIERS[:2]
    )
    kind, final = (
        ("StackingRegressor", LinearRegression()) if data == "amounts" else ("StackingClassifier", LogisticRegression())
    )
    ours, theirs = (getattr(module, kind)(members, final, cv=3).fit(X, y) for module in (ek, ensemble))
    assert_allclose(outputs(ours, X), outputs(theirs, X), atol=1e-6)


@pytest.mark.parametrize(
    "arguments", [{}, {"cv": TimeSeriesSplit(3)}, {"groups": np.arange(600) // 3}], ids=["folds", "time", "groups"]
)
def test_a_stack_does_not_trust_a_member_that_only_memorises(rng, arguments):
    repeats = 3 if "groups" in arguments else 1
    X = np.repeat(rng.normal(size=(600 // repeats, 3)), repeats, axis=0)
    y = X[:, 0] + np.repeat(rng.normal(size=600 // repeats) * 2, repeats)
    model = ek.StackingRegressor([("line", LinearRegression()), ("tree", "cart")], cv=arguments.get("cv")).fit(
        X, y, groups=arguments.get("groups")
    )
    fresh = rng.normal(size=(500, 3))
    assert np.mean((model.predict(fresh) - fresh[:, 0]) ** 2) < 0.3


@pytest.mark.parametrize(
    "estimator", [KNeighborsClassifier(3), LinearSVC(), make_pipeline(StandardScaler(), LogisticRegression())], ids=repr
)
@pytest.mark.parametrize("preset", [ek.BaggingClassifier, ek.AdaBoostClassifier])
def test_any_classifier_is_a_learner_with_or_without_weights_and_probabilities(two_classes, preset, estimator):
    X, y = two_classes
    alone = clone(estimator).fit(X[:300], y[:300]).score(X[300:], y[300:])
    assert preset(estimator, n_estimators=8, random_state=0).fit(X[:300], y[:300]).score(X[300:], y[300:]) > alone - 0.1


def test_wrapped_estimators_get_one_hot_categories_and_pipelines_get_the_frame(rng):
    colour, mood = rng.choice(["red", "green", "blue"], 200), rng.choice(["good", "bad"], 200)
    X = pd.DataFrame({"colour": colour, "note": [f"{word} day {index}" for index, word in enumerate(mood)]})
    y = (colour == "green") + 2.0 * (mood == "good")
    words = make_pipeline(make_column_transformer((CountVectorizer(vocabulary=["good"]), "note")), LinearRegression())
    assert_allclose(
        ek.BaggingRegressor(LinearRegression()).fit(X[["colour"]], colour == "green").predict({"colour": "green"}), 1
    )
    model = ek.BaggingRegressor(words, random_state=0).fit(X, y)
    assert_allclose(
        np.diff(model.predict([{"note": "a bad one", "colour": "red"}, {"note": "so good", "colour": "red"}])),
        2,
        atol=0.2,
    )


def test_a_hard_vote_counts_labels(two_classes):
    X, y = two_classes
    model = ek.RandomForestClassifier(7, max_depth=2, voting="hard", random_state=0).fit(X, y)
    votes = [member.predict(ek.Features(X)).argmax(axis=1) for member in model.members_]
    assert_allclose(model.predict_proba(X)[:, 1], np.mean(votes, axis=0))


def heteroscedastic(rng, n_rows):
    X = rng.random((n_rows, 2))
    return X, 3 * X[:, 0] + rng.normal(size=n_rows) * np.where(X[:, 1] > 0.5, 2, 0.5)


def test_a_forests_quantiles_follow_the_targets_spread(rng):
    model = ek.RandomForestRegressor(200, min_samples_leaf=40, random_state=0).fit(*heteroscedastic(rng, 4000))
    X, y = heteroscedastic(rng, 3000)
    quantiles = model.predict_quantiles(X, [0.1, 0.5, 0.9])
    assert_allclose((y[:, None] <= quantiles).mean(axis=0), [0.1, 0.5, 0.9], atol=0.03)
    assert np.ptp(quantiles[X[:, 1] > 0.6], axis=1).mean() == pytest.approx(2 * 2 * norm.ppf(0.9), rel=0.1)
    with pytest.raises(ek.RecipeError, match="loss='quantile'"):
        ek.GradientBoostingRegressor(n_estimators=2).fit(X, y).predict_quantiles(X)


@pytest.mark.parametrize("source", ["out of bag", "inner split", "X_val", "calibrate"])
def test_intervals_cover_their_share_of_new_rows(rng, source):
    (X, y), (X_val, y_val), (X_new, y_new) = (heteroscedastic(rng, size) for size in (3000, 2000, 10_000))
    booster = ek.GradientBoostingRegressor(n_estimators=40, validation_fraction=0.5, random_state=0)
    model = {
        "out of bag": lambda: ek.RandomForestRegressor(60, random_state=0).fit(X, y),
        "inner split": lambda: booster.set_params(early_stopping=True).fit(X, y),
        "X_val": lambda: booster.fit(X, y, X_val=X_val, y_val=y_val),
        "calibrate": lambda: booster.fit(X, y).calibrate(X_val, y_val),
    }[source]()
    for coverage in (0.5, 0.9):
        low, high = model.predict_interval(X_new, coverage).T
        assert np.mean((low <= y_new) & (y_new <= high)) == pytest.approx(coverage, abs=0.03)


def test_an_interval_without_enough_held_out_rows_is_refused(amounts):
    X, y = amounts
    model = ek.GradientBoostingRegressor(n_estimators=3).fit(X, y)
    with pytest.raises(ek.DataError, match="calibrate"):
        model.predict_interval(X)
    with pytest.raises(ek.DataError, match=r"at most 0\.9000"):
        model.calibrate(X[:9], y[:9]).predict_interval(X, 0.95)
