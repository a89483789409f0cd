"""Tables as users really have them."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import ensemblekit as ek
from ensemblekit.data.sources import read_table
from tests.helpers import PRESETS, outputs, target_for

N = 400


@pytest.fixture(scope="module")
def records():
    rng = np.random.default_rng(0)
    draws = rng.integers(0, 6, (N, 10))
    makers = {
        "text": lambda k: "abcdef"[k] + "x",
        "kind": lambda k: "uvwxyz"[k],
        "flag": lambda k: k > 2,
        "count": lambda k: k,
        "amount": lambda k: k / 3,
        "day": lambda k: dt.date(2020, 1, 1 + k),
        "moment": lambda k: dt.datetime(2020, 1, 1, k, tzinfo=dt.UTC),
        "wait": lambda k: dt.timedelta(minutes=k),
        "price": lambda k: Decimal(k) / 4,
        "time": lambda k: dt.time(k),
    }
    gaps = rng.random(draws.shape) < 0.1
    rows = [
        {
            name: None if gap else make(int(k))
            for (name, make), k, gap in zip(makers.items(), row, row_gaps, strict=True)
        }
        for row, row_gaps in zip(draws, gaps, strict=True)
    ]
    return rows, (draws % 2 * 0.5 + (draws > 2)).sum(axis=1)


@pytest.fixture(params=PRESETS, ids=repr)
def preset(request):
    return clone(request.param)


def forms_of(rows):
    table = pa.Table.from_pylist(rows)
    with_dictionary = table.set_column(1, "kind", table["kind"].dictionary_encode())
    return {
        "records": rows,
        "columns": table.to_pydict(),
        "pandas": pd.DataFrame(rows).astype({"kind": "category"}),
        "pandas objects": pd.DataFrame(rows, dtype=object),
        "pandas nullable": pd.DataFrame(rows).convert_dtypes(),
        "pandas on Arrow": with_dictionary.to_pandas(types_mapper=pd.ArrowDtype),
        "polars": pl.from_arrow(table).with_columns(pl.col("kind").cast(pl.Categorical)),
        "Arrow": with_dictionary,
        "Arrow in chunks": pa.concat_tables([with_dictionary.slice(0, 7), with_dictionary.slice(7)]),
    }


def test_every_library_and_column_type_gives_one_model(records, preset):
    rows, signal = records
    y, forms = target_for(preset, signal), forms_of(rows)
    expected = outputs(preset.fit(rows, y), rows)
    for name, X in forms.items():
        assert_array_equal(outputs(preset, X), expected, name)
    for name, X in forms.items():
        assert_array_equal(outputs(preset.fit(X, y), rows), expected, name)


def test_every_column_type_is_learned_from(records):
    rows, y = records
    for name in rows[0]:
        X = pd.DataFrame(rows)[[name]]
        assert ek.GradientBoostingRegressor(n_estimators=30).fit(X, y).score(X, y) > 0.02, name


def test_one_record_in_any_form_is_the_same_row_in_a_batch(records):
    rows, y = records
    model = ek.GradientBoostingRegressor(n_estimators=20).fit(pd.DataFrame(rows), y)
    for row, expected in zip(
        [*rows[:15], dict.fromkeys(rows[0])], model.predict([*rows[:15], dict.fromkeys(rows[0])]), strict=True
    ):
        for X in (row, [row], pd.DataFrame([row]), pl.DataFrame([row]), pa.Table.from_pylist([row])):
            assert model.predict(X) == [expected]


@pytest.fixture
def towns(preset):
    X = pd.DataFrame({"town": pd.Categorical(["Oslo"] * 150 + ["Rome"] * 50 + ["Lima"] * 60), "noise": 0.0})
    return preset.fit(X, target_for(preset, (X["town"] == "Rome") * 1.0 - (X["town"] == "Lima") * 0.01))


def at(model, towns):
    return outputs(model, pd.DataFrame({"town": towns, "noise": 0.0}))


def test_levels_match_by_value_then_loosely_and_unseen_ones_follow_the_heavier_side(towns):
    expected = at(towns, ["Rome", "Oslo"])
    assert not np.allclose(*expected)
    for given in (pd.Categorical(["Rome", "Oslo"], ["Rome", "Bern", "Oslo"]), [" ROME", "oslo "]):
        assert_array_equal(at(towns, given), expected)
    assert_array_equal(at(towns, ["Bern"]), at(towns, [None]))
    assert_allclose(at(towns, ["Bern"]), expected[1:], atol=0.05)


def test_a_batch_of_mostly_unseen_levels_is_refused_unless_allowed(towns):
    with pytest.raises(ek.DataError, match=r"'town'.*'OSL'.*on_unknown"):
        at(towns, ["OSL", "ROM", "Oslo"] * 50)
    assert len(at(towns.set_params(on_unknown="missing"), ["OSL"] * 150)) == 150


def test_a_level_that_two_trained_levels_resemble_is_unseen():
    X = pd.DataFrame({"code": ["ab"] * 30 + ["AB"] * 30 + [None] * 30})
    model = ek.RandomForestRegressor(5).fit(X, np.repeat([1.0, 2.0, 3.0], 30))
    assert_array_equal(model.predict({"code": ["ab", "AB", "Ab"]}), [1, 2, 3])


def test_an_ordered_category_is_split_by_its_order():
    levels = ["low", "middle", "high", "top"]
    frames = [pd.DataFrame({"level": pd.Categorical(["low", "high", "top"] * 20, levels, ordered=True)})]
    frames += [
        pl.DataFrame({"level": ["low", "high", "top"] * 20}, {"level": pl.Enum(levels)}),
        pa.Table.from_pandas(frames[0]),
    ]
    for X in frames:
        stump = ek.RandomForestRegressor(1, max_depth=1, bootstrap=False).fit(X, [0.0, 9.0, 1.0] * 20)
        assert_allclose(stump.predict({"level": levels}), [0, 0, 5, 5])


def test_an_id_column_and_very_many_levels_do_not_wreck_accuracy(rng, preset):
    n_rows = 30_000
    X = pd.DataFrame(
        {
            "x": rng.normal(size=n_rows),
            "id": [f"u{row}" for row in range(n_rows)],
            "shop": [f"s{k}" for k in rng.integers(0, 20_000, n_rows)],
        }
    )
    y = target_for(preset, X["x"] + rng.normal(0, 0.3, n_rows))
    X["z"] = rng.normal(size=n_rows)
    with_ids, without = (
        preset.fit(X[names][:25_000], y[:25_000]).score(X[names][25_000:], y[25_000:])
        for names in (list(X), ["x", "z"])
    )
    assert with_ids > without - 0.03


def test_columns_are_matched_by_name(amounts):
    X, y = pd.DataFrame(amounts[0], columns=list("abcdefgh")), amounts[1]
    model = ek.RandomForestRegressor(3).fit(X, y)
    assert_array_equal(model.predict(X[list("hgfedcba")].assign(extra="text", more=[[1]] * len(X))), model.predict(X))
    assert_array_equal(model.predict(X[list("hgfedcba")]), model.predict(X.to_numpy()))
    for broken, message in [
        (X.drop(columns="c"), "lacks.*'c'"),
        (pd.concat([X, X["c"]], axis=1), "more than one column named 'c'"),
        (pa.table([*pa.Table.from_pandas(X).columns, X["c"]], names=[*X, "c"]), "more than one column named 'c'"),
        (X.astype({"c": str}), "'c' held numbers in training, but now holds text"),
        (X.assign(c=pd.Timestamp(2020, 1, 1)), "'c' held numbers in training, but now holds dates"),
        (X.to_numpy()[:, :3], "X has 3 features"),
    ]:
        with pytest.raises(ek.DataError, match=message):
            model.predict(broken)


@pytest.mark.parametrize(("odd", "shown"), [("1,5", "1,5"), ("n/a", "n/a"), ("$3", r"\$3")])
@pytest.mark.parametrize("convert", [str, float])
def test_text_that_is_mostly_numbers_is_ambiguous(odd, shown, convert):
    X, y = pd.DataFrame({"price": [convert(k) for k in range(39)] + [odd]}), np.arange(40.0)
    with pytest.raises(ek.DataError, match=rf"'price'.*'{shown}'.*Convert it to numbers.*categorical_features"):
        ek.RandomForestRegressor(2).fit(X, y)
    assert ek.RandomForestRegressor(2, categorical_features=["price"]).fit(X, y).schema_.columns[0].kind == "categories"


def test_dates_are_instants_whatever_their_unit_or_zone():
    moments = pd.Series(pd.date_range("2021-03-27", periods=90, freq="h", tz="Europe/Paris"))
    model = ek.RandomForestRegressor(1, bootstrap=False).fit(moments.to_frame("at"), np.arange(90.0))
    in_polars = pl.from_pandas(moments.to_frame("at")).with_columns(
        pl.col("at").dt.convert_time_zone("Asia/Tokyo").dt.cast_time_unit("ms")
    )
    for X in (
        moments.dt.tz_convert("America/Lima").dt.as_unit("s").to_frame("at"),
        in_polars,
        in_polars.to_arrow(),
        {"at": list(moments)},
    ):
        assert_array_equal(model.predict(X), np.arange(90.0))
    with pytest.raises(ek.DataError, match="with a time zone"):
        model.predict(moments.dt.tz_localize(None).to_frame("at"))


def test_other_named_forms_of_a_frame(rng):
    X = pd.DataFrame({"x": rng.normal(size=90), "rate": rng.choice([0.1, 0.2, 0.7], 90)}, index=rng.permutation(90))
    model = ek.RandomForestRegressor(3, categorical_features=["rate"]).fit(X, X["x"] + 9 * X["rate"])
    expected, flipped = model.predict(X), X[["rate", "x"]]
    for form in (X.to_dict(), list(flipped.itertuples()), flipped.to_records(), X.astype({"rate": "float32"})):
        assert_array_equal(model.predict(form), expected)
    assert model.predict(flipped.iloc[4]) == expected[4]


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["unused", "b", "a"])])
@pytest.mark.parametrize("values", [["b", None, "a", "b"], [None, None], []])
def test_polars_levels_are_read_by_value(dtype, values):
    column = read_table(pl.DataFrame({"x": pl.Series(["b", "a", *values], dtype=dtype)})[2:]).column(0)
    assert [column.levels[code] if code >= 0 else None for code in column.codes] == values
