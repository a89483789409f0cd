import dask.array
import numpy as np
import pytest
from sklearn.metrics import log_loss, mean_squared_error

import ensemblekit as ek
from ensemblekit import diagnostics


def test_row_weights_follow_the_textbook_update(two_classes, rng):
    (X, y), given = two_classes, rng.integers(0, 3, 400)
    model = ek.AdaBoostClassifier(n_estimators=6).fit(X, y, given)
    scores = np.array([np.zeros(400), *model.staged_decision_function(X)])[:-1]
    expected = given * np.exp(-(2 * y - 1) * scores)
    assert diagnostics.row_weights(model, X, y, given) == pytest.approx(expected / expected.sum(axis=1)[:, None])


def test_row_weights_of_newton_boosting_are_the_curvature(two_classes):
    X, y = two_classes
    model = ek.GradientBoostingClassifier(n_estimators=3, early_stopping=False)
    curvature = next(ek.GradientBoostingClassifier(**model.get_params()).fit(X, y).staged_predict_proba(X)).prod(axis=1)
    assert diagnostics.row_weights(model, X, y)[1] == pytest.approx(curvature / curvature.sum())
    assert not hasattr(model, "ensemble_")


def test_rows_held_out_for_early_stopping_have_no_weight(two_classes):
    weights = diagnostics.row_weights(ek.AdaBoostClassifier(n_estimators=3, early_stopping=True), *two_classes)
    assert np.count_nonzero(weights, axis=1).tolist() == [360] * 3


def test_stacking_folds_are_not_rounds(amounts):
    recipe = ek.Parallel(learner=["stump", "stump"], combiner="stack")
    assert diagnostics.row_weights(ek.EnsembleRegressor(recipe), *amounts) == pytest.approx(np.full((2, 400), 1 / 400))


def test_out_of_bag_curve_passes_through_the_scores_of_smaller_forests(four_classes, rng):
    (X, y), weight, groups = four_classes, rng.integers(0, 3, 400), np.arange(400) // 4
    options = {"oob_score": True, "class_weight": {0: 3, 1: 0}}
    model = ek.RandomForestClassifier(12, **options).fit(X, y, weight, groups=groups)
    smaller = ek.RandomForestClassifier(3, random_state=model.ensemble_.seed, **options)
    expected = [1 - smaller.fit(X, y, weight, groups=groups).oob_score_, 1 - model.oob_score_]
    assert diagnostics.out_of_bag_curve(model, X, y, weight, groups=groups)[[2, 11]] == pytest.approx(expected)


def test_out_of_bag_curve_with_a_scorer(amounts):
    model = ek.RandomForestRegressor(6, oob_score=True).fit(*amounts)
    assert diagnostics.out_of_bag_curve(model, *amounts, scoring="r2")[-1] == pytest.approx(model.oob_score_)


@pytest.mark.parametrize(
    "model", [ek.ExtraTreesRegressor(2), ek.GradientBoostingRegressor(n_estimators=2, subsample=0.5)]
)
def test_out_of_bag_curve_needs_bags(model, amounts):
    with pytest.raises(ek.RecipeError, match="leaves rows out"):
        diagnostics.out_of_bag_curve(model, *amounts)


def test_learning_curves_match_scikit_learns_metrics(amounts, four_classes, rng):
    weight = rng.integers(0, 3, 400)
    X, y = amounts
    model = ek.GradientBoostingRegressor(n_estimators=4).fit(X, y)
    expected = [mean_squared_error(y, stage, sample_weight=weight) for stage in model.staged_predict(X)]
    assert diagnostics.learning_curve(model, X, y, weight) == pytest.approx(expected)
    X, y = four_classes
    model = ek.GradientBoostingClassifier(n_estimators=4).fit(X, y)
    expected = [-log_loss(y, stage, sample_weight=weight) for stage in model.staged_predict_proba(X)]
    assert diagnostics.learning_curve(model, X, y, weight, scoring="neg_log_loss") == pytest.approx(expected)


def test_out_of_bag_curve_refuses_a_trained_combiner(amounts):
    recipe = ek.Parallel(learner=["stump", "stump"], sampler="bootstrap", combiner="stack")
    with pytest.raises(ek.RecipeError, match="trained combiner"):
        diagnostics.out_of_bag_curve(ek.EnsembleRegressor(recipe), *amounts)


def test_a_fit_on_a_cluster_is_not_watched(amounts):
    with pytest.raises(ek.DataError, match="in memory"):
        diagnostics.row_weights(ek.BaggingRegressor(), *map(dask.array.from_array, amounts))
