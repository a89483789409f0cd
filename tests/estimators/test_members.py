"""A member behaves inside an ensemble as it does alone."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import ensemblekit as ek


@pytest.mark.parametrize("labels", [[1, 2], ["a", "b"]], ids=str)
@pytest.mark.parametrize("kind", [LogisticRegression, ek.GradientBoostingClassifier])
def test_a_members_class_weight_names_the_users_labels(two_classes, kind, labels):
    X, y = two_classes[0], np.array(labels)[two_classes[1]]
    member = kind(class_weight={labels[0]: 20})
    assert_allclose(
        ek.VotingClassifier([("a", member)], voting="soft").fit(X, y).predict_proba(X),
        clone(member).fit(X, y).predict_proba(X),
    )


@pytest.mark.parametrize("offset", [1, "log_exposure"])
def test_our_estimator_finds_its_columns_and_groups(rng, offset):
    X = pd.DataFrame(
        {"x": rng.normal(size=400), "log_exposure": rng.normal(size=400), "kind": rng.choice(list("abc"), 400)}
    )
    y, groups = rng.poisson(np.exp(X["x"] + X["log_exposure"])), np.arange(400) // 10
    member = ek.GradientBoostingRegressor(loss="poisson", offset=offset, cv=4, early_stopping=True, random_state=0)
    expected = clone(member).fit(X, y, groups=groups).predict(X)
    assert_allclose(ek.VotingRegressor([("a", member)]).fit(X, y, groups=groups).predict(X), expected)


@pytest.mark.parametrize("member", [LinearRegression(), make_pipeline(SimpleImputer(), LinearRegression())], ids=repr)
def test_dates_and_text_reach_a_linear_member_in_a_form_that_it_can_use(rng, member):
    X = pd.DataFrame({"x": rng.normal(size=300), "day": pd.date_range("2020", periods=300), "kind": ["a", "b"] * 150})
    y = X["x"] + np.arange(300) / 100 + (X["kind"] == "a")
    assert_allclose(ek.VotingRegressor([("a", member)]).fit(X, y).predict(X), y, atol=1e-8)


@pytest.mark.parametrize("weight", [1, 1e-6])
def test_a_stack_ignores_the_scales_of_targets_and_weights(amounts, weight):
    X = amounts[0]
    y = np.column_stack([1000 + 1e3 * X[:, 0], 1e-3 * X[:, 1]])
    model = ek.StackingRegressor([("line", LinearRegression())]).fit(X, y, np.full(400, weight))
    assert model.score(X, y) > 0.999


def test_a_pipeline_gets_any_table_as_it_had_it_in_training():
    X = pd.DataFrame({"colour": ["red", "blue", "green"] * 40, "x": 1.0}, index=range(120, 0, -1))
    y = np.tile([1.0, 5.0, 9.0], 40)
    encoder = make_column_transformer((OneHotEncoder(), ["colour"]))
    only_pandas = FunctionTransformer(lambda frame: frame.reset_index(drop=True))
    vote = ek.VotingRegressor([("a", make_pipeline(only_pandas, encoder, LinearRegression()))])
    columns = X.to_dict("list")
    forms = X.assign(colour=X["colour"].str.upper() + " "), pl.DataFrame(columns), pa.table(columns), columns
    for model in (clone(vote).fit(X, y), clone(vote).fit(X.to_dict("records"), y)):
        for form in forms:
            assert_allclose(model.predict(form), y)


def test_the_outer_model_decides_about_new_levels():
    X, y = {"code": [1, 2] * 60}, [0.0, 1.0] * 60
    member = ek.BaggingRegressor(categorical_features=["code"])
    vote = ek.VotingRegressor([("a", member)], categorical_features=["code"]).fit(X, y)
    with pytest.raises(ek.DataError, match="on_unknown"):
        vote.predict({"code": [3] * 120})
    assert len(vote.set_params(on_unknown="missing").predict({"code": [3] * 120})) == 120


@pytest.mark.parametrize("seed", [None, 0])
def test_members_stop_on_the_validation_rows_as_they_do_alone(amounts, seed):
    (X, X_val), (y, y_val) = (np.split(values, [300]) for values in amounts)
    member = ek.GradientBoostingRegressor(learning_rate=0.5, random_state=seed)
    alone = clone(member).fit(X, y, X_val=X_val, y_val=y_val)
    assert alone.n_estimators_ < alone.n_estimators
    vote = ek.VotingRegressor([("a", member)])
    for outer in (vote, ek.VotingRegressor([("inner", vote)]), ek.StackingRegressor([("a", member)])):
        outer.fit(X, y, X_val=X_val, y_val=y_val)
        assert_allclose(outer.members_[0].predict(ek.Features(X))[:, 0], alone.predict(X))


def test_one_heavy_row_leaves_a_stack_fitted_to_the_others(rng):
    X, weight = rng.normal(size=(600, 3)), np.ones(600)
    X[0, 0], weight[0] = 2, 1e9
    model = ek.StackingClassifier([("forest", ek.RandomForestClassifier(20))], random_state=0)
    assert model.fit(X, X[:, 0] > 0, weight).score(X, X[:, 0] > 0) > 0.95
