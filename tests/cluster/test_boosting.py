"""Boosting on a cluster gives the model of the same rows in one process."""

from concurrent.futures import ThreadPoolExecutor

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import ensemblekit as ek
from ensemblekit.learners import Cart
from ensemblekit.samplers import Bootstrap, Goss, Subsample, Subspace
from tests.cluster.helpers import assert_same_model, cut, fit_both, last_event, table
from tests.cluster.parts import Costly, LogCosh, SkipsEasyRows

X, SIGNAL = table(3000)
TWO, FOUR = SIGNAL > 1, pd.Series(np.digitize(SIGNAL, [0, 1, 2]))
LOPSIDED = [0, 1, 2400, 0, 599]
FEW = {"n_estimators": 4, "random_state": 0}


def boosted(**parts):
    recipe = ek.Stagewise(**{"learner": Cart(max_leaf_nodes=8), "loss": "squared", "n_estimators": 3} | parts)
    return ek.EnsembleRegressor(recipe, random_state=0)


@pytest.mark.parametrize(("sizes", "n_workers"), [([3000], 1), ([1000, 2000], 2), ([500] * 6, 3), (LOPSIDED, 2)])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (ek.GradientBoostingRegressor(**FEW), SIGNAL),
        (ek.GradientBoostingClassifier(**FEW), TWO),
        (ek.AdaBoostClassifier(**FEW), TWO),
    ],
    ids=["squared", "logistic", "exponential"],
)
def test_the_same_bits_for_any_workers_and_partitions(client, model, y, sizes, n_workers):
    fit_both(model, sizes, X, y)
    assert last_event(client)["workers"] >= n_workers


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (ek.GradientBoostingClassifier(**FEW, class_weight="balanced", n_jobs=2, max_depth=3), FOUR),
        (ek.GradientBoostingClassifier(**FEW, subsample=0.5, max_features_per_tree=0.7, max_features=2), TWO),
        (ek.GradientBoostingClassifier(**FEW, class_weight={0: 0, 1: 2}, ccp_alpha=1e-3), FOUR),
        (ek.GradientBoostingRegressor(**FEW, monotonic_cst={"size": 1}, offset="noise"), SIGNAL),
        (ek.GradientBoostingRegressor(n_estimators=2, loss="huber", subsample=0.1, random_state=0), SIGNAL),
        (ek.GradientBoostingRegressor(n_estimators=2, loss="quantile", quantile=[0.1, 0.8]), SIGNAL),
        (ek.GradientBoostingRegressor(**FEW, loss="poisson"), SIGNAL.abs()),
        (ek.AdaBoostClassifier(Cart(max_depth=3), **FEW), FOUR),
        (ek.AdaBoostClassifier(**FEW, algorithm="real", resample=True), TWO),
        (ek.AdaBoostRegressor(**FEW), SIGNAL),
        (boosted(), pd.DataFrame({"a": SIGNAL, "b": X["noise"], "c": X["count"]})),
        (boosted(loss=LogCosh(), n_estimators=1, step="newton"), SIGNAL),
        (boosted(sampler=[Subspace(), SkipsEasyRows(), Subsample(), Bootstrap(), Subspace(2), Goss()]), SIGNAL),
    ],
    ids=lambda value: " ".join(repr(value).split())[:90] if hasattr(value, "fit") else "",
)
def test_other_recipes_with_weights(client, rng, model, y):
    weight = pd.Series(rng.random(len(X)) * (rng.random(len(X)) < 0.9))
    weight[0], weight[1:101] = 1.0, 0.0
    fit_both(model, [1, 100, 2000, 899], X, y, sample_weight=weight)


def test_stray_targets_are_judged_on_all_partitions(client):
    y = SIGNAL.copy()
    y[[0, 5, 2900]] = 1e9, -1e7, 1e8
    with pytest.warns(UserWarning, match="3 stray") as caught:
        fit_both(ek.GradientBoostingRegressor(**FEW), LOPSIDED, X, y)
    assert sum("stray" in str(warning.message) for warning in caught) == 2


def test_long_tables_get_the_same_bins(client, rng):
    values = rng.lognormal(size=(450_000, 3)).astype(np.float32)
    values[:, 1], values[:, 2] = rng.integers(0, 3, len(values)), rng.integers(0, 20, len(values))
    values[[7, 300_000], 1] = 0.5, 1.5
    y = (values[:, 0] > np.quantile(values[:, 0], 0.9995)) | (values[:, 2] == 3) & (values[:, 1] == 2)
    model = ek.GradientBoostingClassifier(**FEW, categorical_features=[2])
    weight = rng.integers(0, 8, len(y)) / 3
    models = fit_both(model, [3, 200_000, 49_997, 200_000], values, y, sample_weight=weight)
    assert_array_equal(*(own.members_[0].shape.binning.table for own in models))


def test_a_class_a_level_and_a_column_that_one_partition_has(client):
    frame, y = X.copy(), pd.Series(np.where(TWO, "yes", "no"))
    frame.loc[2900:, "town"], y[2950:] = "hamlet", "rare"
    frame["late"] = pd.Series(["a", "b"] * 1500).where(frame.index >= 2900)
    frame["never"] = np.nan
    model, _ = fit_both(ek.GradientBoostingClassifier(n_estimators=10), [1500, 1400, 100], frame, y)
    assert model.classes_.tolist() == ["no", "rare", "yes"]
    assert "hamlet" in model.schema_.columns[3].levels


def test_side_data_and_parts_that_only_the_client_has_registered(client):
    class Plugin:
        @ek.hookimpl
        def ensemblekit_losses(self):
            return {"costly": Costly}

    with ek.registry.temporarily(Plugin(), "notebook"):
        fit_both(boosted(loss="costly", step="constant"), LOPSIDED, X, SIGNAL, cost=X["count"] / 9)
    with pytest.warns(UserWarning, match="No part of this recipe read"):
        boosted().fit(cut(X, LOPSIDED), cut(SIGNAL, LOPSIDED), cost=cut(SIGNAL, LOPSIDED))


@pytest.mark.parametrize("sizes", [[400], [100, 0, 150, 150]])
def test_validation_rows_stop_the_fit_and_set_the_intervals(client, sizes):
    model = ek.GradientBoostingRegressor(learning_rate=0.9, n_iter_no_change=2)
    (held, y), weight = table(400, seed=1), pd.Series(np.arange(400) % 3)
    local = clone(model).fit(X, SIGNAL, X_val=held, y_val=y, sample_weight_val=weight)
    held_out = {"X_val": cut(held, sizes), "y_val": cut(y, sizes), "sample_weight_val": cut(weight, sizes)}
    model.fit(cut(X, LOPSIDED), cut(SIGNAL, LOPSIDED), **held_out)
    assert "no improvement" in model.stop_reason_
    assert_same_model(model, local, X)
    for name in "training_loss", "validation_loss":
        assert_array_equal(model.history_[name], local.history_[name])
    assert_array_equal(model.predict_interval(X), local.predict_interval(X))


def test_callbacks_run_on_the_client_and_stop_every_worker(client):
    seen = []
    model = ek.GradientBoostingRegressor(callbacks=[lambda now: seen.append(now) or now.n_members == 3])
    model.fit(cut(X, LOPSIDED), cut(SIGNAL, LOPSIDED))
    assert model.n_estimators_ == 3
    assert [now.metrics["training_loss"] for now in seen] == model.history_["training_loss"].tolist()


def test_targets_that_are_cut_otherwise_or_not_at_all(client):
    model, values = ek.GradientBoostingRegressor(**FEW), X[["size", "noise", "count"]].to_numpy()
    local, y = clone(model).fit(values, SIGNAL), SIGNAL.to_numpy()
    array = cut(values, [1000] * 3).rechunk({1: 2})
    for spread, target in (array, cut(y, [10, 0, 2990])), (array, y), (array, cut(SIGNAL, [1500] * 2)):
        assert_same_model(model.fit(spread, target), local, values)


def test_shuffled_rows_keep_their_targets(client):
    frame = dd.from_pandas(X.assign(y=X["count"] * 1.0), npartitions=4).shuffle("town")
    model = ek.GradientBoostingRegressor(n_estimators=1, learning_rate=1, min_samples_leaf=1)
    assert model.fit(frame.drop(columns="y"), frame["y"]).score(X, X["count"]) == pytest.approx(1)


def test_two_fits_at_once(client):
    jobs = (ek.GradientBoostingRegressor(n_estimators=20), SIGNAL), (ek.AdaBoostClassifier(n_estimators=30), FOUR)
    with ThreadPoolExecutor(2) as pool:
        fits = [pool.submit(clone(model).fit, cut(X, [1000] * 3), cut(y, [1000] * 3)) for model, y in jobs]
        for fit, (model, y) in zip(fits, jobs, strict=True):
            assert_same_model(fit.result(), clone(model).fit(X, y), X)


def test_the_result_is_an_ordinary_model(client, tmp_path):
    model = ek.GradientBoostingClassifier(**FEW).fit(cut(X, LOPSIDED), cut(TWO, LOPSIDED))
    ek.save(model, tmp_path / "model.ek")
    assert_same_model(ek.load(tmp_path / "model.ek"), model, X)
    model.set_params(warm_start=True, n_estimators=6).fit(X, TWO)
    assert_same_model(model, ek.GradientBoostingClassifier(n_estimators=6).fit(X, TWO), X)
