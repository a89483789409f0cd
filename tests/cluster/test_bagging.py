"""Members that are spread over the workers."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import ensemblekit as ek
from ensemblekit.cluster import supply
from tests.cluster.helpers import cut, fit_both, table

X, SIGNAL = table(2000)
SIZES = [700, 0, 1, 1299]


def test_a_forest_and_its_out_of_bag_rows_are_the_local_ones(client):
    model = ek.RandomForestClassifier(14, oob_score=True, random_state=0)
    spread, local = fit_both(model, SIZES, X, SIGNAL > 1, sample_weight=X["count"], groups=X["day"].dt.day_of_year)
    assert spread.oob_score_ == local.oob_score_
    assert_array_equal(spread.oob_decision_function_, local.oob_decision_function_)
    assert len({id(tree.shape.binning) for tree in spread.members_}) == 1


def test_a_regression_forest_has_intervals_and_quantiles(client):
    spread, local = fit_both(ek.RandomForestRegressor(7, random_state=0), SIZES, X, SIGNAL)
    assert_array_equal(spread.predict_interval(X), local.predict_interval(X))
    assert_array_equal(spread.predict_quantiles(X), local.predict_quantiles(X))


@pytest.mark.parametrize(
    "model",
    [
        ek.BaggingRegressor(
            make_pipeline(make_column_transformer((OneHotEncoder(), ["town", "grade"])), Ridge()), 3, random_state=0
        ),
        ek.StackingRegressor([("stump", "stump"), ("boosted", ek.GradientBoostingRegressor(n_estimators=3))], cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_learners_that_need_the_values(client, model):
    fit_both(model, SIZES, X, SIGNAL)


def test_a_callback_stops_the_members(client):
    model = ek.RandomForestRegressor(30, callbacks=[lambda now: now.n_members == 5], random_state=0)
    assert fit_both(model, SIZES, X, SIGNAL)[0].n_estimators_ == 5


def test_rows_that_do_not_fit_are_sampled_from_all_partitions(client, monkeypatch):
    monkeypatch.setattr(supply, "MEMORY_SHARE", 5e-5)
    order = np.argsort(SIGNAL.to_numpy())  # so that one partition alone would teach nothing
    rows, y = cut(X.iloc[order], [500] * 4), cut(SIGNAL.iloc[order], [500] * 4)
    with pytest.warns(UserWarning, match=r"fitted to 30\.\d% of them"):
        model = ek.RandomForestRegressor(9, bootstrap=False, random_state=0).fit(rows, y)
    assert all(500 < len(tree.values) < 720 for tree in model.members_)
    assert len({len(tree.values) for tree in model.members_}) > 3
    assert model.score(*table(2000, seed=1)) > 0.7
    with pytest.raises(ek.RecipeError, match="oob_score needs all the rows"):
        ek.RandomForestRegressor(oob_score=True).fit(rows, y)
