"""Time predictions of us and the peers in turn: batches on 1 and 2 threads, and single rows.

python -m tests.benchmarks.predicting [--data DIR] [--suite boosting forest single] [--only PATTERN] [--keep DIR]

Our times are from the user's table. A peer that needs another form of it is given that form, and the conversion is
not timed.
"""

import argparse
import pickle
import re
import warnings
from functools import partial
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean, median
from time import perf_counter, sleep

import numpy as np
import pandas as pd
import polars as pl
from scipy.sparse import issparse
from threadpoolctl import threadpool_limits

from tests.benchmarks import peers, problems
from tests.benchmarks.peers import US, Contender, Ydf
from tests.benchmarks.problems import amounts, categories, classes, one_hot, words

THREADS = (1, 2)
MOST_ROWS = 50_000
SPELL = 0.05  # seconds for which a quick call is repeated


def boosting(problem, leaves=31, among=""):
    """`among` is a pattern for the peers, where fitting the slow ones would take minutes."""
    found = peers.boosting(problem, max(THREADS), leaves)
    del found["LightGBM quantised"]  # it predicts as LightGBM does
    if "YDF" in found:  # without bins it predicts twice as fast, and with few candidates it still fits quickly
        ydf = found["YDF"].make()
        ydf.params |= {"discretize_numerical_columns": False, "num_candidate_attributes": min(8, problem.X.shape[1])}
        found["YDF"] = found["YDF"]._replace(make=lambda: ydf)
    if isinstance(problem.X, np.ndarray):
        found["oneDAL"] = Contender(partial(peers.OneDalBoosting, problem.is_regression, leaves, max(THREADS)))
    return {name: one for name, one in found.items() if name == US or re.search(among, name)}


def forest(problem):
    found = peers.forest(problem, max(THREADS), max_features="sqrt")
    if not issparse(problem.X) and problem.X.shape[1] < 100:  # on wide tables it is slow both to fit and to predict
        own = {
            "num_trees": 100,
            "max_depth": -1,
            "min_examples": 1,
            "num_candidate_attributes": int(problem.X.shape[1] ** 0.5),
            "compute_oob_performances": False,
            "discretize_numerical_columns": False,
            "num_threads": max(THREADS),
        }
        found["YDF"] = Contender(partial(Ydf, "RandomForestLearner", problem.is_regression, **own), Ydf.columns)
    return found


def repeated(X, n_rows=MOST_ROWS):
    return X.iloc[np.arange(n_rows) % len(X)]


def first(n_rows):
    return lambda X: X[:n_rows]


def as_text(X):
    return X.astype(dict.fromkeys(X.select_dtypes("category"), "str"))


def batches(folder):
    """For each suite, `(model's input, problem, contenders, {batch: what is made of the test rows})`."""
    public, plain = partial(problems.public, folder), {"": first(MOST_ROWS)}
    fastest = partial(boosting, among="oneDAL")
    forms = {
        **plain,
        "small": first(1000),
        "tiny": first(100),
        "float64": partial(np.asarray, dtype=float),
        "by column": np.asfortranarray,
        "float64 by column": partial(np.asfortranarray, dtype=float),
        "pandas": pd.DataFrame,
        "polars": pl.DataFrame,
    }
    frames = {
        "pandas": repeated,
        "pandas text": lambda X: as_text(repeated(X)),
        "polars text": lambda X: pl.from_pandas(as_text(repeated(X))),
        "pandas, small": first(1000),
    }
    return {
        "boosting": [
            ("28 columns", lambda: classes(20_000, 28), boosting, forms),
            ("10 columns, regression", lambda: amounts(20_000, 10), boosting, plain),
            ("200 columns", lambda: classes(5000, 200), boosting, plain),
            ("2,000 columns", lambda: classes(1000, 2000), fastest, plain),
            ("28 columns, missing", lambda: classes(20_000, 28, missing=0.2), boosting, plain),
            ("28 columns, 7 classes", lambda: classes(5000, 28, 7), boosting, {"": first(20_000)}),
            ("16 columns, 26 classes", lambda: classes(2000, 16, 26), fastest, {"": first(10_000)}),
            ("28 columns, 8 leaves", lambda: classes(20_000, 28), partial(boosting, leaves=8), plain),
            ("28 columns, 255 leaves", lambda: classes(20_000, 28), partial(boosting, leaves=255), plain),
            ("12 categories of 200", lambda: categories(20_000, 12, 200), boosting, plain),
            ("2,400 one-hot", lambda: one_hot(20_000, 12, 200), boosting, plain),
            ("20,000 words", lambda: words(5000, 20_000), partial(boosting, among="GB"), plain),
            ("set adult", partial(public, "adult"), boosting, frames),
        ],
        "forest": [
            ("1k × 20", lambda: classes(1000, 20), forest, {"": first(20_000)}),
            ("30k × 28", lambda: classes(30_000, 28), forest, {"": first(30_000), "small": first(1000)}),
            ("20k × 10, regression", lambda: amounts(20_000, 10), forest, {"": first(20_000)}),
            ("3k × 20,000 words", lambda: words(3000, 20_000), forest, {"": first(5000)}),
            *[(f"set {name}", partial(public, name), forest, plain) for name in ("adult", "letters", "mnist_5k")],
        ],
    }


def fitted(label, problem, contenders, options):
    """Each contender's model. The peers' are kept in a folder, if one is given."""
    models = {}
    for name, contender in contenders.items():
        if name != US and not re.search(options.peers, name):
            continue
        path = Path(options.keep, re.sub(r"\W+", "-", f"{label} {name}")) if options.keep and name != US else None
        if path and path.exists():
            models[name] = pickle.loads(path.read_bytes())
            continue
        models[name] = contender.make().fit(contender.convert(problem.X), problem.y)
        if path:
            path.write_bytes(pickle.dumps(models[name]))
    return models


def on_threads(name, model, method, threads):
    """The model's method, set to use this many threads."""
    if name == "CatBoost":
        return partial(getattr(model, method), thread_count=threads)
    if name == "YDF":
        model.params["num_threads"] = threads
    elif name == "oneDAL":
        import_module("daal4py").daalinit(threads)
    if hasattr(model, "n_jobs"):
        model.set_params(n_jobs=threads)
    return getattr(model, method)


def seconds_per_call(work):
    sleep(0.02)  # lets the threads of the contender before stop spinning
    times = []
    while sum(times[:1]) * len(times) < SPELL:
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return median(times)


def race(calls, repeats):
    """Median seconds for each call. One that takes over three times the best peer's time is not repeated."""
    calls[US]()
    times = {name: [seconds_per_call(call)] for name, call in calls.items()}
    best = min((own[0] for name, own in times.items() if name not in (US, "CatBoost")), default=0)
    for _ in range(repeats - 1):
        for name, call in calls.items():
            if name == US or times[name][0] < max(3 * best, SPELL):
                times[name].append(seconds_per_call(call))
    return {name: median(own) for name, own in times.items()}


def for_peer(X, training):
    """The rows in the kind of table that the peers were fitted to."""
    X = X.to_pandas() if isinstance(X, pl.DataFrame) else X
    if isinstance(training, pd.DataFrame):
        return X.astype(training.dtypes)
    return X.to_numpy() if isinstance(X, pd.DataFrame) else X


def batch_table(suite, options):
    print(
        f"\n| {suite} | rows | ours, 1 thread | against the fastest | 2 threads | against the fastest | others, on 2 |"
    )
    print("| --- " * 7 + "|")
    ratios = {threads: [] for threads in THREADS}
    for label, load, choose, forms in batches(options.data)[suite]:
        if not re.search(options.only, label) or ("set " in label and not options.data):
            continue
        problem = load()
        contenders, method = choose(problem), "predict" if problem.is_regression else "predict_proba"
        models = fitted(f"{suite} {label}", problem, contenders, options)
        for form, convert in forms.items():
            X, cells = convert(problem.X_test[:MOST_ROWS]), []
            inputs = {name: X if name == US else contenders[name].convert(for_peer(X, problem.X)) for name in models}
            racing = list(models)
            for threads in reversed(THREADS):
                calls = {
                    name: partial(on_threads(name, models[name], method, threads), inputs[name]) for name in racing
                }
                with threadpool_limits(threads):
                    times = race(calls, options.repeats)
                ours = times.pop(US)
                fastest = min((name for name in times if contenders[name].is_same_model), key=times.get)
                ratios[threads].append(times[fastest] / ours)
                others = ", ".join(f"{name} {times[name] / ours:.1f}×" for name in times if name != fastest)
                cells = [f"{ours * 1e3:.3g} ms", f"{times[fastest] / ours:.1f}× {fastest}", *(cells or [others])]
                racing = [US, *(name for name in times if times[name] < 3 * times[fastest])]
            title = ", ".join(filter(None, [label.removeprefix("set "), form]))
            print(f"| {title} | {X.shape[0]:,} | {' | '.join(cells)} |", flush=True)
    if ratios[1]:
        means = " | | ".join(f"{geometric_mean(own):.1f}×" for own in ratios.values())
        print(f"| geometric mean | | | {means} | |")


def single_rows(options):
    """`(input, {contender: call})`, with each peer's rawest call."""

    def models(label, load):
        problem = load()
        own = fitted(f"boosting {label}", problem, boosting(problem), options)
        return problem.X_test, own

    def raw_calls(own, row):
        calls = {US: partial(own[US].predict_proba, row)}
        if "LightGBM" in own:
            calls["LightGBM"] = partial(own["LightGBM"].booster_.predict, row, num_threads=1)
        if "XGBoost" in own:
            calls["XGBoost"] = partial(own["XGBoost"].set_params(n_jobs=1).get_booster().inplace_predict, row)
        if "oneDAL" in own and isinstance(row, np.ndarray):
            calls["oneDAL"] = partial(on_threads("oneDAL", own["oneDAL"], "predict_proba", 1), row)
        if "YDF" in own and isinstance(row, np.ndarray):
            calls["YDF"] = partial(on_threads("YDF", own["YDF"], "predict", 1), Ydf.columns(row))
        return calls

    X, own = models("28 columns", partial(classes, 20_000, 28))
    yield "array, 28 columns", raw_calls(own, X[:1])
    yield "array, 28 columns, float64", raw_calls(own, X[:1].astype(float))
    yield "pandas, 28 columns", raw_calls(own, pd.DataFrame(X[:1]))
    X, own = models("28 columns, 7 classes", partial(classes, 5000, 28, 7))
    yield "array, 28 columns, 7 classes", raw_calls(own, X[:1])
    if options.data:
        X, own = models("set adult", partial(problems.public, options.data, "adult"))
        calls, record = raw_calls(own, X[:1]), X[:1].to_dict("records")[0]
        yield "adult, pandas", calls
        for label, row in (("pandas text", as_text(X[:1])), ("polars", pl.DataFrame([record])), ("dict", record)):
            yield f"adult, {label}", calls | {US: partial(own[US].predict_proba, row)}  # the peers take only pandas


def single_table(options):
    print("\n| one row, 100 rounds | ours | times our array row | against the fastest | others |")
    print("| --- " * 5 + "|")
    array_row = None
    for label, calls in single_rows(options):
        times = race(calls, 2 * options.repeats + 1)
        ours = times.pop(US)
        array_row, fastest = array_row or ours, min(times, key=times.get)
        others = ", ".join(f"{name} {times[name] / ours:.1f}×" for name in times if name != fastest)
        against = f"{times[fastest] / ours:.1f}× {fastest} ({times[fastest] * 1e6:.1f} µs)"
        print(f"| {label} | {ours * 1e6:.1f} µs | {ours / array_row:.1f} | {against} | {others} |", flush=True)


def main():
    suites = [*batches(None), "single"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the folder of public sets; without it their rows are skipped")
    parser.add_argument("--suite", nargs="+", default=suites, choices=suites)
    parser.add_argument("--only", default="", help="a pattern that a batch's input must match")
    parser.add_argument("--peers", default="", help="a pattern that the peers' names must match")
    parser.add_argument("--keep", help="a folder of your own, in which the peers' models are pickled for later runs")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for suite in options.suite:
        single_table(options) if suite == "single" else batch_table(suite, options)


if __name__ == "__main__":
    main()
