"""Every way down the trees gives the same numbers as a plain walk on the raw values."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import ensemblekit as ek
from ensemblekit.trees import tree_sum
from tests.helpers import messy_columns, outputs

MODELS = {
    "boosting": (ek.GradientBoostingClassifier, 2, {}),
    "boosting, 5 classes": (ek.GradientBoostingClassifier, 5, {}),
    "boosting, 400 leaves": (ek.GradientBoostingRegressor, 0, {"max_leaf_nodes": 400, "min_samples_leaf": 2}),
    "boosting, no splits": (ek.GradientBoostingRegressor, 0, {"min_samples_leaf": 5000}),
    "forest": (ek.RandomForestRegressor, 0, {}),
    "forest, 5 classes": (ek.RandomForestClassifier, 5, {}),
    "stumps": (ek.AdaBoostClassifier, 5, {}),
}


def fitted(name, rng):
    kind, n_classes, params = MODELS[name]
    X, y, categorical = messy_columns(rng, 9000)
    y = np.argsort(np.argsort(y + rng.normal(0, 0.3, len(y)))) * n_classes // len(y) if n_classes else y
    X = np.column_stack([np.ones(len(X)), X, rng.normal(size=len(X))])
    model = kind(n_estimators=4, categorical_features=[index + 1 for index in categorical], random_state=0, **params)
    return model.fit(X[:3000], y[:3000]), X


def plain_leaf(shape, row):
    binning, node = shape.binning, 0 if len(shape.splits) else -1
    while node >= 0:
        left, right, column, rule = shape.splits[node].tolist()
        value, entries = row[column], binning.edges(column)
        if np.isnan(value):
            code = 0
        else:
            code = int(entries[int(value)]) if binning.is_categorical[column] else 1 + int((entries < value).sum())
        if rule < 0:
            goes_right = np.unpackbits(shape.level_sets[~rule], bitorder="little")[code]
        else:
            goes_right = code > rule // 2 + rule % 2 if code else rule % 2
        node = right if goes_right else left
    return ~node


@pytest.mark.parametrize("name", ["boosting, 400 leaves", "forest"])
def test_leaves_are_those_of_a_plain_walk(name, rng):
    model, X = fitted(name, rng)
    features = model._features(X)
    for tree in model.members_:
        expected = [plain_leaf(tree.shape, row) for row in features.values[::41]]
        assert tree.leaves(features)[::41].tolist() == expected


@pytest.mark.parametrize("name", MODELS)
def test_a_row_gets_one_answer_in_any_batch(name, rng, monkeypatch):
    model, X = fitted(name, rng)
    *_, one_by_one = model.staged_predict_proba(X) if MODELS[name][1] else model.staged_predict(X)
    whole = outputs(model, X)
    np.testing.assert_allclose(whole, one_by_one, rtol=1e-13)
    monkeypatch.setattr(tree_sum, "STEPS_PER_THREAD", 100)
    for n_jobs in (1, 3):
        model.set_params(n_jobs=n_jobs)
        for size in (1, 2, 16, 17, 64, 100, 1041, 4161):
            assert np.array_equal(outputs(model, X[-size:]), whole[-size:])


def test_a_large_forest_holds_its_splits_once(rng, monkeypatch):
    model, X = fitted("forest", rng)
    narrowed = pickle.loads(pickle.dumps(model)).predict(X)
    monkeypatch.setattr(tree_sum, "COPIED_SPLITS", 10)
    assert np.array_equal(model.predict(X), narrowed)
    assert len({id(tree.shape.splits.base) for tree in model.members_}) == 1


def test_wide_rows_in_any_form(rng):
    X = (rng.normal(size=(1500, 900)) * (rng.random((1500, 900)) < 0.05)).astype(np.float32)
    model = ek.GradientBoostingRegressor(n_estimators=5, min_samples_leaf=2).fit(X, X[:, ::100].sum(axis=1))
    *_, expected = model.staged_predict(X)
    for convert in (np.asarray, np.asfortranarray, np.float64, sparse.csr_array, pd.DataFrame, pl.from_numpy):
        for size in (1, 5, 1500):
            assert np.array_equal(model.predict(convert(X[:size])), expected[:size])


def test_one_row_follows_the_model_as_it_changes(two_classes, tmp_path):
    X, y = two_classes
    model = ek.GradientBoostingClassifier(n_estimators=3, warm_start=True).fit(X, y)
    before, size = model.predict_proba(X[:1]), len(pickle.dumps(model))
    assert size == len(pickle.dumps(ek.GradientBoostingClassifier(n_estimators=3, warm_start=True).fit(X, y)))
    model.set_params(n_estimators=6).fit(X * 1.1, y)
    ek.save(model, tmp_path / "model")
    *_, expected = model.staged_predict_proba(X)
    assert not np.array_equal(before, expected[:1])
    for own in (model, pickle.loads(pickle.dumps(model)), ek.load(tmp_path / "model")):
        with ThreadPoolExecutor(4) as pool:
            rows = list(pool.map(own.predict_proba, X[:, None]))
        assert np.array_equal(np.concatenate(rows), expected)
    with pytest.raises(ek.DataError, match="7 features"):
        model.predict_proba(X[:1, :7])


def test_a_record_is_read_as_in_a_batch(rng):
    frame = pd.DataFrame(
        {
            "amount": np.where(rng.random(300) < 0.2, np.nan, rng.normal(size=300)),
            "text": rng.choice(np.array(["a", "b", "c", None]), 300),
            "id": pd.Categorical(rng.choice([1, 2**53, 2**53 + 1], 300)),
            "size": pd.Categorical(rng.choice([1, 2, 3, 4], 300), [3, 1, 2, 4], ordered=True),
            "flag": rng.random(300) < 0.5,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 9, 300), "D"),
        }
    )
    model = ek.RandomForestRegressor(5, random_state=0).fit(frame, rng.normal(size=300))
    frame.loc[:5, "text"] = [" A", "new", "", "B", None, "c"]
    expected = model.predict(frame)
    for row in range(20):
        one = frame[row : row + 1]
        for form in (one, one.iloc[:, ::-1]):
            assert model.predict(form) == expected[row]
    small = frame.assign(id=1)
    for record, value in zip(small[:20].to_dict("records"), model.predict(small), strict=False):
        record["day"] = record["day"].to_pydatetime()
        assert model.predict(record) == model.predict([record]) == value
    with pytest.raises(ek.DataError, match="'amount' held numbers"):
        model.predict({**record, "amount": "1.5", "day": None})
