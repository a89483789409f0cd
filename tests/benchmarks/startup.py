"""Time a whole small script, beside the same one with LightGBM: import, fit 1,000 rows, predict.

python -m tests.benchmarks.startup [--repeats 7]

The first run has an empty kernel cache, so it compiles. The later ones use what it left.
"""

import argparse
import os
import subprocess
import sys
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

SCRIPT = """
import numpy as np
from {library} import {estimator}
rng = np.random.default_rng(0)
X = rng.normal(size=(1000, 20))
y = X[:, :5].sum(axis=1) + rng.normal(size=1000) > 0
{estimator}({params}).fit(X, y).predict_proba(X)
"""
OURS = SCRIPT.format(library="ensemblekit", estimator="GradientBoostingClassifier", params="")
THEIRS = SCRIPT.format(library="lightgbm", estimator="LGBMClassifier", params="verbose=-1")


def seconds(script, cache):
    caches = {"NUMBA_CACHE_DIR": cache, "PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
    start = perf_counter()
    subprocess.run([sys.executable, "-c", script], env=os.environ | caches, check=True)
    return perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    options = parser.parse_args()
    with TemporaryDirectory() as cache:
        for library in ("ensemblekit", "lightgbm"):  # Python's own bytecode, which an install would have made
            seconds(f"import {library}", cache)
        first = seconds(OURS, cache)
        pairs = [(seconds(OURS, cache), seconds(THEIRS, cache)) for _ in range(options.repeats)]
    later, theirs = map(median, zip(*pairs, strict=True))
    print("| process | ours | LightGBM | our time, as a multiple |")
    print("| --- " * 4 + "|")
    for label, ours in (("the first ever, which compiles", first), ("a later one", later)):
        print(f"| {label} | {ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f}× |")


if __name__ == "__main__":
    main()
