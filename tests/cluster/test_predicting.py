"""Predictions for Dask collections are lazy, and need no cluster."""

import dask
import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ensemblekit as ek
from tests.cluster.helpers import cut, table

X, SIGNAL = table(600)
SIZES = [300, 0, 1, 299]
CLASSIFIER = ek.GradientBoostingClassifier(n_estimators=3), np.where(SIGNAL > 1, "high", "low")
REGRESSOR = ek.RandomForestRegressor(8, random_state=0), SIGNAL


@pytest.mark.parametrize(
    ("model", "y", "method", "arguments"),
    [
        *[(*CLASSIFIER, name, {}) for name in ("predict", "predict_proba", "predict_log_proba", "decision_function")],
        (*REGRESSOR, "predict", {}),
        (*REGRESSOR, "predict_interval", {"coverage": 0.5}),
        (*REGRESSOR, "predict_quantiles", {"quantiles": [0.2, 0.7]}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("rows", [X, X[["size", "count"]].to_numpy()], ids=["frame", "array"])
def test_each_method_gives_a_lazy_array(model, y, method, arguments, rows):
    predict = getattr(model.fit(rows, y), method)
    lazy, expected = predict(cut(rows, SIZES), **arguments), predict(rows, **arguments)
    assert isinstance(lazy, da.Array)
    assert (lazy.shape[1:], lazy.dtype) == (expected.shape[1:], expected.dtype)
    assert [len(part) for part in dask.compute(*lazy.blocks, scheduler="sync") if len(part)] == [300, 1, 299]
    assert_array_equal(lazy.compute(scheduler="sync"), expected)


def test_nothing_is_computed_until_asked_and_a_later_fit_changes_nothing():
    values, calls = X[["size", "count"]].to_numpy(), []
    rows = cut(values, SIZES).map_blocks(lambda block: calls.append(1) or block, meta=values[:0])
    model = ek.GradientBoostingRegressor(n_estimators=3).fit(values, SIGNAL)
    lazy, expected = model.predict(rows), model.predict(values)
    model.fit(values, -SIGNAL)
    assert not calls
    assert_array_equal(lazy.compute(scheduler="sync"), expected)


def test_a_missing_column_is_reported_at_once():
    with pytest.raises(ek.DataError, match="lacks 1 of the training columns: 'town'"):
        REGRESSOR[0].fit(X, SIGNAL).predict(cut(X.drop(columns="town"), SIZES))


def test_other_methods_do_not_gather_the_rows():
    values = X[["size", "count"]].to_numpy()
    model = ek.GradientBoostingRegressor(n_estimators=3).fit(values, SIGNAL)
    with pytest.raises(ek.DataError, match="X is a Dask collection"):
        model.staged_predict(cut(values, SIZES))
    with pytest.raises(ek.DataError, match="y is a Dask collection"):
        model.calibrate(values, cut(SIGNAL, SIZES))
    with pytest.raises(ek.DataError, match="X is a Dask collection"):
        model.score(cut(values, SIZES), SIGNAL)
