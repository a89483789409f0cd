"""What can't be fitted on a cluster, and clusters that fail."""

import time

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from attrs import evolve

import ensemblekit as ek
from ensemblekit.cluster import mail, stagewise, watching
from ensemblekit.learners import Cart
from tests.cluster.helpers import assert_same_model, cut, table
from tests.cluster.parts import KillsItsWorker, Standardised, StartsAtItsOwnMean, StepsByOwnRows

X, SIGNAL = table(1500)
SIZES = [500] * 3


def fit(model, rows=X, y=SIGNAL, **others):
    return model.fit(cut(rows, SIZES), cut(y, SIZES), **others)


def boosted(**parts):
    return ek.EnsembleRegressor(ek.Stagewise(**{"learner": "stump", "loss": "squared"} | parts))


def assert_soon_idle(client):
    def n_open(dask_worker):
        return len(dask_worker.state.long_running) + len(mail._boxes)

    deadline = time.monotonic() + 120
    while any(client.run(n_open).values()):
        assert time.monotonic() < deadline
        time.sleep(0.1)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (boosted(learner=Cart()), "learner Cart.* can't run on rows that are spread.*max_leaf_nodes"),
        (boosted(learner=Cart(max_depth=2, max_bins=None)), "at most 255 bins"),
        (boosted(learner="random_forest"), "learner Parallel"),
        (boosted(sampler="folds"), "sampler Folds"),
        (ek.AutoRegressor(), "needs all the rows in one process"),
        (boosted(loss=Standardised()), "Its gradient looks at other rows"),
        (boosted(loss=StartsAtItsOwnMean()), "Its start looks at other rows"),
        (ek.GradientBoostingRegressor(early_stopping=True), "needs X_val and y_val"),
        (ek.GradientBoostingRegressor(n_estimators=1, warm_start=True).fit(X, SIGNAL), "warm_start"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_can_not_run_on_shards_is_refused(client, model, message):
    with pytest.raises(ek.RecipeError, match=message):
        fit(model)


def test_validation_rows_that_would_not_reach_the_members_are_refused(client):
    model = ek.BaggingRegressor(ek.GradientBoostingRegressor(early_stopping=True))
    with pytest.raises(ek.RecipeError, match="X_val can't reach the members"):
        fit(model, X_val=cut(X, SIZES), y_val=cut(SIGNAL, SIZES))


def test_the_limit_on_weighted_rows_counts_all_partitions(client, monkeypatch):
    monkeypatch.setattr("ensemblekit.learners.cart.MAX_WEIGHTED_ROWS", 1000)
    with pytest.raises(ek.DataError, match="weights for at most 1,000 rows, not 1,500"):
        fit(boosted(), sample_weight=np.r_[np.ones(1499), 2])


def test_a_step_that_takes_its_own_rows_for_all_is_caught(client):
    with pytest.raises(ek.PluginError, match="workers have come to different results"):
        fit(boosted(step=StepsByOwnRows()))
    assert_soon_idle(client)


def test_bad_rows_are_named_and_every_worker_stops(client):
    with pytest.raises(ek.DataError, match=r"In partition 2: y is missing \(NaN\) in row 7"):
        fit(boosted(), y=SIGNAL.mask(SIGNAL.index == 1007))
    with pytest.raises(ek.DataError, match="row 1007 has -1"):
        fit(boosted(loss="poisson"), y=SIGNAL.abs().mask(SIGNAL.index == 1007, -1))
    assert_soon_idle(client)


def test_arguments_that_do_not_match(client):
    values, y = np.zeros((1500, 2)), SIGNAL.to_numpy()
    with pytest.raises(ek.DataError, match="X must be a Dask collection"):
        boosted().fit(values, cut(y, SIZES))
    with pytest.raises(ek.DataError, match="X has 1500 rows, but y has 1000"):
        boosted().fit(cut(values, SIZES), cut(y[:1000], [1000]))
    with pytest.raises(ek.DataError, match="every sample_weight is zero"):
        fit(boosted(), sample_weight=np.zeros(1500))
    with pytest.raises(ek.DataError, match="only one class"):
        fit(ek.AdaBoostClassifier(), y=SIGNAL > 99)
    mixed = np.array([[1.5]] * 1000 + [["text"]] * 500, object)
    with pytest.raises(ek.DataError, match="holds categories in one partition and numbers in another"):
        fit(boosted(), mixed, y)


def test_workers_must_have_the_same_plugins(client, monkeypatch):
    entries = ek.registry.entries()
    other = evolve(entries[0], package="ensemblekit-other", version="2.0")
    monkeypatch.setattr(ek.registry, "entries", lambda: [*entries, other])
    with pytest.raises(ek.ClusterError, match=r"has no ensemblekit-other, and the client has ensemblekit-other 2\.0"):
        fit(boosted())
    monkeypatch.setattr(ek.registry, "entries", lambda: [evolve(entry, version="0.0.1") for entry in entries])
    with pytest.raises(ek.ClusterError, match=r"the client has ensemblekit 0\.0\.1"):
        fit(boosted())


def test_an_interrupted_fit_frees_the_workers(client):
    def interrupt(now):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(ek.GradientBoostingRegressor(callbacks=[interrupt]))
    assert_soon_idle(client)


def test_a_cluster_without_memory_is_not_awaited_for_ever(client, monkeypatch):
    def set_status(name, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = False
        dask_worker.status = type(dask_worker.status)[name]

    monkeypatch.setattr(watching, "PATIENCE", 0.5)
    client.run(set_status, "paused")
    try:
        with pytest.raises(ek.ClusterError, match="paused for lack of memory"):
            fit(boosted())
    finally:
        client.run(set_status, "running")


def test_a_killed_worker_changes_nothing(client, tmp_path):
    seen, killer = [], KillsItsWorker((tmp_path / "killed",))
    model = ek.GradientBoostingRegressor(
        loss=killer, n_estimators=6, callbacks=[lambda now: seen.append(now.n_members)]
    )
    fit(model)
    assert (tmp_path / "killed").exists()
    assert seen == [1, 2, 3, 4, 5, 6]
    assert_same_model(model, ek.GradientBoostingRegressor(loss=killer, n_estimators=6).fit(X, SIGNAL), X)


def test_workers_that_keep_dying_end_the_fit(client, tmp_path, monkeypatch):
    monkeypatch.setattr(stagewise, "MAX_ATTEMPTS", 1)
    with pytest.raises(ek.ClusterError, match="The fit failed"):
        fit(boosted(loss=KillsItsWorker((tmp_path / "killed",))))


def test_rows_that_died_with_their_worker_end_the_fit(client, tmp_path, monkeypatch):
    monkeypatch.setattr(stagewise, "RESTART_SECONDS", 0.1)
    parts = np.split(np.column_stack([X["count"], SIGNAL]), 3)
    held = [client.scatter(part, workers=[address]) for part, address in zip(parts, client.nthreads(), strict=True)]
    rows = da.concatenate([da.from_delayed(future, (500, 2), float) for future in held])
    with pytest.raises(ek.ClusterError, match="data that Dask can't compute again was lost"):
        boosted(loss=KillsItsWorker((tmp_path / "killed",))).fit(rows[:, :1], pd.Series(SIGNAL))
