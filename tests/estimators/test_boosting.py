import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.datasets import make_hastie_10_2
from sklearn.model_selection import cross_val_predict
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import ensemblekit as ek
from ensemblekit.learners import Cart, Stump


@pytest.mark.parametrize("data", ["two_classes", "four_classes"])
@pytest.mark.parametrize("rate", [1.0, 0.4])
@pytest.mark.parametrize(
    "learner", [Stump(max_bins=None), Cart(max_depth=2, max_bins=None), DecisionTreeClassifier(max_depth=2)], ids=repr
)
def test_samme_agrees_with_scikit_learn(request, rng, data, rate, learner):
    X, y = request.getfixturevalue(data)
    X, weight, n_classes = X.astype(np.float32), rng.uniform(0.5, 2, len(y)), y.max() + 1
    theirs = ensemble.AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=learner.max_depth), n_estimators=30, learning_rate=rate
    ).fit(X, y, weight)
    ours = ek.AdaBoostClassifier(learner, n_estimators=30, learning_rate=rate).fit(X, y, weight)
    assert_allclose(ours.estimator_errors_, theirs.estimator_errors_, atol=1e-9)
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_ * (n_classes - 1) ** 2 / n_classes, atol=1e-7)
    assert_array_equal(list(ours.staged_predict(X)), list(theirs.staged_predict(X)))


@pytest.mark.parametrize(
    ("data", "loss"),
    [
        ("amounts", "squared_error"),
        ("two_classes", "log_loss"),
        ("four_classes", "log_loss"),
        ("two_classes", "exponential"),
    ],
)
def test_friedmans_boosting_agrees_with_scikit_learn(request, rng, data, loss):
    X, y = request.getfixturevalue(data)
    X, weight = X.astype(np.float32), rng.uniform(0.5, 2, len(y))
    kind, method = ("Regressor", "predict") if data == "amounts" else ("Classifier", "decision_function")
    shared = {"loss": loss, "n_estimators": 30, "max_depth": 3, "min_samples_leaf": 1, "max_leaf_nodes": None}
    theirs = getattr(ensemble, "GradientBoosting" + kind)(**shared).fit(X, y, weight)
    ours = getattr(ek, "GradientBoosting" + kind)(**shared, method="friedman", max_bins=None).fit(X, y, weight)
    assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-6)


@pytest.mark.parametrize("loss", ["log_loss", "poisson", "gamma"])
def test_newton_boosting_agrees_with_scikit_learns_histogram_booster(rng, loss):
    X = rng.integers(0, 50, (3000, 4)).astype(float)
    mean = np.exp(np.sin(X[:, 0] / 8) + X[:, 1] * X[:, 2] / 2500)
    y = {"log_loss": rng.gamma(2, mean) > 3, "poisson": rng.poisson(mean), "gamma": rng.gamma(2, mean)}[loss]
    kind, method = ("Classifier", "decision_function") if loss == "log_loss" else ("Regressor", "predict")
    shared = {"loss": loss, "max_leaf_nodes": 8, "l2_regularization": 2.0}
    theirs = getattr(ensemble, "HistGradientBoosting" + kind)(max_iter=15, **shared).fit(X, y)
    ours = getattr(ek, "GradientBoosting" + kind)(n_estimators=15, max_step=None, **shared).fit(X, y)
    assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("algorithm", ["real", "gentle", "logitboost"])
def test_real_valued_adaboost_follows_the_textbook(two_classes, algorithm):
    X, y = two_classes[0].astype(np.float32), two_classes[1]
    signs, scores = 2.0 * y - 1, np.zeros(len(y))
    for _ in range(10):
        shares = 1 / (1 + np.exp(-scores))
        weight, response = (
            (shares * (1 - shares), signs / np.where(y, shares, 1 - shares))
            if algorithm == "logitboost"
            else (np.exp(-signs * scores), signs)
        )
        means = DecisionTreeRegressor(max_depth=1, min_samples_leaf=40).fit(X, response, weight).predict(X)
        scores += np.arctanh(means) if algorithm == "real" else means
    model = ek.EnsembleClassifier(algorithm if algorithm == "logitboost" else f"{algorithm}_adaboost")
    model.set_params(recipe__n_estimators=10, recipe__learner=Stump(max_bins=None, min_samples_leaf=40))
    assert_allclose(model.fit(X, y).decision_function(X), scores, atol=1e-8)


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_adaboost_r2_follows_drucker(amounts, loss):
    X, y = amounts[0].astype(np.float32), amounts[1]
    weight, each, alphas = np.full(len(y), 1 / len(y)), [], []
    for _ in range(8):
        each.append(DecisionTreeRegressor(max_depth=3).fit(X, y, weight).predict(X))
        errors = np.abs(each[-1] - y) / np.abs(each[-1] - y).max()
        errors = {"linear": errors, "square": errors**2, "exponential": 1 - np.exp(-errors)}[loss]
        beta = weight @ errors / (1 - weight @ errors)
        alphas.append(-np.log(beta))
        weight = weight * beta ** (1 - errors) / (weight @ beta ** (1 - errors))
    model = ek.AdaBoostRegressor(Cart(max_depth=3, max_bins=None), n_estimators=8, loss=loss, resample=False).fit(X, y)
    assert_allclose(model.estimator_weights_, alphas)
    assert_allclose(model.predict(X), np.quantile(each, 0.5, axis=0, weights=alphas, method="inverted_cdf"))


@given(st.integers(0, 2**31), st.booleans())
def test_the_training_error_bound_holds_at_every_round(seed, resample):
    X, y = make_hastie_10_2(150, random_state=seed)
    model = ek.AdaBoostClassifier(Cart(max_depth=2), n_estimators=25, resample=resample, random_state=seed).fit(X, y)
    errors = model.estimator_errors_
    assert_allclose(model.training_error_bound_, np.cumprod(2 * np.sqrt(errors * (1 - errors))))
    assert np.all([np.mean(labels != y) for labels in model.staged_predict(X)] <= model.training_error_bound_)
    assert np.all(model.training_error_bound_ <= np.exp(-2 * np.cumsum((0.5 - errors) ** 2)))


@pytest.mark.parametrize(
    "params",
    [
        {"learning_rate": 3, "n_estimators": 1200},
        {"n_estimators": 5000},
        {"algorithm": "real", "learning_rate": 3, "n_estimators": 300},
    ],
    ids=str,
)
def test_adaboost_stays_finite(two_classes, params):
    X, y = (values[:60] for values in two_classes)
    model = ek.AdaBoostClassifier(**params).fit(X, y)
    assert model.n_estimators_ == params["n_estimators"]
    assert np.isfinite(model.estimator_weights_).all()
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_a_perfect_member_ends_the_fit_and_decides_the_vote(rng):
    X = rng.normal(size=(60, 2))
    y = (X[:, 0] > 0) ^ (X[:, 1] > 0)
    model = ek.AdaBoostClassifier(Cart(max_depth=2), n_estimators=500).fit(X, y)
    assert 1 < model.n_estimators_ < 500
    assert "no mistake" in model.stop_reason_
    fresh = rng.normal(size=(500, 2))
    assert_array_equal(model.predict(fresh), model.members_[-1].predict(ek.Features(fresh))[:, 0] > 0)


def test_members_no_better_than_chance(rng):
    with pytest.raises(ek.DataError, match="no better than chance"):
        ek.AdaBoostClassifier().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    X, y = np.repeat([[0.0], [1.0]], 20, axis=0), np.r_[np.arange(20) < 4, np.arange(20) >= 4]
    stopped = ek.AdaBoostClassifier(n_estimators=20).fit(X, y)
    assert stopped.n_estimators_ == 1
    assert "no better than chance" in stopped.stop_reason_
    reset = ek.AdaBoostClassifier(n_estimators=20, on_failure="reset").fit(X, y)
    assert_allclose(reset.estimator_errors_, np.full(20, 0.2))


@pytest.mark.parametrize("params", [{}, {"method": "friedman"}, {"min_weight_leaf": 0, "learning_rate": 1.0}], ids=str)
def test_separable_classes_give_finite_leaves(params):
    X = np.arange(60.0)[:, None]
    model = ek.GradientBoostingClassifier(n_estimators=2000, **params).fit(X, X[:, 0] > 29)
    assert np.isfinite(model.decision_function(X)).all()
    assert model.score(X, X[:, 0] > 29) == 1


def test_several_quantiles_never_cross_and_cover_their_shares(rng):
    X = rng.random((8000, 2))
    y = X[:, 0] + rng.normal(size=8000) * (0.1 + X[:, 1])
    levels = [0.1, 0.45, 0.5, 0.9]
    predicted = (
        ek.GradientBoostingRegressor(loss="quantile", quantile=levels, max_leaf_nodes=4)
        .fit(X[:4000], y[:4000])
        .predict(X[4000:])
    )
    assert np.diff(predicted).min() >= 0
    assert_allclose((y[4000:, None] <= predicted).mean(axis=0), levels, atol=0.025)


def test_several_targets_are_boosted_like_each_alone(amounts):
    X, y = amounts
    targets = np.column_stack([y, 100 * X[:, 5]])
    model = ek.GradientBoostingRegressor(n_estimators=10)
    alone = np.column_stack([model.fit(X, column).predict(X) for column in targets.T])
    assert_allclose(model.fit(X, targets).predict(X), alone)


def test_an_offset_column_survives_cross_validation(rng):
    X = pd.DataFrame({"risk": rng.integers(0, 3, 6000), "log_exposure": np.log(rng.uniform(0.05, 3, 6000))})
    mean = np.exp(X["log_exposure"]) * np.array([0.5, 1, 2])[X["risk"]]
    y = rng.poisson(mean)
    model = ek.GradientBoostingRegressor(loss="poisson", offset="log_exposure")
    predicted = cross_val_predict(model, X, y, cv=3)
    assert predicted.sum() == pytest.approx(y.sum(), rel=0.01)
    assert_allclose(predicted, mean, rtol=0.1)
    assert_allclose(
        model.fit(X, y).predict(X.assign(log_exposure=X["log_exposure"] + np.log(50))), 50 * model.predict(X)
    )


def test_an_l1_penalty_shrinks_each_leafs_sum():
    X, y = np.repeat([[0.0], [1.0]], 10, axis=0), np.repeat([-1.0, 1.0], 10)
    model = ek.GradientBoostingRegressor(n_estimators=1, learning_rate=1, l1_regularization=4, l2_regularization=2)
    assert_allclose(model.fit(X, y).predict([[0], [1]]), [-0.5, 0.5])
    for penalty in ({"leaf_penalty": 6.1}, {"min_gain": 6.1}, {"l1_regularization": 10}):  # the gain is 2 * 6**2 / 12
        assert_allclose(ek.GradientBoostingRegressor(**model.get_params() | penalty).fit(X, y).predict([[0], [1]]), 0)
