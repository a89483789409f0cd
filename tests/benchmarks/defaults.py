"""Our defaults against the peers' defaults: test loss and fit time on the public sets.

python -m tests.benchmarks.defaults --data DIR [--splits 3] [--threads 1] [--only REGEX]
"""

import argparse
import re
import time
import warnings

import numpy as np
from scipy.stats import gmean
from sklearn import ensemble

import ensemblekit as ek
from tests.benchmarks import problems
from tests.benchmarks.peers import Contender, _as_text, _maker

# The defaults were chosen on the first half and on other public sets. See docs/auto.md.
HALVES = {
    "deciding": "sonar liver vowel soybean adult higgs_7k lending_club letters california_housing ames hotel_rates "
    "bike_sharing",
    "confirming": "breast_cancer votes glass ecoli bank_marketing credit_default magic covertype_15k mnist_5k diamonds "
    "flights insurance_claims",
}
PAIRS = {"Auto": "CatBoost", "GradientBoosting": "LightGBM", "RandomForest": "scikit-learn"}
MOST_TARGET_STATISTICS = 200  # classes times categorical columns; at 665, CatBoost took over ten minutes on 512 rows
SMALL_SET = 1_000  # one split of fewer rows can be off by tens of percent


def capped(problem, max_rows, max_columns):
    """The first training rows of the shuffle, and evenly spaced columns."""
    narrow = problem.converted(lambda X: X.iloc[:, :: -(-X.shape[1] // max_columns)])
    return narrow._replace(X=narrow.X[:max_rows], y=narrow.y[:max_rows])


def contenders(problem, threads):
    text = list(problem.X.select_dtypes("category"))
    catboost = {"cat_features": text, "thread_count": threads, "verbose": 0, "allow_writing_files": False}
    if not problem.is_regression and len(text) * len(np.unique(problem.y)) > MOST_TARGET_STATISTICS:
        catboost["one_hot_max_size"] = 255
    shared = {"n_jobs": threads, "random_state": 0}
    return {stem: Contender(_maker(ek, stem, problem, **shared)) for stem in PAIRS} | {
        "CatBoost": Contender(_maker("catboost", "CatBoost", problem, **catboost), _as_text),
        "LightGBM": Contender(_maker("lightgbm", "LGBM", problem, n_jobs=threads, verbose=-1)),
        "scikit-learn": Contender(_maker(ensemble, "RandomForest", problem, **shared), problems.as_numbers),
    }


def loss_and_seconds(contender, problem, clock):
    problem, model = problem.converted(contender.convert), contender.make()
    start = clock()
    model.fit(problem.X, problem.y)
    seconds = clock() - start
    return problem.loss((model.predict if problem.is_regression else model.predict_proba)(problem.X_test)), seconds


def warm_up(threads):
    """Loading kernels and libraries is no part of a fit."""
    for problem in (problems.classes(100, 12), problems.classes(100, 12, 3), problems.amounts(100, 12)):
        for module, stem in (*((ek, stem) for stem in PAIRS), ("lightgbm", "LGBM")):
            quiet = {} if module is ek else {"verbose": -1}
            _maker(module, stem, problem, n_jobs=threads, **quiet)().fit(problem.X, problem.y)


def measure(name, options):
    """(pairs, ours and the peer, loss and seconds), averaged over the splits."""
    is_small = len(problems.read_set(options.data, name)[1]) < SMALL_SET
    clock = time.process_time if options.threads == 1 else time.perf_counter
    results = []
    for seed in range(options.small_splits if is_small else options.splits):
        problem = capped(problems.public(options.data, name, seed), options.max_rows, options.max_columns)
        found = contenders(problem, options.threads)
        results.append([[loss_and_seconds(found[own], problem, clock) for own in pair] for pair in PAIRS.items()])
    return np.mean(results, axis=0)


def summarise(label, results):
    ratios = np.array([result[:, 0] / result[:, 1] for result in results])
    cells = [
        f"{gmean(loss) - 1:+.1%}, lower on {(loss < 1).sum()} of {len(loss)}, at worst {loss.max() - 1:+.1%} | "
        f"{gmean(seconds):.2f}×"
        for loss, seconds in ratios.transpose(1, 2, 0)
    ]
    print(f"| **{label}** | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="the folder of public sets")
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--small-splits", type=int, default=24, help=f"for sets of under {SMALL_SET} rows")
    parser.add_argument("--only", default="", help="a regular expression for the sets' names")
    parser.add_argument("--threads", type=int, default=1, help="on one thread, the time is CPU time")
    parser.add_argument("--max-rows", type=int, default=15_000, help="for training")
    parser.add_argument("--max-columns", type=int, default=100)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    warm_up(options.threads)
    print("| set |" + "".join(f" loss of {ours} / {peer} | seconds |" for ours, peer in PAIRS.items()))
    print("| --- " * (1 + 2 * len(PAIRS)) + "|")
    everything = []
    for half, names in HALVES.items():
        results = []
        for name in filter(re.compile(options.only).search, names.split()):
            results.append(measure(name, options))
            cells = [f"{ours[0]:.5g} / {peer[0]:.5g} | {ours[1]:.3f} / {peer[1]:.3f}" for ours, peer in results[-1]]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
        if results:
            summarise(half, results)
        everything += results
    if everything:
        summarise("all", everything)


if __name__ == "__main__":
    main()
