"""Boosting on a local Dask cluster of one-thread workers: speed against the peers, traffic, and memory.

python -m tests.benchmarks.cluster speed [--rows N] [--only PATTERN]
python -m tests.benchmarks.cluster memory [--rows N]
"""

import argparse
import re
import resource
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import wait
from sklearn.metrics import log_loss

import ensemblekit as ek
from tests.benchmarks.speed import timed
from tests.cluster.helpers import last_event, local_client

LOOPBACK = "127.0.0.1"
FILE_ROWS = 50_000
SHARED = {"n_estimators": 100, "learning_rate": 0.1}


def generate(seed, n_rows, n_columns, dtype):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_columns), dtype)
    signal = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + np.tanh(X[:, 3:20] + X[:, 4:21] ** 2 - 1).sum(axis=1) / 3
    return X, (signal > rng.standard_normal(n_rows, dtype)).astype(np.int8)


def persisted(client, n_rows, n_partitions):
    """Arrays in the workers' memory, half on each."""
    size, addresses = n_rows // n_partitions, list(client.nthreads())
    X, y = [], []
    for seed in range(n_partitions):
        where = {"workers": [addresses[seed % len(addresses)]], "pure": False}
        both = client.submit(generate, seed + 1, size, 28, np.float32, **where)
        X.append(client.submit(lambda pair: pair[0], both, **where))
        y.append(client.submit(lambda pair: pair[1], both, **where))
    wait(X + y)
    return (
        da.concatenate([da.from_delayed(own, (size, 28), np.float32) for own in X]).persist(),
        da.concatenate([da.from_delayed(own, (size,), np.int8) for own in y]).persist(),
    )


def ours(client, X, y):
    return ek.GradientBoostingClassifier(**SHARED).fit(X, y).predict_proba


def lightgbm(client, X, y):
    from lightgbm.dask import DaskLGBMClassifier

    with ExitStack() as stack:
        ports = [stack.enter_context(socket.create_server((LOOPBACK, 0))).getsockname()[1] for _ in client.nthreads()]
    machines = ",".join(f"{LOOPBACK}:{port}" for port in ports)
    model = DaskLGBMClassifier(**SHARED, num_leaves=31, tree_learner="data", machines=machines, verbose=-1)
    return model.fit(X, y).to_local().predict_proba


def xgboost(client, X, y):
    from xgboost import collective, dask

    own = {"max_leaves": 31, "max_depth": 0, "grow_policy": "lossguide"}
    model = dask.DaskXGBClassifier(**SHARED, **own, coll_cfg=collective.Config(tracker_host_ip=LOOPBACK))
    return model.fit(X, y).get_booster().inplace_predict


def speed(options):
    X_test, y_test = generate(0, 200_000, 28, np.float32)
    print("| library | fit | test loss |\n" + "| --- " * 3 + "|")
    with local_client(2, memory_limit="9GiB") as client:
        small, large = persisted(client, 420_000, 2), persisted(client, options.rows or 10_000_000, 20)
        for fit in filter(lambda fit: re.search(options.only, fit.__name__), (ours, lightgbm, xgboost)):
            SHARED["n_estimators"] = 2
            fit(client, *small)  # imports and compiles
            SHARED["n_estimators"] = 100
            seconds, predict = timed(lambda fit=fit: fit(client, *large))
            print(f"| {fit.__name__} | {seconds:.1f} s | {log_loss(y_test, predict(X_test)):.4f} |", flush=True)
            if fit is ours:
                traffic = last_event(client)
    if re.search(options.only, "ours"):
        merges, megabytes = traffic["merges"] / traffic["rounds"], traffic["bytes"] / traffic["rounds"] / 1e6
        print(f"\nFor each tree: {merges:.1f} round trips, in which each worker sends {megabytes:.2f} MB.")


def write_file(folder, seed, n_rows):
    X, y = generate(seed, n_rows, 100, np.float64)
    pd.DataFrame(X).rename(columns=str).assign(target=y).to_parquet(
        folder / f"{seed:04}.parquet", compression=None, use_dictionary=False
    )


def peak_gib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def memory(options):
    """One size for each process, since a peak can't be reset."""
    n_files = (options.rows or 6_000_000) // FILE_ROWS
    with tempfile.TemporaryDirectory() as name, local_client(2, memory_limit="2GiB") as client:
        folder, addresses = Path(name), set(client.nthreads())
        wait([client.submit(write_file, folder, seed, FILE_ROWS) for seed in range(n_files)])
        frame, model = dd.read_parquet(folder), ek.GradientBoostingClassifier(n_estimators=10)
        model.fit(frame.drop(columns="target"), frame["target"])
        size, peaks = sum(file.stat().st_size for file in folder.iterdir()) / 2**30, client.run(peak_gib)
        assert set(peaks) == addresses, "a worker ran out of memory"
    print("| rows | raw size | peak of the client | peak of a worker |\n" + "| --- " * 4 + "|")
    print(f"| {n_files * FILE_ROWS:,} | {size:.2f} GiB | {peak_gib():.2f} GiB | {max(peaks.values()):.2f} GiB |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "memory"])
    parser.add_argument("--rows", type=int)
    parser.add_argument("--only", default="", help="a pattern that a library's name must match")
    options = parser.parse_args()
    {"speed": speed, "memory": memory}[options.what](options)


if __name__ == "__main__":
    main()
