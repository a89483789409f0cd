"""A forest's size on disk and in memory, beside scikit-learn's pickle.

python -m tests.benchmarks.model_size [--trees 100]
"""

import argparse
import gc
import pickle
import tempfile
import tracemalloc
from pathlib import Path
from time import perf_counter

from sklearn.ensemble import RandomForestClassifier

import ensemblekit
from tests.benchmarks.problems import classes


def held_bytes():
    gc.collect()
    return tracemalloc.get_traced_memory()[0]


def memory_of(make, X):
    """What a model holds when it is new, and after predicting."""
    tracemalloc.start()
    model = make()
    new = held_bytes()
    model.predict(X)
    used = held_bytes()
    tracemalloc.stop()
    return new, used


def seconds(work):
    start = perf_counter()
    work()
    return perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=100)
    n_trees, problem = parser.parse_args().trees, classes(100_000, 28)
    X, y = problem.X, problem.y

    def fit():
        return ensemblekit.RandomForestClassifier(n_trees, random_state=0).fit(X, y)

    model = fit()
    model.predict(X)  # so that compiling is not counted
    peer = len(pickle.dumps(RandomForestClassifier(n_trees, n_jobs=-1, random_state=0).fit(X, y)))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "forest.ek")
        saving, loading = seconds(lambda: ensemblekit.save(model, path)), seconds(lambda: ensemblekit.load(path))
        rows = [("file", path.stat().st_size, 0.1)]
        for origin, make in {"fitted": fit, "loaded": lambda: ensemblekit.load(path)}.items():
            new, used = memory_of(make, X)
            rows += [(f"memory, {origin}", new, 0.2), (f"memory, {origin}, after predicting", used, 0.2)]
    print(f"{n_trees} trees: save {saving:.2f} s, load {loading:.2f} s; scikit-learn's pickle {peer / 1e6:.1f} MB")
    for name, size, goal in rows:
        print(f"{name:34} {size / 1e6:7.2f} MB {size / peer:7.1%} of the pickle (goal {goal:.0%})")
    raise SystemExit(any(size > goal * peer for _, size, goal in rows))


if __name__ == "__main__":
    main()
