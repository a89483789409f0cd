"""Column and label types that conversions tend to damage."""

import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import ensemblekit as ek
from tests.helpers import tree_classifier, tree_regressor

KINDS = np.arange(120) % 4
Y = np.array([0.0, 5.0, 1.0, 9.0])[KINDS]
LARGE = 2**60 + KINDS


@pytest.mark.parametrize(
    "column",
    [
        pd.cut(KINDS, [-1, 0, 1, 2, 3]),
        pd.cut(KINDS + 0.1, 4, right=False).as_unordered(),
        pd.period_range("2020", periods=4, freq="M")[KINDS],
        pd.Categorical(np.array(list("abcd"))[KINDS], list("dbac"), ordered=True),
        pd.Categorical(KINDS),
    ],
    ids=lambda column: str(column[0]),
)
def test_pandas_types_survive_arrow_and_a_dict(column):
    frame = pd.DataFrame({"c": column})
    table, model = pa.Table.from_pandas(frame), tree_regressor().fit(frame, Y)
    for X in (table, table.to_pandas(types_mapper=pd.ArrowDtype), dict(frame), {"c": table["c"]}):
        assert_array_equal(model.predict(X), Y)
        assert tree_regressor().fit(X, Y).schema_.columns == model.schema_.columns


@pytest.mark.skipif(not hasattr(pa, "uuid"), reason="this pyarrow has no such type")
def test_uuids_match_through_arrow():
    ids = [uuid.UUID(int=int(kind)) for kind in KINDS]
    table = pa.table({"id": pa.array([own.bytes for own in ids], pa.uuid())})
    assert_array_equal(tree_regressor().fit({"id": ids}, Y).predict(table), Y)


def test_months_and_structured_arrays_hold_the_same_instants_as_a_frame():
    months = np.array(["2020-01", "2020-02", "2020-03", "2020-04"], "M8[M]")[KINDS]
    frame = pd.DataFrame({"day": months.astype("M8[ns]")})
    expected = tree_regressor().fit(frame, Y).trees_to_text()
    for X in ({"day": months}, frame.to_records(index=False)):
        assert tree_regressor().fit(X, Y).trees_to_text() == expected


def large_integers():
    with_gap = [*LARGE[:-1].tolist(), None]
    return {
        "array": LARGE[:, None],
        "rows": [[int(value), 0.5] for value in LARGE],
        "columns": {"id": with_gap},
        "pandas": pd.DataFrame({"id": LARGE, "other": 0.5}),
        "nullable": pd.DataFrame({"id": pd.array(with_gap, "Int64")}),
        "polars": pl.DataFrame({"id": with_gap}),
        "arrow": pa.table({"id": with_gap}),
    }


@pytest.mark.parametrize("form", large_integers())
def test_large_integers_are_distinct_levels_and_are_not_merged_as_numbers(form):
    X = large_integers()[form]
    assert_array_equal(tree_regressor(categorical_features=[0]).fit(X, Y).predict(X), Y)
    with pytest.raises(ek.DataError, match="its 4 values would become 1"):
        tree_regressor().fit(X, Y)


def test_large_integers_that_stay_apart_are_numbers():
    nanoseconds = (2**60 + 10**9 * KINDS)[:, None]
    assert_array_equal(tree_regressor().fit(nanoseconds, Y).predict(nanoseconds), Y)


def test_levels_that_are_dates_read_as_dates(tmp_path):
    X = pd.DataFrame({"day": pd.date_range("2020", periods=4)[KINDS]})
    for model in (tree_regressor().fit(X.astype("category"), Y), tree_regressor(None, ["day"]).fit(X, Y)):
        ek.save(model, tmp_path / "model.ek")
        loaded = ek.load(tmp_path / "model.ek")
        assert "day = '2020-01-04'" in loaded.trees_to_text()
        assert loaded.explain(X[:1]).display_data[0, 0] == "2020-01-01"


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (np.array(["a", "b", " ", "b"]), "missing .* row 2"),
        (np.array([0, 1, np.inf, 1], object), "infinite in row 2"),
        (np.array([Decimal(kind) / 4 for kind in range(4)]), "continuous"),
    ],
)
def test_bad_labels_are_refused_in_any_type(labels, message):
    with pytest.raises(ek.DataError, match=message):
        tree_classifier().fit(KINDS[:, None], labels[KINDS])


def test_a_column_of_records_is_refused_by_name():
    X = pl.DataFrame({"span": [{"left": 0, "right": 1}, {"left": 1, "right": 2}]})
    with pytest.raises(ek.DataError, match="column 'span' holds a dict"):
        ek.BaggingRegressor().fit(X, [1.0, 2.0])
