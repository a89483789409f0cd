"""Boosting on long tables: the time, the memory that `fit` adds, and the test loss, each in a process of its own.

python -m tests.benchmarks.scale [--rows N ...] [--threads N ...] [--only PATTERN]
"""

import argparse
import multiprocessing
import re
import resource
from itertools import product

import numpy as np
from threadpoolctl import threadpool_limits

from tests.benchmarks import peers
from tests.benchmarks.problems import Problem
from tests.benchmarks.speed import timed

NAMES = [peers.US, "LightGBM", "LightGBM quantised", "XGBoost", "scikit-learn"]


def generate(n_rows):
    """In float32 and in place, so that making the data sets no peak of its own."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows + 100_000, 28), np.float32)
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3] > rng.standard_normal(len(X), np.float32)
    return Problem(X[:n_rows], X[n_rows:], y[:n_rows], y[n_rows:])


def measure(name, n_rows, threads):
    small, problem = generate(5000), generate(n_rows)
    model = peers.boosting(small, threads)[name].make()
    model.fit(small.X, small.y)  # compiles
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with threadpool_limits(threads):
        seconds, _ = timed(lambda: model.fit(problem.X, problem.y))
    added = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 2**10
    loss = problem.loss(model.predict_proba(problem.X_test))
    return f"| {n_rows:,} | {threads} | {name} | {seconds:.1f} s | {added:.0f} MiB | {loss:.4f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--threads", type=int, nargs="+", default=[2])
    parser.add_argument("--only", default="", help="a pattern that a library's name must match")
    options = parser.parse_args()
    print("| rows | threads | library | fit | memory added | test loss |\n" + "| --- " * 6 + "|")
    for n_rows, threads, name in product(options.rows, options.threads, filter(re.compile(options.only).search, NAMES)):
        with multiprocessing.get_context("spawn").Pool(1) as process:  # each has its own peak
            print(process.apply(measure, (name, n_rows, threads)), flush=True)


if __name__ == "__main__":
    main()
