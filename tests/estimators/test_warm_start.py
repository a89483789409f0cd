"""Warm starts on data that has changed."""

import numpy as np
import pandas as pd
import pytest

import ensemblekit as ek


def test_early_stopping_keeps_the_earlier_members_and_waits_for_the_new_ones(rng):
    X = rng.normal(size=(800, 3))
    model = ek.GradientBoostingRegressor(n_estimators=50, warm_start=True).fit(X, 3 * X[:, 0])
    model.set_params(n_estimators=200).fit(X[:600], 3 * X[:600, 1], X_val=X[600:], y_val=3 * X[600:, 1])
    assert model.n_estimators_ > 60
    assert model.score(X[600:], 3 * X[600:, 1]) > 0.9


def test_earlier_members_do_not_judge_rows_that_they_may_have_seen(rng):
    X, noise = rng.normal(size=(600, 3)), rng.normal(size=600)
    forest = ek.RandomForestRegressor(30, warm_start=True, oob_score=True, random_state=0).fit(X[::-1], noise[::-1])
    for size in (50, 60):
        assert forest.set_params(n_estimators=size).fit(X, noise).oob_score_ < 0
    booster = ek.GradientBoostingRegressor(n_estimators=50, warm_start=True).fit(X, noise)
    with pytest.raises(ek.DataError, match="calibrate"):
        booster.set_params(n_estimators=60, early_stopping=True).fit(X, noise).predict_interval(X)


@pytest.mark.parametrize(
    ("columns", "params", "message"),
    [
        ({"late": 1.0}, {}, "'late'"),
        ({"kind": ["a", "a", "a", "new"] * 50}, {}, "'kind'"),
        ({}, {"offset": "x"}, "offset"),
    ],
)
def test_what_the_first_fits_columns_cannot_hold_is_refused(rng, columns, params, message):
    X = pd.DataFrame({"x": rng.normal(size=200), "kind": ["a", "b"] * 100, "late": np.nan})
    model = ek.GradientBoostingRegressor(n_estimators=2, warm_start=True).fit(X, X["x"])
    with pytest.raises(ek.DataError, match=f"warm_start.*{message}"):
        model.set_params(n_estimators=4, **params).fit(X.assign(**columns), X["x"])


def test_a_warm_start_that_adds_nothing_says_so(amounts):
    model = ek.RandomForestRegressor(2, warm_start=True).fit(*amounts)
    with pytest.warns(UserWarning, match="none is trained"):
        model.fit(*amounts)
