"""Awkward numbers, arrays, targets and weights."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier

import ensemblekit as ek
from ensemblekit.learners import Stump
from tests.helpers import PRESETS, outputs, target_for

CLASSIFIERS = [model for model in PRESETS if is_classifier(model)]
REGRESSORS = [model for model in PRESETS if not is_classifier(model)]
STEPS = np.arange(60)


@pytest.mark.parametrize(
    "column",
    [
        1_700_000_000 + STEPS,
        20180102 + STEPS + 70 * (STEPS >= 30),
        1 + STEPS * 1e-9,
        np.r_[np.full(30, 1e308), np.full(30, np.inf)],
        np.r_[np.full(30, -np.inf), np.full(30, -1e308)],
        np.r_[np.full(30, -1.7e308), np.full(30, 1.7e308)],
        np.r_[np.full(30, 1.0), np.full(30, np.nextafter(1, 2))],
        np.r_[np.full(30, 7.0), np.full(30, np.nan)],
    ],
    ids=["seconds", "dates", "close", "inf", "-inf", "huge", "adjacent", "missing"],
)
@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
def test_close_and_extreme_values_are_separated(model, column):
    X = np.column_stack([np.full(60, np.nan), column, np.ones(60)])
    model = clone(model).set_params(**{"n_estimators": 50} if "n_estimators" in model.get_params() else {})
    assert_array_equal(model.fit(X, STEPS >= 30).predict(X), STEPS >= 30)


def test_one_comparison_rule_for_both_widths(rng):
    X = rng.normal(size=(500, 2)).astype(np.float32)
    model = ek.RandomForestRegressor(1, bootstrap=False)
    expected = model.fit(X, X.sum(axis=1)).predict(X)
    assert_array_equal(model.predict(X.astype(float)), expected)
    assert_array_equal(model.fit(X.astype(float), X.sum(axis=1)).predict(X), expected)
    assert_array_equal(model.fit([[0], [1]], [0, 1]).predict([[0.5], [np.nextafter(0.5, 1)]]), [0, 1])


@pytest.mark.parametrize(
    "model",
    [
        ek.RandomForestClassifier(10, random_state=0),
        ek.GradientBoostingClassifier(n_estimators=20),
        ek.AdaBoostClassifier(n_estimators=10),
    ],
    ids=repr,
)
@pytest.mark.parametrize("case", ["mostly zeros", "top", "bottom", "top, noisy"])
def test_rare_values_are_found(rng, model, case):
    X = rng.lognormal(size=(400_000, 2))
    if case == "mostly zeros":
        X[:, 0] *= rng.random(len(X)) < 0.001
    y = (
        X[:, 0] > 1
        if case == "mostly zeros"
        else X[:, 0] < np.quantile(X[:, 0], 0.0005)
        if case == "bottom"
        else X[:, 0] > np.quantile(X[:, 0], 0.9995)
    )
    labels = y ^ (rng.random(len(y)) < 0.0002) if "noisy" in case else y
    found = clone(model).fit(X[:100_000], labels[:100_000]).predict(X[100_000:])
    exact = clone(model).set_params(
        **{"max_bins": None} if "max_bins" in model.get_params() else {"estimator": Stump(max_bins=None)}
    )
    in_tails = np.abs(np.log(X[100_000:, 0].clip(1e-9))) > 2.5 * (case != "mostly zeros")
    exactly_found = exact.fit(X[:100_000], labels[:100_000]).predict(X[100_000:])
    mistakes = [np.sum((predicted != y[100_000:]) & in_tails) for predicted in (found, exactly_found)]
    assert mistakes[0] <= mistakes[1] + 3


@pytest.mark.parametrize("model", PRESETS, ids=repr)
def test_any_kind_of_array_is_a_clean_one_and_stays_unchanged(rng, tmp_path, model):
    X = rng.integers(0, 9, (120, 3)).astype(float)
    y, gaps = target_for(model, X.sum(axis=1)), rng.random(X.shape) < 0.1
    masked, X = np.ma.masked_array(X.astype(int), gaps), np.where(gaps, np.nan, X)
    np.save(tmp_path / "X.npy", X)
    expected = outputs(clone(model).fit(X, y), X)
    duplicated = sparse.coo_array((np.tile(X.ravel() / 2, 2), np.tile(np.indices(X.shape).reshape(2, -1), 2)))
    forms = [
        np.asfortranarray(X),
        np.repeat(X, 2, axis=1)[:, ::2],
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        masked,
        X.tolist(),
    ]
    for form in [
        *forms,
        X.astype(">f8"),
        X.astype(np.float16),
        np.where(gaps, None, X),
        duplicated,
        sparse.dok_array(X),
    ]:
        assert_array_equal(outputs(clone(model).fit(form, y), form), expected, type(form).__name__)
    assert_array_equal(forms[0], forms[2])


def test_one_row_one_column_and_no_rows_to_predict():
    for model in (ek.GradientBoostingRegressor(), ek.RandomForestRegressor(), ek.AdaBoostRegressor()):
        assert model.fit([[1.0]], [5.0]).predict([[3.0]]) == [5]
        assert model.predict(np.empty((0, 1))).shape == (0,)


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [-7, 900], [1.0, 2.0]], ids=str)
def test_labels_come_back_as_given(two_classes, model, labels):
    X, codes = two_classes
    y = np.array(labels)[codes]
    expected = np.array(labels)[clone(model).fit(X, codes).predict(X)]
    for given in (y, y.tolist(), pd.Series(y, dtype="category"), pd.Series(y).convert_dtypes(), pl.Series(y)):
        predicted = clone(model).fit(X, given, X_val=None).predict(X).tolist()
        assert predicted == expected.tolist()
        assert type(predicted[0]) is type(labels[0]) or labels == [1.0, 2.0]


def test_validation_labels_match_by_value(four_classes):
    X, y = four_classes[0], np.array(list("dcba"))[four_classes[1]]
    model = ek.GradientBoostingClassifier(n_estimators=5).fit(X, y, X_val=X[y != "a"], y_val=y[y != "a"])
    assert np.diff(model.history_["validation_loss"]).max() < 0
    with pytest.raises(ek.DataError, match=r"y_val has labels that are not among the classes: \['e'\]"):
        model.fit(X, y, X_val=X[:1], y_val=["e"])


def spoil(values, value):
    return [*values[:3], value, *values[4:]]


@pytest.mark.parametrize(
    ("kind", "y", "weight", "message"),
    [
        ("Regressor", spoil(STEPS, np.nan), None, "y is missing.* row 3"),
        ("Regressor", spoil(STEPS, None), None, "y is missing.* row 3"),
        ("Regressor", spoil(STEPS, np.inf), None, "y is infinite.* row 3"),
        ("Regressor", spoil(STEPS, "n/a"), None, "row 3 has 'n/a'"),
        ("Regressor", STEPS[:5], None, "X has 60 rows, but y has 5"),
        ("Regressor", STEPS, spoil(STEPS, -1), "negative, but row 3"),
        ("Regressor", STEPS, spoil(STEPS, np.nan), "sample_weight is missing.* row 3"),
        ("Regressor", STEPS, np.zeros(60), "Every sample_weight is zero"),
        ("Regressor", STEPS, np.ones(5), "sample_weight has 5"),
        ("Classifier", spoil(["a", "b"] * 30, np.nan), None, "y is missing.* row 3"),
        ("Classifier", pd.Series(spoil([0, 1] * 30, None), dtype="Int64"), None, "y is missing.* row 3"),
        ("Classifier", spoil(["a", "b"] * 30, 1), None, "mixes labels"),
        ("Classifier", STEPS / 7, None, "continuous.*Use a regressor"),
        ("Classifier", np.zeros(60), None, "only one class"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_targets_and_weights_name_the_cause_and_the_row(kind, y, weight, message):
    with pytest.raises(ek.DataError, match=message):
        getattr(ek, "RandomForest" + kind)().fit(STEPS[:, None], y, weight)


def test_whole_number_amounts_are_not_classes(rng):
    with pytest.raises(ek.DataError, match="looks continuous"):
        ek.GradientBoostingClassifier().fit(rng.random((3000, 2)), rng.integers(0, 10**6, 3000))


def test_a_loss_refuses_targets_outside_its_range():
    with pytest.raises(ek.DataError, match=r"Poisson.*row 3 has -1"):
        ek.GradientBoostingRegressor(loss="poisson").fit(STEPS[:, None], spoil(STEPS, -1), sample_weight=STEPS)


@pytest.mark.parametrize(
    "model",
    [
        *REGRESSORS,
        ek.GradientBoostingRegressor(loss="huber", n_estimators=10),
        ek.GradientBoostingRegressor(early_stopping=True, random_state=0),
    ],
    ids=repr,
)
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e12, 0), (1, 1e9)])
def test_predictions_follow_the_targets_units(amounts, model, scale, shift):
    X, y = amounts[0], (amounts[1] * 2**16).round() / 2**16  # so that the shift itself loses no digits
    expected = clone(model).fit(X, y).predict(X + 0.01)
    assert_allclose((clone(model).fit(X, y * scale + shift).predict(X + 0.01) - shift) / scale, expected, atol=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        ek.RandomForestRegressor(20, random_state=0),
        ek.ExtraTreesRegressor(10, random_state=0),
        ek.GradientBoostingRegressor(),
    ],
    ids=repr,
)
@pytest.mark.parametrize("huge", ["target", "weight"])
@pytest.mark.filterwarnings("ignore:y has 1 stray")
def test_one_huge_target_or_weight_leaves_the_other_rows_fitted(rng, model, huge):
    X = rng.random((2000, 2))
    X[0], y, weight = -1, np.sin(6 * X[:, 0]) + X[:, 1], np.ones(2000)
    (y if huge == "target" else weight)[0] = 1e9
    far = (X > 0.2).all(axis=1)
    assert np.median(np.abs(clone(model).fit(X, y, weight).predict(X[far]) - y[far])) < 0.05


@pytest.mark.parametrize(
    "model",
    [*CLASSIFIERS, ek.GradientBoostingClassifier(early_stopping=True), ek.RandomForestClassifier(9, oob_score=True)],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore:The least populated class")
def test_a_class_of_one_row_has_a_column_and_all_outputs_agree(two_classes, model):
    X, y = two_classes[0], np.r_[-1, two_classes[1][1:]]
    model = clone(model).fit(X, y)
    shares = model.predict_proba(X)
    assert shares.shape == (400, 3)
    assert_array_equal(model.predict(X), model.classes_[shares.argmax(axis=1)])
    assert_array_equal(model.decision_function(X).argmax(axis=1), shares.argmax(axis=1))


def test_a_tree_five_thousand_levels_deep(tmp_path):
    X, y = np.arange(5100.0)[:, None], np.arange(5100) % 2
    model = ek.RandomForestClassifier(1, bootstrap=False, max_bins=None).fit(X, y)
    depth = np.zeros(5100, int)
    for index, (left, right, *_) in enumerate(model.members_[0].shape.splits):
        depth[max(left, right)] = depth[index] + 1
    assert depth.max() > 5000
    assert_array_equal(model.predict(X), y)
