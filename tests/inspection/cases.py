"""Models on a messy table, and a slow reading of their trees that uses only `trees_to_dataframe`."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import ensemblekit as ek
from ensemblekit.learners import Cart, PerOutput


@cache
def table(n_rows=400, seed=0):
    rng = np.random.default_rng(seed)

    def some_missing(values, share=0.1):
        return pd.Series(values).mask(rng.random(n_rows) < share)

    X = pd.DataFrame(
        {
            "age": some_missing(rng.normal(40, 10, n_rows)),
            "town": some_missing(rng.choice(["Oslo", "Köln", "São Paulo", "Lyon", "Kyiv"], n_rows)),
            "size": pd.Categorical(some_missing(rng.choice(["S", "M", "L"], n_rows)), ["S", "M", "L"], ordered=True),
            "day": some_missing(np.datetime64("2024-01-01") + rng.integers(0, 60, n_rows)),
            "log exposure": rng.uniform(-1, 0, n_rows),
        }
    )
    y = (
        X["age"].fillna(70) / 10 * np.where(X["town"].isin(["Oslo", "Lyon"]), 1.5, 1)
        + X["size"].cat.codes
        + 2 * (X["day"] > "2024-02-01")
        + rng.gamma(2, 0.5, n_rows)
    )
    return X, y.to_numpy()


def _boosting(kind=ek.GradientBoostingRegressor, **params):
    return kind(n_estimators=3, max_leaf_nodes=8, min_samples_leaf=5, **params)


def _small(**params):
    return Cart(max_leaf_nodes=12, **params)


#: For each name, the estimator and its number of classes. The scores of these are sums of trees.
SUMS = {
    "boosting": (_boosting(), 0),
    "boosting, two classes": (_boosting(ek.GradientBoostingClassifier), 2),
    "boosting, three classes": (_boosting(ek.GradientBoostingClassifier), 3),
    "poisson": (_boosting(loss="poisson", offset="log exposure"), 0),
    "quantiles": (_boosting(loss="quantile", quantile=[0.45, 0.5]), 0),
    "adaboost": (ek.AdaBoostClassifier(n_estimators=5), 2),
    "samme": (ek.AdaBoostClassifier(_small(), n_estimators=3), 3),
    "forest": (ek.RandomForestRegressor(2, max_depth=7, max_features=2), 0),
    "forest, two classes": (ek.RandomForestClassifier(2, max_depth=6), 2),
    "extra trees, shared leaves": (ek.ExtraTreesClassifier(1), 12),
    "votes": (ek.BaggingClassifier(_small(), 3, max_features=0.6, voting="hard"), 3),
    "a tree per class": (ek.EnsembleClassifier(ek.Parallel(learner=PerOutput(_small()), n_estimators=1)), 2),
    "bagged boosting": (ek.BaggingRegressor(_boosting(), 2), 0),
    "boosted forests": (
        ek.EnsembleRegressor(
            ek.Stagewise(
                learner=ek.Parallel(learner=_small(), sampler="bootstrap", n_estimators=2),
                loss="squared",
                n_estimators=2,
            )
        ),
        0,
    ),
    "unlike bins": (ek.VotingRegressor([("a", _small(max_bins=4)), ("b", _small(max_bins=None))], weights=[1, 3]), 0),
    "soft vote of forests": (
        ek.VotingClassifier([("a", _small()), ("b", ek.BaggingClassifier(_small(), 2))], voting="soft"),
        3,
    ),
    "linear stack": (ek.StackingRegressor([("a", _small()), ("b", _boosting())], cv=2), 0),
    "no split": (ek.RandomForestRegressor(2, min_samples_leaf=300), 0),
}

_TREE_AND_BOOSTING = [("a", _small()), ("b", _boosting(ek.GradientBoostingClassifier))]
#: These are made of trees that test one column at a time, but are not their sum.
OTHERS = {
    "median": (ek.AdaBoostRegressor(n_estimators=6), 0),
    "inner link": (ek.VotingClassifier(_TREE_AND_BOOSTING, voting="soft"), 3),
    "inner offset": (
        ek.EnsembleRegressor(
            ek.Parallel(learner=ek.Stagewise(learner="stump", loss="poisson", n_estimators=2), n_estimators=2),
            offset="log exposure",
        ),
        0,
    ),
    "votes of ensembles": (ek.VotingClassifier(_TREE_AND_BOOSTING, voting="hard"), 2),
    "boosted votes": (ek.AdaBoostClassifier(ek.BaggingClassifier(_small(), 2), n_estimators=2), 3),
}

#: These can be neither explained nor exported, for a reason that the message must give.
REFUSED = {
    "combine_features": (ek.RandomForestRegressor(2, combine_features=2, max_depth=3), 0),
    "trained stack": (ek.StackingClassifier(_TREE_AND_BOOSTING, cv=2), 2),
    "DecisionTreeClassifier reads recoded": (ek.BaggingClassifier(DecisionTreeClassifier(max_depth=2), 2), 2),
}


@cache
def fitted(name):
    model, n_classes = (SUMS | OTHERS | REFUSED)[name]
    X, y = table()
    if n_classes:
        y = np.array(list("abcdefghijkl"))[pd.qcut(y, n_classes).codes]
    return model.set_params(random_state=0).fit(X, y)


def new_rows(n_rows):
    X = table(n_rows, seed=1)[0].copy()
    X.loc[0, "town"] = "Atlantis"
    return X


def raw_scores(model, X):
    if hasattr(model, "classes_"):
        return model.decision_function(X)
    return model.ensemble_.scores(model._features(X)).squeeze()


def listed_trees(model):
    """Each tree as a list of its nodes."""
    return [nodes.to_dict("records") for _, nodes in model.trees_to_dataframe().groupby("tree")]


def next_node(node, row, model):
    value = row[node["column"]]
    if isinstance(node["left_levels"], list):
        is_seen = value in next(column.levels for column in model.schema_.columns if column.name == node["column"])
        return node["left" if value in node["left_levels"] else "right" if is_seen else "missing"]
    if pd.isna(value):
        return node["missing"]
    number = (value - pd.Timestamp(0)) / pd.Timedelta(1, "us") if isinstance(value, pd.Timestamp) else value
    return node["left" if number <= node["threshold"] else "right"]
