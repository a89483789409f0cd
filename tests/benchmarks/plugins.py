"""Plugins against the built-in parts and against other libraries. It needs the packages under plugins/.

python -m tests.benchmarks.plugins --data DIR [--only PATTERN] [--threads 2]
"""

import argparse
import re
import warnings
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np
import pandas as pd
from attrs import evolve, frozen
from ensemblekit_imbalance import Hellinger
from ensemblekit_ranking import ndcg
from imblearn import ensemble as imblearn
from lightgbm import LGBMClassifier, LGBMRanker
from sklearn.base import clone
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GroupKFold
from threadpoolctl import threadpool_limits

from ensemblekit import Criterion, EnsembleClassifier, EnsembleRegressor, Loss, registry
from ensemblekit.learners import Cart
from tests.benchmarks import problems
from tests.benchmarks.speed import timed


def logistic_derivatives(y, scores):
    chance = 1 / (1 + np.exp(-scores))
    return chance - y, chance * (1 - chance)


@frozen(repr=False)
class NumpyLogistic(Loss):
    scope = "row"

    def gradient(self, y, scores, context):
        return logistic_derivatives(y, scores)[0]

    def derivatives(self, y, scores, context):
        return logistic_derivatives(y, scores)


@frozen(repr=False)
class PlainGini(Criterion):
    @staticmethod
    def gain(left_weight, left, weight, total, settings):
        gain = 0.0
        for k in range(len(total)):
            gain += left[k] ** 2 / left_weight + (total[k] - left[k]) ** 2 / (weight - left_weight)
            gain -= total[k] ** 2 / weight
        return gain


def print_row(name, rival, measure, ours, theirs, target):
    """`ours` and `theirs` each list `(seconds, quality)` for every fit."""
    (own_times, own), (other_times, other) = zip(*ours, strict=True), zip(*theirs, strict=True)
    seconds, other_seconds = median(own_times), median(other_times)
    print(
        f"| {name} | {rival} | {measure} {mean(own):.4f} / {mean(other):.4f} | {seconds:.3g} / {other_seconds:.3g} s "
        f"| {other_seconds / seconds:.2f}× | {target} |",
        flush=True,
    )


def imbalance(options):
    threads = {"n_jobs": options.threads}
    rivals = {
        "balanced_forest": imblearn.BalancedRandomForestClassifier(**threads),
        "rusboost": imblearn.RUSBoostClassifier(),
        "easy_ensemble": imblearn.EasyEnsembleClassifier(**threads),
    }
    splits = [problems.public(options.data, "lending_club", seed) for seed in range(options.splits)]
    for name, rival in rivals.items():
        ours, theirs, sizes = [], [], []
        for seed, problem in enumerate(splits):
            numbers = problem.converted(problems.as_numbers)  # for both, since imbalanced-learn takes no categories
            for results, template in (ours, EnsembleClassifier(name, **threads)), (theirs, rival):
                seconds, model = timed(partial(clone(template).set_params(random_state=seed).fit, numbers.X, numbers.y))
                results.append((seconds, balanced_accuracy_score(numbers.y_test, model.predict(numbers.X_test))))
                sizes.append(len(getattr(model, "members_", None) or model.estimators_))
        own_size, other_size = mean(sizes[::2]), mean(sizes[1::2])
        label = f"{name}, lending_club, {own_size:.3g} / {other_size:.3g} members"
        print_row(label, "imbalanced-learn", "balanced accuracy", ours, theirs, "within 0.01; 10×")
        if own_size != other_size:  # its RUSBoost ends at the first member that is no better than chance
            costs = [(seconds / size, quality) for (seconds, quality), size in zip(ours, sizes[::2], strict=True)]
            others = [(seconds / size, quality) for (seconds, quality), size in zip(theirs, sizes[1::2], strict=True)]
            print_row(f"{name}, time per kept member", "imbalanced-learn", "balanced accuracy", costs, others, "10×")


def ranking(options):
    frame = pd.read_parquet(Path(options.data) / "rank_lightgbm.parquet").sort_values("qid", kind="stable")
    y, queries, X = frame.pop("target").to_numpy(), frame.pop("qid").to_numpy(), frame.to_numpy(np.float32)
    ours, theirs = [], []
    for seed in range(options.repeats):
        for train, test in GroupKFold(5, shuffle=True, random_state=seed).split(X, y, queries):
            sizes = np.unique(queries[train], return_counts=True)[1]
            for results, fit in (
                (ours, partial(EnsembleRegressor("lambdamart", n_jobs=options.threads).fit, groups=queries[train])),
                (theirs, partial(LGBMRanker(n_jobs=options.threads, verbose=-1).fit, group=sizes)),
            ):
                seconds, model = timed(partial(fit, X[train], y[train]))
                results.append((seconds, ndcg(y[test], model.predict(X[test]), queries[test])))
    print_row("lambdamart, rank_lightgbm", "LightGBM", "NDCG@10", ours, theirs, "within 0.01")


def race(problem, models, repeats):
    """For each model, `(seconds, test loss)` of every fit. They take turns, after a small fit that compiles."""
    results = [[] for _ in models]
    for model in models:
        clone(model).fit(problem.X[:5000], problem.y[:5000])
    for _ in range(repeats):
        for own, template in zip(results, models, strict=True):
            seconds, model = timed(partial(clone(template).fit, problem.X, problem.y))
            shares = model.predict_proba(problem.X_test)
            if shares.ndim == 1:  # under a custom objective, LightGBM gives raw scores
                shares = 1 / (1 + np.exp(np.outer(shares, [1, -1])))
            own.append((seconds, problem.loss(shares)))
    return results


def loss(options):
    tree = Cart(max_leaf_nodes=31, min_samples_leaf=20, min_weight_leaf=1e-3)  # unpenalised, like LightGBM's
    built_in = evolve(registry.resolve("recipe", "gbdt_classifier"), learner=tree, step="newton")
    recipes = evolve(built_in, loss=NumpyLogistic()), built_in
    models = [EnsembleClassifier(recipe, n_jobs=options.threads, random_state=0) for recipe in recipes]
    lightgbm = LGBMClassifier(objective=logistic_derivatives, n_jobs=options.threads, verbose=-1)
    plugin, ours, theirs = race(problems.classes(1_000_000, 28), [*models, lightgbm], options.repeats)
    name = "logistic loss in NumPy, 1M × 28"
    print_row(name, "built-in loss", "test loss", plugin, ours, "same loss; 0.67×")
    print_row(name, "LightGBM, same objective", "test loss", plugin, theirs, "2×")


def criteria(options):
    forest = registry.resolve("recipe", "random_forest")
    recipes = [evolve(forest, learner=Cart(criterion=own, max_features="sqrt")) for own in (Hellinger(), PlainGini())]
    models = [EnsembleClassifier(recipe, n_jobs=options.threads, random_state=0) for recipe in (*recipes, forest)]
    for n_classes in 2, 7:
        *plugins, built_in = race(problems.classes(30_000, 28, n_classes), models, options.repeats)
        for name, plugin in zip(("Hellinger", "Gini in Python"), plugins, strict=True):
            label = f"{name}, forest on 30k × 28, {n_classes} classes"
            print_row(label, "built-in Gini", "test loss", plugin, built_in, "0.67×")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="the folder of public sets; without it their rows are skipped")
    parser.add_argument("--only", default="", help="a pattern among imbalance, ranking, loss and criteria")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--splits", type=int, default=20, help="how many splits of lending_club")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| plugin | against | quality, ours / its | fit, ours / its | our speed | target |")
    print("| --- " * 6 + "|")
    for benchmark in [imbalance, ranking] * bool(options.data) + [loss, criteria]:
        if re.search(options.only, benchmark.__name__):
            with threadpool_limits(options.threads):
                benchmark(options)


if __name__ == "__main__":
    main()
