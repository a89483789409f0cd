"""Time our fit and the peers' in turn, from raw input through the public estimators, beside their test loss.

python -m tests.benchmarks.speed --data DIR [--suite core] [--only PATTERN] [--threads 2]
"""

import argparse
import re
import warnings
from functools import partial
from statistics import geometric_mean, median
from time import perf_counter, sleep

import numpy as np
import polars as pl
from threadpoolctl import threadpool_limits

from tests.benchmarks import family, problems
from tests.benchmarks.peers import US, adaboost, boosting, forest
from tests.benchmarks.problems import amounts, categories, classes, one_hot, words

LONG_RUN = 5  # seconds; a peer that takes longer, or a third longer than another, is timed once
SLOW_PEERS_VALUES = 1_000_000  # YDF and CatBoost, which are never the fastest, sit out larger problems


def with_polars(problem, threads):
    """We read a polars frame; the peers keep the array."""
    found = boosting(problem, threads)
    return found | {US: found[US]._replace(convert=pl.from_numpy)}


def rows(folder):
    """For each suite, `(family, input, problem, contenders)`."""
    public = partial(problems.public, folder)
    extra_trees, bagging = partial(forest, stem="ExtraTrees"), partial(forest, stem="Bagging")
    core = [
        ("boosting", "1M × 28", lambda: classes(1_000_000, 28), boosting),
        ("boosting", "set flights", lambda: public("flights"), boosting),
        ("boosting", "set flights, in time order", lambda: problems.in_order(folder, "flights"), boosting),
        ("boosting", "set flights, late or not", lambda: public("flights", above=15), boosting),
        ("forest", "100k × 28", lambda: classes(100_000, 28), forest),
        ("AdaBoost", "100k × 28", lambda: classes(100_000, 28), adaboost),
    ]
    shapes = [
        ("boosting", "1k × 20", lambda: classes(1000, 20), boosting),
        ("boosting", "10k × 20", lambda: classes(10_000, 20), boosting),
        ("boosting", "100k × 10, regression", lambda: amounts(100_000, 10), boosting),
        ("boosting", "100k × 100", lambda: classes(100_000, 100), boosting),
        ("boosting", "10k × 2,000", lambda: classes(10_000, 2000), boosting),
        ("boosting", "100k × 28, 7 classes", lambda: classes(100_000, 28, 7), boosting),
        ("boosting", "100k × 28, missing, weights", lambda: classes(100_000, 28, missing=0.2, weighted=True), boosting),
        (
            "boosting",
            "100k × 28, float64 by column",
            lambda: classes(100_000, 28).converted(partial(np.asfortranarray, dtype=float)),
            boosting,
        ),
        ("boosting", "100k × 28, polars", lambda: classes(100_000, 28), with_polars),
        ("boosting", "200k × 28, 8 leaves", lambda: classes(200_000, 28), partial(boosting, leaves=8)),
        ("boosting", "200k × 28, 255 leaves", lambda: classes(200_000, 28), partial(boosting, leaves=255)),
        ("boosting", "200k × 12 categories of 200", lambda: categories(200_000, 12, 200), boosting),
        ("boosting", "200k × 2,400 one-hot", lambda: one_hot(200_000, 12, 200), boosting),
        ("boosting", "50k × 20,000 words", lambda: words(50_000, 20_000), boosting),
        *[
            ("boosting", f"set {name}", partial(public, name), boosting)
            for name in ("adult", "letters", "diamonds", "ames", "credit_default")
        ],
        ("forest", "1k × 20", lambda: classes(1000, 20), forest),
        ("forest", "10k × 100", lambda: classes(10_000, 100), forest),
        ("forest", "30k × 20, regression", lambda: amounts(30_000, 20), forest),
        ("forest", "30k × 28, 7 classes", lambda: classes(30_000, 28, 7), forest),
        ("forest", "10k × 20,000 words", lambda: words(10_000, 20_000), forest),
        *[
            ("forest", f"set {name}", partial(public, name), forest)
            for name in ("adult", "letters", "mnist_5k", "diamonds")
        ],
        ("forest", "extra trees, 100k × 28", lambda: classes(100_000, 28), extra_trees),
        ("forest", "extra trees, set diamonds", lambda: public("diamonds"), extra_trees),
        ("forest", "bagging, 20k × 28", lambda: classes(20_000, 28), bagging),
        ("AdaBoost", "1k × 20", lambda: classes(1000, 20), adaboost),
        ("AdaBoost", "20k × 28, 7 classes", lambda: classes(20_000, 28, 7), adaboost),
        ("AdaBoost", "R2, 20k × 20", lambda: amounts(20_000, 20), partial(adaboost, n_estimators=50)),
    ]
    return {"core": core, "shapes": shapes, "family": family.rows(folder)}


def taking_part(everyone, problem, pattern):
    n_scores = 1 if problem.is_regression else len(np.unique(problem.y)) - 1
    is_large = np.prod(problem.X.shape) * n_scores > SLOW_PEERS_VALUES
    return {
        name: one
        for name, one in everyone.items()
        if name == US or (re.search(pattern, name) and not (is_large and name in ("YDF", "CatBoost")))
    }


def timed(work):
    sleep(0.05)  # lets the threads of the contender before stop spinning
    start = perf_counter()
    result = work()
    return perf_counter() - start, result


def race(problem, contenders, repeats):
    """For each contender, its median fit time and its test loss."""
    inputs = {name: problem.converted(contender.convert) for name, contender in contenders.items()}
    weight = {} if problem.weight is None else {"sample_weight": problem.weight}
    method = "predict" if problem.is_regression else "predict_proba"
    warm_up, own = contenders[US].make(), inputs[US]
    if hasattr(warm_up, "n_estimators"):
        warm_up.n_estimators = 2
    getattr(warm_up.fit(own.X, own.y, **weight), method)(own.X_test)  # compiles
    fits, losses = {name: [] for name in contenders}, {}
    for repeat in range(repeats):
        for name, contender in contenders.items():
            fastest = min(
                (
                    times[0]
                    for other, times in fits.items()
                    if other != US and times and contenders[other].is_same_model
                ),
                default=0,
            )
            if repeat and name != US and not fits[name][0] < min(LONG_RUN, 1.3 * fastest):
                continue
            own, model = inputs[name], contender.make()
            seconds, model = timed(partial(model.fit, own.X, own.y, **weight))
            fits[name].append(seconds)
            if not repeat:
                losses[name] = problem.loss(getattr(model, method)(own.X_test))
    return {name: (median(fits[name]), losses[name]) for name in contenders}


def report(group, label, results, contenders):
    """Print a row, and return the speed against each peer and the fastest, and the loss against the fastest's."""
    (fit, loss), rivals = results[US], [name for name in results if name != US]
    fastest = min((name for name in rivals if contenders[name].is_same_model), key=lambda name: results[name][0])
    speeds = {name: results[name][0] / fit for name in rivals}
    beside = ", ".join(f"{name} {speed:.1f}×" for name, speed in speeds.items() if name != fastest)
    losses = f"{loss:.4g} / {results[fastest][1]:.4g}"
    print(f"| {group} | {label} | {fit:.3g} s | {speeds[fastest]:.1f}× {fastest} | {losses} | {beside} |", flush=True)
    return {**speeds, "fastest": speeds[fastest], "loss": loss / results[fastest][1]}


def summarise(group, rows):
    names = dict.fromkeys(name for row in rows for name in row)
    means = {name: geometric_mean(row[name] for row in rows if name in row) for name in names}
    speed, loss = means.pop("fastest"), means.pop("loss")
    beside = ", ".join(f"{name} {speed:.1f}×" for name, speed in means.items())
    print(f"| {group} | geometric mean | | {speed:.1f}× | {loss - 1:+.1%} | {beside} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the folder of public sets; without it their rows are skipped")
    parser.add_argument("--suite", nargs="+", default=["core"], choices=list(rows(None)))
    parser.add_argument("--only", default="", help="a pattern that a row's family and input must match")
    parser.add_argument("--peers", default="", help="a pattern that the peers' names must match")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| family | input | our fit | against the fastest | test loss, ours / its | against the others |")
    print("| --- " * 6 + "|")
    ratios = {}
    for group, label, load, choose in (row for suite in options.suite for row in rows(options.data)[suite]):
        if re.search(options.only, f"{group} {label}") and (options.data or "set " not in label):
            problem = load()
            contenders = taking_part(choose(problem, options.threads), problem, options.peers)
            if not any(one.is_same_model for name, one in contenders.items() if name != US):
                continue
            with threadpool_limits(options.threads):
                results = race(problem, contenders, options.repeats)
            ratios.setdefault(group, []).append(report(group, label.replace("set ", ""), results, contenders))
    for group, own in ratios.items():
        summarise(group, own)


if __name__ == "__main__":
    main()
