"""Reproduce published test errors by their own protocols.

python -m tests.benchmarks.published --data DIR [--only PATTERN]
"""

import argparse
import re
from functools import partial

import numpy as np
from sklearn.datasets import make_hastie_10_2
from sklearn.model_selection import GridSearchCV, KFold, RepeatedKFold, ShuffleSplit

import ensemblekit as ek
from ensemblekit.learners import Cart, Stump
from tests.benchmarks.problems import read_set

FOREST_RI = {
    "glass": 20.6,
    "breast_cancer": 2.9,
    "sonar": 15.9,
    "letters": 3.5,
    "vowel": 3.4,
    "ecoli": 12.8,
    "votes": 4.1,
}
FOREST_RC = {"glass": 24.4, "breast_cancer": 3.1, "sonar": 13.6, "letters": 3.4}
ONE_UNIT = {"sonar", "letters", "breast_cancer"}  # every column is on the same scale, so none is standardised
PRUNED_AND_BAGGED = {"breast_cancer": (5.9, 3.7), "glass": (30.4, 23.6)}


def forest(X, y, seed, tries, **controls):
    """Of the forests for each number of tries, the one with the lower out-of-bag error."""
    shared = {"voting": "hard", "oob_score": True, "random_state": seed, **controls}
    return max(
        (ek.RandomForestClassifier(max_features=own, **shared).fit(X, y) for own in tries),
        key=lambda model: model.oob_score_,
    )


def tree(**controls):
    return ek.EnsembleClassifier(ek.Parallel(learner=Cart(**controls), n_estimators=1))


def pruned_tree(X, y, seed):
    """Cost-complexity pruning, by 10-fold cross-validation."""
    grid = {"recipe__learner__ccp_alpha": np.geomspace(32, 0.25, 8) / len(y)}
    return GridSearchCV(tree(), grid, cv=KFold(10, shuffle=True, random_state=seed)).fit(X, y)


def samme(X, y, seed):
    """The trees' size is chosen on a fifth of the training rows."""
    model = ek.AdaBoostClassifier(Cart(), n_estimators=600)
    return GridSearchCV(
        model, {"estimator__max_leaf_nodes": [100, 300, 1000]}, cv=ShuffleSplit(1, test_size=0.2, random_state=seed)
    ).fit(X, y)


def plain(model):
    return lambda X, y, seed: model.set_params(random_state=seed).fit(X, y)


def first_rows(n_rows):
    return lambda X: [(np.arange(n_rows), np.arange(n_rows, len(X)))]


def rows(n_splits):
    """`(paper, method, set, published error, fit, split)`."""
    tenths = ShuffleSplit(n_splits, test_size=0.1, random_state=0).split
    for method, published, fit in [
        ("Forest-RI", FOREST_RI, partial(forest, tries=(1, "log2+1"))),
        ("Forest-RC", FOREST_RC, partial(forest, tries=(2, 8), combine_features=3)),
    ]:
        for name, error in published.items():
            split = first_rows(15_000) if name == "letters" else tenths
            yield "Breiman 2001", method, name, error, partial(fit, standardize=name not in ONE_UNIT), split
            if (method, name) == ("Forest-RC", "sonar"):
                yield "Breiman 2001", "Forest-RC, standardised", name, error, fit, split
    for name, (single, bagged) in PRUNED_AND_BAGGED.items():
        yield "Breiman 1996", "one pruned tree", name, single, pruned_tree, tenths
        yield (
            "Breiman 1996",
            "50 bagged trees",
            name,
            bagged,
            plain(ek.BaggingClassifier(n_estimators=50, voting="hard")),
            tenths,
        )
    tests = plain(ek.AdaBoostClassifier(Stump(criterion="weighted_error"), n_estimators=100))
    yield (
        "Freund and Schapire 1996",
        "100 boosted stumps",
        "sonar",
        16.5,
        tests,
        RepeatedKFold(n_splits=10, random_state=0).split,
    )
    yield "Zhu et al. 2006", "one pruned tree", "letters", 13.5, pruned_tree, first_rows(16_000)
    yield "Zhu et al. 2006", "SAMME, 600 trees", "letters", 2.3, samme, first_rows(16_000)
    yield "Hastie et al., figure 10.2", "one stump", "generated", 45.8, plain(tree(max_depth=1)), first_rows(2000)
    real = plain(ek.AdaBoostClassifier(n_estimators=400, algorithm="real"))
    yield "Hastie et al., figure 10.2", "Real AdaBoost, 400 stumps", "generated", 5.8, real, first_rows(2000)


def error_in_percent(data_sets, fit, split):
    errors = []
    for X, y in data_sets:
        for train, test in split(X):
            model = fit(X.take(train, axis=0), y[train], len(errors))
            errors.append(1 - model.score(X.take(test, axis=0), y[test]))
    return 100 * np.mean(errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, help="the folder of public sets")
    parser.add_argument("--only", default="", help="a pattern that a row's paper, method and set must match")
    parser.add_argument("--splits", type=int, default=100, help="random 90/10 splits; the papers used 100")
    options = parser.parse_args()
    print("| paper | method | set | published | ours | difference |\n" + "| --- " * 6 + "|")
    for paper, method, name, published, fit, split in rows(options.splits):
        if re.search(options.only, f"{paper} {method} {name}"):
            is_generated = name == "generated"
            data_sets = (
                [make_hastie_10_2(random_state=seed) for seed in range(10)]
                if is_generated
                else [read_set(options.data, name)]
            )
            ours = error_in_percent(data_sets, fit, split)
            print(f"| {paper} | {method} | {name} | {published} | {ours:.1f} | {ours - published:+.1f} |", flush=True)


if __name__ == "__main__":
    main()
