"""Clusters on loopback, and tables cut into partitions."""

from contextlib import contextmanager
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal
from sklearn.base import clone

from tests.helpers import outputs

#: On a starved machine, Dask would otherwise take a worker that is slow to answer for dead, and close it.
PATIENT = {"distributed.comm.timeouts.tcp": "600s", "distributed.scheduler.worker-ttl": None}


@contextmanager
def local_client(n_workers, **options):
    options = {"threads_per_worker": 1, "memory_limit": "4GiB", "silence_logs": 50} | options
    options["env"] = {"PYTHONFAULTHANDLER": "1"}  # a worker that crashes says where
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # or its status page would take port 8787
    with (
        dask.config.set(PATIENT),
        LocalCluster(n_workers=n_workers, host="127.0.0.1", dashboard_address=None, **options) as cluster,
        Client(cluster, timeout=120) as client,
    ):
        yield client


def cut(values, sizes):
    """A Dask collection whose partitions have these numbers of rows."""
    if isinstance(values, np.ndarray):
        return da.from_array(values, (tuple(sizes), *values.shape[1:]))
    spans = list(pairwise(np.r_[0, np.cumsum(sizes)].tolist()))
    return dd.from_map(lambda span: values.iloc[slice(*span)], spans, meta=values.iloc[:0])


def table(n_rows, seed=0):
    """A frame with numbers, gaps, text, a category and dates, and a signal that depends on all of them."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(n_rows) < 0.1, np.nan, rng.lognormal(size=n_rows)),
            "noise": rng.normal(size=n_rows).astype(np.float32),
            "count": rng.poisson(3, n_rows),
            "town": rng.choice([f"town {number}" for number in range(30)], n_rows),
            "grade": pd.Categorical(rng.choice(["low", "mid", "high"], n_rows), ["low", "mid", "high"], ordered=True),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 900, n_rows), "D"),
        }
    )
    signal = np.log(X["size"].fillna(2)) * X["grade"].cat.codes + np.sin(X["count"]) + X["town"].str.len()
    return X, signal - 6 + (X["day"].dt.year == 2025) + 0.5 * rng.normal(size=n_rows)


def assert_same_model(one, other, X):
    assert one.schema_.columns == other.schema_.columns
    assert one.stop_reason_ == other.stop_reason_
    assert_array_equal(one.estimator_weights_, other.estimator_weights_)
    assert_array_equal(outputs(one, X), outputs(other, X))


def fit_both(model, sizes, X, y, **per_row):
    """Fit on the cluster and here, check that the models have the same bits, and return them."""
    local = clone(model).fit(X, y, **per_row)  # first, so that the workers find the kernels compiled
    spread = clone(model).fit(cut(X, sizes), cut(y, sizes), **{name: cut(own, sizes) for name, own in per_row.items()})
    assert_same_model(spread, local, X[:5000])
    return spread, local


def last_event(client):
    return client.get_events("ensemblekit")[-1][1]
