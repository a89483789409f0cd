"""Small fitted models that between them hold everything that a file can."""

import numpy as np

import ensemblekit as ek
from ensemblekit.learners import Cart, FourierRidge
from ensemblekit.samplers import Folds

N_ROWS = 120


def table(n_rows=N_ROWS):
    """Columns of numbers, text and dates, with missing values. It is arithmetic, so no library's release changes it."""
    row = np.arange(n_rows)
    return {
        "size": np.where(row % 11 == 0, np.nan, row * 37 % 101 / 10),
        "age": row * 13 % 29.0,
        "colour": np.array(["red", "green", "blue", "grün", None], object)[row * row % 13 % 5],
        "day": np.datetime64("2020-01-01") + row * 7 % 31,
        "exposure": row % 4 / 8,
    }


def amounts(X):
    return np.nan_to_num(X["size"]) + X["age"] / 5 + 4 * (X["colour"] == "red") + np.arange(len(X["age"])) % 3


def labels(X, n_classes):
    y = amounts(X)
    return np.array(["a", "b", "c"])[np.searchsorted(np.quantile(y, np.arange(1, n_classes) / n_classes), y)]


def _nested():
    boosted = ek.Stagewise(learner="stump", loss="logistic", step="newton", n_estimators=2)
    return ek.Stagewise(
        learner=boosted, loss="exponential", sampler="reweight", output="label", init="zero", n_estimators=2
    )


def _blend():
    boosted = ek.Stagewise(learner="stump", loss="logistic", step="newton", n_estimators=2)
    forest = ek.Parallel(learner=Cart(max_depth=2), sampler="bootstrap", n_estimators=2)
    return ek.Parallel(learner=[boosted, forest], sampler=Folds(2), combiner="blend")


#: For each name, the estimator and its number of classes.
MODELS = {
    "adaboost": (lambda: ek.AdaBoostClassifier(n_estimators=3), 3),
    "adaboost_r2": (lambda: ek.AdaBoostRegressor(n_estimators=3), 0),
    "boosting": (lambda: ek.GradientBoostingClassifier(n_estimators=2, max_depth=3, class_weight={"a": 2}), 3),
    "poisson": (
        lambda: ek.GradientBoostingRegressor(n_estimators=3, loss="poisson", offset="exposure", early_stopping=True),
        0,
    ),
    "quantiles": (lambda: ek.GradientBoostingRegressor(n_estimators=2, loss="quantile", quantile=[0.1, 0.9]), 0),
    "forest": (lambda: ek.RandomForestClassifier(2, oob_score=True), 3),
    "oblique": (lambda: ek.RandomForestRegressor(2, combine_features=2, max_depth=3), 0),
    "extra_trees": (lambda: ek.ExtraTreesRegressor(2, min_samples_leaf=10, monotonic_cst={"age": 1}), 0),
    "bagging": (lambda: ek.BaggingClassifier(Cart(max_depth=2), 3, max_features=0.6, voting="hard"), 2),
    "voting": (lambda: ek.VotingRegressor([("a", "stump"), ("b", ek.BaggingRegressor("stump", 2))], weights=[1, 2]), 0),
    "stacking": (lambda: ek.StackingClassifier([("a", "stump"), ("b", Cart(max_depth=2))], cv=2), 3),
    "tree_stacking": (lambda: ek.StackingRegressor([("a", "stump"), ("b", Cart(max_depth=2))], "stump", cv=2), 0),
    "waves": (lambda: ek.BaggingRegressor(FourierRidge(n_waves=8), 2), 0),
    "blend": (lambda: ek.EnsembleClassifier(_blend()), 2),
    "nested": (lambda: ek.EnsembleClassifier(_nested()), 2),
}


def fitted(name):
    make, n_classes = MODELS[name]
    X = table()
    return make().set_params(random_state=0).fit(X, labels(X, n_classes) if n_classes else amounts(X))
