"""Shorthands that many tests share."""

import numpy as np

import ensemblekit as ek
from ensemblekit.learners import Cart

with ek.registry.isolated():  # an installed plugin's recipes may need other data
    RECIPE_NAMES = ek.registry.names("recipe")


def tree_regressor(n_jobs=None, categorical_features=None, **controls):
    recipe = ek.Parallel(learner=Cart(**controls), n_estimators=1)
    return ek.EnsembleRegressor(recipe, n_jobs=n_jobs, categorical_features=categorical_features, random_state=0)


def tree_classifier(n_jobs=None, categorical_features=None, **controls):
    recipe = ek.Parallel(learner=Cart(**controls), n_estimators=1)
    return ek.EnsembleClassifier(recipe, n_jobs=n_jobs, categorical_features=categorical_features, random_state=0)


def outputs(model, X):
    """The most detailed thing that a model predicts."""
    return model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)


def messy_columns(rng, n_rows):
    """Numbers with few and many distinct values, two categorical columns, and missing values in most."""
    X = np.column_stack(
        [
            rng.normal(size=n_rows).round(1),
            rng.integers(0, 40, n_rows),
            rng.integers(0, 2, n_rows),
            rng.integers(0, 6, n_rows) * (rng.random(n_rows) < 0.3),
            rng.integers(0, 5, n_rows),
            rng.integers(0, 3, n_rows),
        ]
    ).astype(float)
    signal = np.sin(2 * X[:, 0]) + X[:, 1] / 30 + X[:, 2] * X[:, 3] / 3 + rng.normal(size=5)[X[:, 4].astype(int)]
    missing = rng.random(X.shape) < [0.15, 0.1, 0, 0.05, 0.1, 0]
    return np.where(missing, np.nan, X), signal + missing[:, 0], [4, 5]


PRESETS = [
    ek.AdaBoostClassifier(n_estimators=8),
    ek.AdaBoostRegressor(n_estimators=5, random_state=0),
    ek.GradientBoostingClassifier(n_estimators=10),
    ek.GradientBoostingRegressor(n_estimators=10),
    ek.BaggingClassifier(n_estimators=5, random_state=0),
    ek.RandomForestClassifier(8, random_state=0),
    ek.RandomForestRegressor(5, random_state=0),
    ek.ExtraTreesClassifier(8, random_state=0),
    ek.VotingRegressor([("tree", Cart(max_depth=3)), ("boosted", ek.GradientBoostingRegressor(n_estimators=5))]),
    ek.StackingClassifier([("tree", Cart(max_depth=3)), ("boosted", ek.AdaBoostClassifier(n_estimators=3))], cv=2),
    ek.StackingRegressor([("tree", Cart(max_depth=3)), ("stump", "stump")], cv=2),
]


def target_for(model, signal):
    signal = np.asarray(signal, float)
    return signal > signal.mean() if hasattr(model, "predict_proba") else signal
