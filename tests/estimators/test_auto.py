import itertools

import numpy as np
import pandas as pd
import pytest
from attrs import evolve, frozen
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_classification, make_friedman1
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_predict
from sklearn.utils.estimator_checks import parametrize_with_checks

import ensemblekit as ek
from ensemblekit.combiners import Blend
from ensemblekit.contracts import Task
from ensemblekit.estimators.common import Facts
from ensemblekit.learners import Cart
from ensemblekit.samplers import Folds
from tests.helpers import messy_columns, outputs

TASKS = [0, 2, 3]


def auto(n_classes, **params):
    return (ek.AutoClassifier if n_classes else ek.AutoRegressor)(**{"random_state": 0, "cv": 2, "n_jobs": 1} | params)


def table(rng, n_classes, n_rows=200):
    X, signal, categorical = messy_columns(rng, n_rows)
    X, y = pd.DataFrame(X).add_prefix("x"), signal + rng.normal(size=n_rows) / 3
    for column in X.columns[categorical]:
        X[column] = X[column].map("level {}".format, na_action="ignore")
    return X, np.array(list("abc"))[y.argsort().argsort() * n_classes // n_rows] if n_classes else y


@pytest.fixture
def clock(monkeypatch):
    """It moves on by a second whenever it is read."""
    ticks = itertools.count()
    for module in ("recipes", "stopping", "weighing"):
        monkeypatch.setattr(f"ensemblekit.orchestration.{module}.monotonic", lambda: next(ticks))
    return ticks


def expected_failures(_):
    reason = "folds are drawn at random, so a weight is not a repeated row"
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")}


@parametrize_with_checks([auto(2), auto(0)], expected_failed_checks=expected_failures)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("n_rows", [200, 2600])
@pytest.mark.parametrize("n_classes", TASKS)
def test_the_recipe_gives_the_same_model_on_other_threads_and_from_a_file(rng, tmp_path, n_classes, n_rows):
    (X, y), weight = table(rng, n_classes, n_rows), rng.gamma(3, size=n_rows)
    model = auto(n_classes).fit(X, y, weight)
    generic = ek.EnsembleClassifier if n_classes else ek.EnsembleRegressor
    copy = generic(ek.recipe_from_toml(ek.recipe_to_toml(model.recipe_)), cv=2, n_jobs=3, random_state=0)
    assert_array_equal(outputs(copy.fit(X, y, weight), X), outputs(model, X))
    ek.save(model, tmp_path / "model")
    assert_array_equal(outputs(ek.load(tmp_path / "model"), X), outputs(model, X))
    assert model.oob_score_ > (1.2 / n_classes if n_classes else 0.2)


@pytest.mark.parametrize("n_classes", TASKS)
def test_many_rows_get_larger_trees_and_fewer_folds(n_classes):
    some, many = (auto(n_classes, cv=None).build_recipe(Facts(Task(n_classes), n_rows)) for n_rows in (9000, 10**6))
    assert (some.sampler.cv, many.sampler.cv) == (None, 3)
    assert many.learner[0].learner.max_leaf_nodes > (some.learner[0].learner.max_leaf_nodes or 64)


def test_it_beats_a_booster_and_a_forest():
    X, y = make_classification(3400, 12, n_informative=6, n_classes=3, flip_y=0.05, random_state=0)
    models = auto(3, cv=None), ek.GradientBoostingClassifier(), ek.RandomForestClassifier(random_state=0)
    ours, *others = (log_loss(y[400:], model.fit(X[:400], y[:400]).predict_proba(X[400:])) for model in models)
    assert ours < 0.95 * min(others)


def test_it_follows_a_smooth_function_better_than_its_trees_alone():
    X, y = make_friedman1(3000, random_state=0)
    model = auto(0, cv=3).fit(X[:600], y[:600])
    trees = ek.EnsembleRegressor(evolve(model.recipe_, learner=model.recipe_.learner[:-1]), cv=3, random_state=0)
    assert 1 - model.score(X[600:], y[600:]) < (1 - trees.fit(X[:600], y[:600]).score(X[600:], y[600:])) / 2


def test_weights_and_held_out_predictions_agree_with_least_squares(amounts):
    X, y = amounts
    recipe = ek.Parallel(learner=LinearRegression(), sampler="folds", combiner=Blend(shrinkage=0))
    model = ek.EnsembleRegressor(evolve(recipe, learner=[recipe.learner]), cv=4, oob_score=True).fit(X, y)
    centred = cross_val_predict(LinearRegression(), X, y, cv=4) - y.mean()
    weight = centred @ (y - y.mean()) / (centred @ centred)
    assert_allclose(model.oob_prediction_, y.mean() + weight * centred)
    mean = np.mean([LinearRegression().fit(X[rows], y[rows]).predict(X) for rows, _ in KFold(4).split(X)], axis=0)
    assert_allclose(model.predict(X), y.mean() + weight * (mean - y.mean()))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_forests_are_blended_and_explained_by_the_logarithm_of_their_shares(rng, n_classes):
    pytest.importorskip("shap")
    X = rng.normal(size=(300, 3))
    y = np.digitize(X[:, 0] + X[:, 1] + rng.normal(size=300) / 2, [0, 1][: n_classes - 1])
    rows, forest = np.arange(300), ek.Parallel(learner=Cart(max_depth=3), n_estimators=1)
    recipe = ek.Parallel(learner=[forest], sampler=Folds(), combiner="blend")
    model = ek.EnsembleClassifier(recipe, cv=[(rows, rows)], random_state=0).fit(X, y)
    alone, prior, weight = ek.EnsembleClassifier(forest).fit(X, y), np.bincount(y) / 300, model.estimator_weights_[0]

    shares = alone.predict_proba(X) + prior / 20
    odds = prior * (shares / prior) ** weight
    assert_allclose(model.predict_proba(X), odds / odds.sum(axis=1, keepdims=True))

    own = alone.explain(X).values
    own = np.stack([-own, own], axis=-1) / 2 if n_classes == 2 else own
    expected = weight * own * (np.log(shares / (1.05 * prior)) / own.sum(axis=1))[:, None]
    assert_allclose(model.explain(X).values, np.diff(expected)[..., 0] if n_classes == 2 else expected, atol=1e-7)


def test_weights_for_classes_agree_with_logistic_regression(rng):
    evidence, weight = rng.normal(size=(3, 20_000, 2)), rng.gamma(3, size=20_000)
    odds = (evidence[:, :, 1] - evidence[:, :, 0]).T
    y = (odds @ [1.5, 0.5, -0.5] + rng.logistic(size=20_000) > 0).astype(int)
    sample = ek.Sample(features=ek.Features(odds), target=y, n_classes=2, weight=weight[:, None])
    expected = LogisticRegression(fit_intercept=False).fit(odds[:, :2], y, weight).coef_[0]
    assert_allclose(Blend(shrinkage=0).weigh(evidence, np.zeros(2), sample), [*expected, 0], atol=0.01)


def test_groups_do_not_leak(rng):
    groups = rng.permutation(np.repeat(np.arange(60), 5))
    X, y = rng.normal(size=(60, 4))[groups], rng.normal(size=60)[groups]
    assert auto(0, cv=5).fit(X, y).oob_score_ > 0.8
    assert auto(0, cv=5).fit(X, y, groups=groups).oob_score_ < 0.2
    assert auto(0, cv=5).fit(X, y, groups=groups % 2).n_estimators_ <= 6
    with pytest.raises(ek.DataError, match="only one"):
        auto(0).fit(X, y, groups=groups * 0)


def test_time_ordered_folds_judge_only_the_future_and_the_model_knows_the_latest_rows(rng):
    X = np.column_stack([np.arange(400), rng.normal(size=400)])
    y = 3 * X[:, 1] + 5 * (X[:, 0] >= 340)
    model = auto(0, cv=TimeSeriesSplit(3)).fit(X, y)
    assert_array_equal(np.isnan(model.oob_prediction_), X[:, 0] < 100)
    assert np.mean((y - model.oob_prediction_)[340:]) > 4
    assert model.predict([[420, 0]])[0] > 3


@pytest.mark.parametrize("y", [[0, 1], [0, 0, 1], [*range(3)] * 2, [0] * 20 + [1], [0] * 9 + [1] * 9 + [2, 2, 3]])
def test_tiny_tables_and_rare_classes(y):
    X = np.array(y, float)[:, None]
    shares = auto(2, cv=None).fit(X, y).predict_proba(X)
    assert shares.shape == (len(y), max(y) + 1)
    assert shares[np.arange(len(y)), y].min() > 0.02
    assert shares[0].argmax() == 0
    assert np.corrcoef(auto(0, cv=None).fit(X, y).predict(X) + 1e-9 * X[:, 0], y)[0, 1] > 0.5


def test_a_class_that_one_group_has_is_not_ruled_out(rng):
    groups = np.repeat(np.arange(5), 40)
    y = np.where((groups == 0) & (rng.random(200) < 0.5), 2, rng.integers(0, 2, 200))
    X = y[:, None] + 0.1 * rng.normal(size=(200, 2))
    assert auto(3, cv=5).fit(X, y, groups=groups).score(X, y) > 0.98


def test_units_of_the_target_and_of_the_weights_do_not_matter(rng):
    X, y = table(rng, 0)
    expected = auto(0).fit(X, y).predict(X)
    assert_allclose(auto(0).fit(X, y * 2.0**-40).predict(X) * 2.0**40, expected)
    for weight in (2.0**-30, 2.0**10):
        assert_allclose(auto(0).fit(X, y, np.full(len(y), weight)).predict(X), expected)
    assert_allclose(auto(0).fit(X, np.full(len(y), 7.0)).predict(X), 7)


@pytest.mark.parametrize("n_classes", [0, 2])
@pytest.mark.parametrize("n_heavy", [1, 3])
def test_very_heavy_rows_leave_the_others_fitted(rng, n_classes, n_heavy):
    X, weight = rng.normal(size=(500, 3)), np.where(np.arange(500) < n_heavy, 1e9, 1)
    y = X[:, 0] + X[:, 1] / 2 + rng.normal(size=500) / 5
    y = y > 0 if n_classes else y
    assert auto(n_classes).fit(X, y, weight).score(X[n_heavy:], y[n_heavy:]) > 0.9


@pytest.mark.parametrize("n_classes", TASKS)
def test_it_takes_sparse_input_and_is_explained_and_exported(rng, n_classes):
    pytest.importorskip("shap")
    X, y = table(rng, n_classes)
    X = X.select_dtypes("number").fillna(0).to_numpy()
    model = auto(n_classes).fit(X, y)
    assert_allclose(outputs(auto(n_classes).fit(sparse.csr_array(X), y), X), outputs(model, X))
    explanation = model.explain(X[:9])
    scores = model.decision_function(X[:9]) if n_classes else model.predict(X[:9])
    assert_allclose(explanation.base_values + explanation.values.sum(axis=1), scores, atol=1e-6)
    runtime = pytest.importorskip("onnxruntime").InferenceSession(ek.to_onnx(model).SerializeToString())
    exported = runtime.run(None, {runtime.get_inputs()[0].name: X})[-1]
    assert_allclose(np.squeeze(exported), outputs(model, X), atol=1e-4)


def test_a_time_budget_ends_even_the_first_member(rng, clock):
    model = auto(0, time_budget=5).fit(*table(rng, 0))
    assert model.stop_reason_ == "the time budget ran out"
    assert [len(member.members) for member in model.members_] == [6]


def test_a_time_budget_keeps_only_finished_folds(rng, clock):
    X, y = table(rng, 0)
    whole = auto(0, cv=3, time_budget=10**6).fit(X, y)
    cut = auto(0, cv=3, time_budget=next(clock) - 5).fit(X, y)
    assert (whole.stop_reason_, set(np.bincount(whole.history_["learner"].astype(int))) - {0}) == (None, {3})
    assert set(np.bincount(cut.history_["learner"].astype(int))) - {0} == {2}
    assert np.isnan(cut.oob_prediction_).mean() == pytest.approx(1 / 3, abs=0.01)


@frozen
class Negative(Blend):
    def weigh(self, evidence, baseline, sample):
        return -np.ones(len(evidence))


def test_what_is_refused(amounts):
    blend = ek.Parallel(learner=[Cart(max_depth=2)], sampler=Folds(2), combiner="blend")
    for model, message in [
        (auto(0, cv=1), "at least 2 folds"),
        (auto(0, time_budget=-1), "time_budget must be"),
        (ek.EnsembleRegressor(evolve(blend, sampler=None)), "needs held-out rows"),
        (ek.EnsembleRegressor(evolve(blend, combiner="mean", time_budget=1)), "needs combiner='blend'"),
        (ek.EnsembleRegressor(evolve(blend, learner="gbdt_regressor"), offset=0), "offset"),
        (ek.EnsembleRegressor(evolve(blend, combiner=Negative())), "weights of at least 0"),
        (
            ek.EnsembleRegressor(evolve(blend, n_estimators=4), warm_start=True)
            .fit(*amounts)
            .set_params(recipe__n_estimators=6),
            "warm_start",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(*amounts)


@pytest.mark.parametrize("preset", [ek.GradientBoostingRegressor, ek.GradientBoostingClassifier])
def test_light_weights_hold_categories_back_no_more_than_none(rng, preset):
    X, y = table(rng, 2 * (preset is ek.GradientBoostingClassifier))
    light, plain = (preset(n_estimators=20).fit(X, y, weight) for weight in (np.full(len(y), 2.0**-30), None))
    assert_allclose(outputs(light, X), outputs(plain, X), atol=1e-6)
