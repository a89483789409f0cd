import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import ensemblekit as ek
from ensemblekit.contracts import Link
from ensemblekit.export import model as exporting
from ensemblekit.losses import Squared
from tests.export.runtime import feed, largest_error, on_thresholds, session_for
from tests.helpers import messy_columns, tree_classifier, tree_regressor
from tests.inspection.cases import OTHERS, REFUSED, SUMS, fitted, new_rows

TOLERANCE = 1e-12


@pytest.mark.parametrize("name", SUMS | OTHERS)
def test_onnxruntime_predicts_as_we_do(name, tmp_path):
    model, X = fitted(name), new_rows(300)
    session = session_for(model)
    for rows in (X, X[:1], on_thresholds(model, X, 300)):
        assert largest_error(model, rows, session) < TOLERANCE
    ek.save(model, tmp_path / "model.ek")
    assert largest_error(model, X, session_for(ek.load(tmp_path / "model.ek"))) < TOLERANCE


@pytest.mark.parametrize("seed", range(4))
def test_arrays_with_categories_and_extreme_values(seed):
    rng = np.random.default_rng(seed)
    X, y, categorical = messy_columns(rng, 600)
    X[:, 0] = np.where(rng.random(600) < 0.1, rng.choice([-np.inf, np.inf, 1e308, -1e308, -0.0], 600), X[:, 0])
    model = ek.ExtraTreesRegressor(5) if seed % 2 else ek.RandomForestRegressor(5, max_bins=None)
    model.set_params(categorical_features=categorical, random_state=seed).fit(X[:400], y[:400])
    X[::7, 4] = 99
    session = session_for(model)
    assert [(port.name, port.type, port.shape) for port in session.get_inputs()] == [
        ("X", "tensor(double)", ["rows", 6])
    ]
    assert largest_error(model, np.vstack([X, rng.permuted(X, axis=0)]), session) < TOLERANCE


def test_sets_on_one_column_with_pure_leaves_of_different_classes():
    X = pd.DataFrame({"letter": list("abcdefgh") * 5})
    assert largest_error(ek.ExtraTreesClassifier(20, random_state=0).fit(X, X["letter"]), X) < TOLERANCE


def test_many_levels_some_of_them_rare(rng):
    X = pd.DataFrame({"code": [f"Code {number}" for number in rng.zipf(1.2, 15_000)]})
    model = ek.RandomForestRegressor(2, random_state=0).fit(X, X["code"].map(lambda text: int(text[5:]) % 7))
    assert len(model.schema_.columns[0].levels) > 3000
    assert largest_error(model, pd.concat([X, X.map(str.upper)[:1000]])) < TOLERANCE


LEVELS = [
    "Red",
    "twin",
    "TWIN",
    " padded ",
    "Straße",
    "İzmir",
    "ΟΔΟΣ",
    "a.c",
    "(x|y)*",
    "\\d",
    "日本",
    "a\nb",
    "ﬁn",
    7,
    2.5,
]


@pytest.fixture(scope="module")
def by_level():
    model = tree_regressor().fit(pd.DataFrame({"x": [*LEVELS, None]}), np.arange(len(LEVELS) + 1.0))
    return model, session_for(model)


def test_levels_are_matched_loosely_as_in_python(by_level):
    cases = [
        str,
        str.upper,
        str.lower,
        str.casefold,
        str.title,
        str.strip,
        " {}\t\n".format,
        "\u00a0{}".format,
        "{}x".format,
    ]
    texts = [case(str(level)) for level in [*LEVELS, "abc", "x", "1", "", "unseen"] for case in cases]
    for text in texts:
        assert largest_error(by_level[0], pd.DataFrame({"x": [text]}), by_level[1]) == 0, text
    assert by_level[0].predict({"x": [" STRASSE", "Twin"]}).tolist() == [4, len(LEVELS)]


@given(st.lists(st.text(max_size=4), min_size=1, max_size=20))
def test_any_text_is_read_as_in_python(by_level, texts):
    assert largest_error(by_level[0], pd.DataFrame({"x": texts}), by_level[1]) == 0


def test_other_kinds_of_column(rng):
    X = pd.DataFrame(
        {
            "flag": rng.random(200) < 0.5,
            "dose": pd.Categorical(rng.choice([0.1, 0.2, 0.3], 200)),
            "wait": pd.to_timedelta(rng.integers(0, 1000, 200), "s"),
            "at": pd.to_datetime(rng.integers(0, 60, 200) + 1_700_000_000, unit="s", utc=True).tz_convert("Asia/Tokyo"),
            "blank": np.nan,
            7: rng.normal(size=200).astype(np.float32),
        }
    )
    model = tree_regressor().fit(X, rng.normal(size=200))
    assert largest_error(model, X) == largest_error(model, X.astype({"dose": np.float32})) == 0


@pytest.mark.parametrize("labels", [[3, 10], [False, True], [1.0, 2.0], ["ja", "nö"], np.array([3, 10], object)])
def test_labels_keep_their_type(labels):
    X = np.array([[0.0], [1.0]])
    assert largest_error(tree_classifier().fit(X, labels), X) == 0


def test_columns_may_have_the_names_of_outputs():
    X = pd.DataFrame({"label": [0.0, 1.0], "constant_3": ["a", "b"], "probabilities": 0.0})
    model = tree_classifier().fit(X, [0, 1])
    session = session_for(model)
    assert [port.name for port in session.get_outputs()] == ["label_", "probabilities_"]
    assert largest_error(model, X, session) == 0


@pytest.mark.parametrize("link", [Link(), Link("exp", 0.1, (1,)), Link("share"), Link("sort")])
def test_links_of_several_targets(link, amounts):
    class Linked(Squared):
        def link(self, task):
            return link

    X, y = amounts
    recipe = ek.Stagewise(learner="stump", loss=Linked(), n_estimators=4)
    assert largest_error(ek.EnsembleRegressor(recipe).fit(X, np.column_stack([y - 15, X[:, 0] - 0.5])), X) < TOLERANCE


@pytest.mark.parametrize(
    "model",
    [
        ek.AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), n_estimators=4),
        ek.BaggingClassifier(DecisionTreeClassifier(), 20, max_samples=2, max_features=0.5),
        ek.BaggingRegressor(DecisionTreeRegressor(), 3, max_features=0.5),
    ],
)
def test_scikit_learn_trees_round_to_float32_there_too(model, four_classes):
    X, y = np.where(four_classes[0] > 2, np.nan, four_classes[0]), four_classes[1]
    model.set_params(random_state=0).fit(X, y)
    assert largest_error(model, np.vstack([X, on_thresholds(model, X, 500)])) < TOLERANCE


def test_a_tree_5000_levels_deep():
    X = np.arange(5000.0)[:, None]
    assert largest_error(tree_classifier(max_bins=None).fit(X, np.arange(5000) % 2), X) == 0


def test_no_rows():
    session = session_for(fitted("boosting"))
    assert session.run(None, {name: values[:0] for name, values in feed(session, new_rows(2)).items()})[0].shape == (0,)


@pytest.mark.parametrize("reason", REFUSED)
def test_models_that_cannot_be_exact_are_refused(reason):
    with pytest.raises(ek.RecipeError, match=reason):
        ek.to_onnx(fitted(reason))


@pytest.mark.parametrize(
    ("X", "reason"),
    [
        (pd.DataFrame({1: [0, 1], "1": [0, 1]}), "distinct names"),
        (pd.DataFrame({"": [0, 1]}), "not empty"),
        (np.array([["a"], ["b"]]), "array with text"),
        (pd.DataFrame({"id": pd.Categorical([2**60 + 1, 2**60 + 2])}), "float64 can't hold"),
    ],
)
def test_inputs_that_onnx_cannot_take_are_refused(X, reason):
    with pytest.raises(ek.RecipeError, match=reason):
        ek.to_onnx(tree_regressor().fit(X, [0, 1]))


def test_other_refusals(amounts, monkeypatch):
    with pytest.raises(ek.RecipeError, match="Ridge"):
        ek.to_onnx(ek.BaggingRegressor(Ridge(), 2).fit(*amounts))
    with pytest.raises(NotFittedError):
        ek.to_onnx(ek.BaggingRegressor())
    with pytest.raises(TypeError, match="not Ridge"):
        ek.to_onnx(Ridge())
    monkeypatch.setattr(exporting, "MAX_BYTES", 100)
    with pytest.raises(ek.RecipeError, match="an ONNX file holds"):
        ek.to_onnx(fitted("forest"))
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match="extra `onnx`"):
        ek.to_onnx(fitted("forest"))
