"""Fit 20 million rows, and report the time, the memory that `fit` adds, and the test loss.

python -m tests.benchmarks.scale [--rows N]
"""

import argparse
import multiprocessing
import re
import resource
from importlib import import_module

import numpy as np

from tests.benchmarks.problems import Problem
from tests.benchmarks.speed import timed

MODELS = {
    "boosting, 100 trees": ("ensemblekit", "GradientBoostingClassifier", {}),
    "LightGBM, 100 trees": ("lightgbm", "LGBMClassifier", {"verbose": -1}),
    "forest, 2 trees": ("ensemblekit", "RandomForestClassifier", {"n_estimators": 2, "min_samples_leaf": 20}),
    "AdaBoost, 10 stumps": ("ensemblekit", "AdaBoostClassifier", {"n_estimators": 10}),
}


def generate(n_rows):
    """In float32 and in place, so that making the data sets no peak of its own."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((n_rows + 100_000, 28), np.float32)
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + X[:, 3] > rng.standard_normal(len(X), np.float32)
    return Problem(X[:n_rows], X[n_rows:], y[:n_rows], y[n_rows:])


def measure(name, n_rows):
    module, kind, params = MODELS[name]
    problem, model = generate(n_rows), getattr(import_module(module), kind)(**params)
    model.fit(problem.X[:5000], problem.y[:5000])  # compiles
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    seconds, _ = timed(lambda: model.fit(problem.X, problem.y))
    added = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 2**20
    return f"| {name} | {seconds:.0f} s | {added:.1f} GiB | {problem.loss(model.predict_proba(problem.X_test)):.4f} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--only", default="", help="a pattern that a model's name must match")
    options = parser.parse_args()
    print("| model | fit | memory added | test loss |\n" + "| --- " * 4 + "|")
    for name in filter(re.compile(options.only).search, MODELS):
        with multiprocessing.get_context("spawn").Pool(1) as process:  # each has its own peak
            print(process.apply(measure, (name, options.rows)), flush=True)


if __name__ == "__main__":
    main()
