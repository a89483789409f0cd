import datetime as dt
import json
import os
import pickle
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import attrs
import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import RepeatedKFold

import ensemblekit as ek
from ensemblekit.learners import Cart
from ensemblekit.orchestration.recipes import MAX_NESTING
from tests.helpers import RECIPE_NAMES, outputs
from tests.storage.make_fixtures import FIXTURES, N_ROWS
from tests.storage.models import MODELS, fitted, table


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_is_the_saved_one(name, reloaded, path):
    model = fitted(name)
    loaded, content = reloaded(model), path.read_bytes()
    assert_array_equal(outputs(loaded, table()), outputs(model, table()))
    assert (repr(loaded), loaded.recipe_, vars(loaded).keys()) == (repr(model), model.recipe_, vars(model).keys())
    assert loaded.schema_.columns == model.schema_.columns
    ek.save(loaded, path)
    assert path.read_bytes() == content


@pytest.mark.parametrize("name", RECIPE_NAMES)
def test_every_named_recipe_saves(name, reloaded, two_classes):
    kind = ek.EnsembleRegressor if name.endswith(("r2", "regressor")) else ek.EnsembleClassifier
    model = kind(name).set_params(recipe__n_estimators=3).fit(*two_classes)
    assert_array_equal(outputs(reloaded(model), two_classes[0]), outputs(model, two_classes[0]))


@pytest.mark.parametrize("file", sorted(FIXTURES.glob("*/*.ek")), ids=lambda file: f"{file.parent.name}-{file.stem}")
def test_files_of_every_format_still_open(file):
    model, expected = ek.load(file), json.loads(file.with_suffix(".json").read_text())
    assert_allclose(outputs(model, table(N_ROWS)), expected["outputs"], rtol=1e-12)  # exp differs between processors
    assert not hasattr(model, "classes_") or model.predict(table(N_ROWS)).tolist() == expected["predictions"]


def test_a_new_process_predicts_the_same_bits(tmp_path):
    models = {name: fitted(name) for name in MODELS}
    for name, model in models.items():
        ek.save(model, tmp_path / f"{name}.ek")
    script = """
import pathlib, sys, numpy, ensemblekit, tests.helpers, tests.storage.models
for path in pathlib.Path(sys.argv[1]).glob("*.ek"):
    numpy.save(path.with_suffix(".npy"), tests.helpers.outputs(ensemblekit.load(path), tests.storage.models.table()))
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True, cwd=Path(__file__).parents[2])
    for name, model in models.items():
        assert_array_equal(np.load(tmp_path / f"{name}.npy"), outputs(model, table()))


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["é", "long label"]),
        np.array(["a", "b"], object),
        np.array(["a", "b"], "T"),
        np.array([b"a", b"b"]),
        np.array([False, True]),
        np.array([-3, 100], np.int8),
        np.array([1, 2**63 + 5], np.uint64),
        np.array([1, 2], np.float32),
        np.array(["2020-01-01", "2021-01-01"], "M8[D]"),
        np.array([dt.date(2020, 1, 1), dt.date(2021, 1, 1)]),
        np.array(list(pd.date_range("2020", periods=2, tz="UTC")), object),
        np.array([Decimal(1), Decimal(2)]),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels_keep_their_values_and_type(classes, reloaded, two_classes):
    X, y = two_classes
    model = ek.AdaBoostClassifier(n_estimators=2).fit(X, classes[y])
    assert_array_equal(reloaded(model).predict(X), model.predict(X), strict=True)


def test_column_names_and_parameters_of_any_plain_type(reloaded, amounts):
    X = pd.DataFrame(amounts[0][:, :4].round(1), columns=[("a", 1), 7, "$", pd.Timestamp("2020-01-01")])
    model = ek.GradientBoostingRegressor(
        n_estimators=np.int64(2),
        categorical_features=X.columns[2:3],
        monotonic_cst={7: 1},
        interaction_cst=[{7, "$"}],
        cv=RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
    ).fit(X, amounts[1])
    loaded = reloaded(model)
    assert_array_equal(loaded.predict(X.iloc[:, ::-1]), model.predict(X))
    assert (loaded.monotonic_cst, loaded.interaction_cst, repr(loaded.cv)) == ({7: 1}, [{7, "$"}], repr(model.cv))


def test_trees_still_share_bins_and_give_quantiles_and_intervals(reloaded):
    model = fitted("oblique")
    loaded = reloaded(model)
    first, second = (tree.shape for tree in loaded.members_)
    assert first.binning is second.binning
    assert first.centres is second.centres
    assert_array_equal(loaded.predict_quantiles(table()), model.predict_quantiles(table()))
    assert_array_equal(loaded.predict_interval(table()), model.predict_interval(table()))


def test_a_very_deep_tree(reloaded):
    X, y = np.arange(5000.0)[:, None], np.arange(5000) % 2
    model = ek.EnsembleClassifier(ek.Parallel(learner=Cart(max_bins=None), n_estimators=1)).fit(X, y)
    assert_array_equal(reloaded(model).predict(X), y)


@pytest.mark.parametrize("kind", [ek.GradientBoostingClassifier, ek.RandomForestClassifier, ek.AdaBoostClassifier])
def test_training_continues_to_the_same_model(kind, reloaded, four_classes):
    loaded = reloaded(kind(n_estimators=3, random_state=0).fit(*four_classes))
    loaded.set_params(n_estimators=6, warm_start=True).fit(*four_classes)
    at_once = kind(n_estimators=6, random_state=0).fit(*four_classes)
    assert_array_equal(reloaded(loaded).predict_proba(four_classes[0]), at_once.predict_proba(four_classes[0]))


def test_a_generator_is_stored_as_the_seed_that_it_gave(reloaded, two_classes):
    model = ek.RandomForestClassifier(2, random_state=np.random.RandomState(0)).fit(*two_classes)
    assert_array_equal(outputs(reloaded(model).fit(*two_classes), two_classes[0]), outputs(model, two_classes[0]))


@pytest.mark.parametrize(
    "model",
    [
        ek.RandomForestClassifier(5, oob_score=f1_score, callbacks=[lambda progress: None]),
        ek.AdaBoostClassifier(n_estimators=3, early_stopping=True, scoring=make_scorer(f1_score), callbacks=[id]),
    ],
)
def test_code_in_training_parameters_is_left_out_and_asked_for_again(model, reloaded, two_classes):
    with pytest.warns(UserWarning, match="lacks callbacks and (oob_score|scoring)"):
        loaded = reloaded(model.fit(*two_classes))
    assert_array_equal(outputs(loaded, two_classes[0]), outputs(model, two_classes[0]))
    assert loaded.callbacks is None
    with pytest.raises(ValueError, match="set it again"):
        loaded.fit(*two_classes)


def test_what_is_refused_leaves_no_file(path, amounts):
    with pytest.raises(ek.ModelFileError, match=r"Ridge.*pickle"):
        ek.save(ek.BaggingRegressor(Ridge(), 2).fit(*amounts), path)
    with pytest.raises(NotFittedError):
        ek.save(ek.BaggingRegressor(), path)
    assert not list(path.parent.iterdir())


def test_a_failed_save_leaves_the_earlier_file(path, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    path.write_bytes(b"earlier")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        ek.save(fitted("forest"), path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"earlier"]


@pytest.mark.parametrize(
    "model",
    [
        ek.GradientBoostingRegressor(n_estimators=2, early_stopping=True),
        ek.RandomForestClassifier(2, max_depth=3),
        ek.BaggingClassifier(LogisticRegression(), 2),
        ek.StackingClassifier([("a", "stump"), ("b", Cart(max_depth=2))], "stump", cv=2),
        ek.BaggingClassifier(ek.AdaBoostClassifier(n_estimators=2), 2),
    ],
)
def test_pickles_work_and_hold_no_training_rows(model, path, rng):
    X = rng.normal(size=(100_000, 2))
    model.fit(X, (X[:, 0] > rng.normal(size=len(X))).astype(int))
    expected = outputs(model, X)
    joblib.dump(model, path)
    assert len(pickle.dumps(model)) < len(X)
    assert_array_equal(outputs(pickle.loads(pickle.dumps(model)), X), expected)
    assert_array_equal(outputs(joblib.load(path), X), expected)


def test_a_small_tree_with_more_value_rows_than_a_byte_can_number(reloaded, rng):
    X = rng.normal(size=(500, 3))
    model = ek.BaggingRegressor(Cart(max_leaf_nodes=100), 1, random_state=0).fit(X, X[:, 0])
    expected, (tree,) = model.predict(X), model.members_
    children = tree.shape.splits[:, :2]
    children[children < 0] -= 100
    padded = attrs.evolve(tree, values=np.vstack([np.zeros((100, 1)), tree.values]), draws=None)
    model.ensemble_ = attrs.evolve(model.ensemble_, members=(padded,))
    assert_array_equal(reloaded(model).predict(X), expected)


def test_the_deepest_nesting_that_recipes_allow(reloaded, amounts):
    recipe = "stump"
    for _ in range(MAX_NESTING):
        recipe = ek.Parallel(learner=[recipe])
    model = ek.EnsembleRegressor(recipe).fit(*amounts)
    assert_array_equal(reloaded(model).predict(amounts[0]), model.predict(amounts[0]))
    assert ek.recipe_from_toml(ek.recipe_to_toml(recipe)) == recipe
