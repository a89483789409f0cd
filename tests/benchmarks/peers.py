"""Us and the peers, set to models of one size. Each function returns `{name: Contender}`, with us first."""

from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import issparse
from sklearn import ensemble

import ensemblekit
from tests.benchmarks.problems import as_numbers

US = "ensemblekit"
#: Our parameters for the model that LightGBM fits by default.
LIKE_LIGHTGBM = {
    "n_estimators": 100,
    "learning_rate": 0.1,
    "max_leaf_nodes": 31,
    "min_samples_leaf": 20,
    "max_features": 1.0,
    "subsample": 1.0,
    "l2_regularization": 0.0,
    "max_step": None,
    "early_stopping": False,
}


class Contender(NamedTuple):
    make: Callable
    convert: Callable = lambda X: X  # not timed
    is_same_model: bool = True


def _maker(module, stem, problem, **params):
    kind = stem + ("Regressor" if problem.is_regression else "Classifier")
    return lambda: getattr(import_module(module) if isinstance(module, str) else module, kind)(**params)


def _is_complete(problem):
    return not issparse(problem.X) and not np.isnan(as_numbers(problem.X)).any()


def _as_text(X):
    if not isinstance(X, pd.DataFrame):
        return X
    return X.apply(
        lambda column: column.astype(object).fillna("?").astype(str) if column.dtype == "category" else column
    )


class Ydf:
    """YDF behind scikit-learn's method names."""

    def __init__(self, learner, is_regression, **params):
        self.learner, self.is_regression, self.params = learner, is_regression, params

    def fit(self, X, y, sample_weight=None):
        ydf = import_module("ydf")
        task = ydf.Task.REGRESSION if self.is_regression else ydf.Task.CLASSIFICATION
        weight = {} if sample_weight is None else {"weight": sample_weight}
        learner = getattr(ydf, self.learner)(label="y", task=task, weights=next(iter(weight), None), **self.params)
        self.model = learner.train({**X, "y": y, **weight}, verbose=0)
        return self

    def predict(self, X):
        return self.model.predict(X, num_threads=self.params["num_threads"])

    def predict_proba(self, X):
        shares = self.predict(X)
        return np.column_stack([1 - shares, shares]) if shares.ndim == 1 else shares

    @staticmethod
    def columns(X):
        if isinstance(X, pd.DataFrame):
            return {
                name: np.asarray(column, str if X[name].dtype == "category" else None)
                for name, column in _as_text(X).items()
            }
        return {f"x{index}": np.ascontiguousarray(column) for index, column in enumerate(X.T)}


def boosting(problem, threads, leaves=31, loss=None):
    """`loss` maps a library to its parameters for another loss; only those libraries take part."""
    loss = loss or {name: {} for name in (US, "LightGBM", "XGBoost", "scikit-learn", "others")}
    shared = {"n_estimators": 100, "learning_rate": 0.1, "n_jobs": threads}
    ours = _maker(
        ensemblekit, "GradientBoosting", problem, **LIKE_LIGHTGBM | shared | {"max_leaf_nodes": leaves} | loss[US]
    )
    found = {US: Contender(ours)}
    for name, quantised in (("LightGBM", False), ("LightGBM quantised", True)) if "LightGBM" in loss else ():
        own = {"num_leaves": leaves, "use_quantized_grad": quantised, "verbose": -1, **loss["LightGBM"]}
        found[name] = Contender(_maker("lightgbm", "LGBM", problem, **shared, **own))
    if "XGBoost" in loss:
        own = {"max_leaves": leaves, "max_depth": 0, "grow_policy": "lossguide", "enable_categorical": True}
        found["XGBoost"] = Contender(_maker("xgboost", "XGB", problem, **shared, **own, **loss["XGBoost"]))
    many_levels = isinstance(problem.X, pd.DataFrame) and (problem.X.select_dtypes("category").nunique() > 255).any()
    if "scikit-learn" in loss and not issparse(problem.X) and not many_levels:
        own = {"max_leaf_nodes": leaves, "early_stopping": False, **loss["scikit-learn"]}
        found["scikit-learn"] = Contender(_maker(ensemble, "HistGradientBoosting", problem, **own))
    if "others" in loss:
        text = list(problem.X.select_dtypes("category")) if isinstance(problem.X, pd.DataFrame) else None
        own = {
            "depth": round(np.log2(leaves)),
            "cat_features": text,
            "thread_count": threads,
            "verbose": 0,
            "allow_writing_files": False,
        }
        found["CatBoost"] = Contender(
            _maker("catboost", "CatBoost", problem, iterations=100, learning_rate=0.1, **own), _as_text, False
        )
    if "others" in loss and not issparse(problem.X):
        own = {
            "num_trees": 100,
            "growing_strategy": "BEST_FIRST_GLOBAL",
            "max_num_nodes": leaves,
            "max_depth": -1,
            "min_examples": 20,
            "validation_ratio": 0.0,
            "early_stopping": "NONE",
            "discretize_numerical_columns": True,
            "num_threads": threads,
        }
        found["YDF"] = Contender(lambda: Ydf("GradientBoostedTreesLearner", problem.is_regression, **own), Ydf.columns)
    return found


class OneDalBoosting:
    """oneDAL grows no leaf-wise trees, but it predicts with LightGBM's."""

    def __init__(self, is_regression, leaves, threads):
        lightgbm = import_module("lightgbm")
        self.trainer = (lightgbm.LGBMRegressor if is_regression else lightgbm.LGBMClassifier)(
            num_leaves=leaves, verbose=-1
        )
        import_module("daal4py").daalinit(threads)

    def fit(self, X, y, **weight):
        self.model = import_module("daal4py").mb.convert_model(self.trainer.fit(X, y, **weight).booster_)
        self.predict, self.predict_proba = self.model.predict, getattr(self.model, "predict_proba", None)
        return self


def forest(problem, threads, stem="RandomForest", **params):
    shared = {"n_estimators": 100, "n_jobs": threads, "random_state": 0, **params}
    found = {
        US: Contender(_maker(ensemblekit, stem, problem, **shared)),
        "scikit-learn": Contender(_maker(ensemble, stem, problem, **shared), as_numbers),
    }
    if _is_complete(problem):  # otherwise it falls back to scikit-learn
        every_column = {"max_features": None} if stem == "Bagging" else {}
        maker = _maker("sklearnex.ensemble", stem.replace("Bagging", "RandomForest"), problem, **shared, **every_column)
        found["oneDAL"] = Contender(maker, as_numbers)
    return found


def adaboost(problem, threads, n_estimators=200):
    return {
        US: Contender(
            _maker(ensemblekit, "AdaBoost", problem, n_estimators=n_estimators, n_jobs=threads, random_state=0)
        ),
        "scikit-learn": Contender(
            _maker(ensemble, "AdaBoost", problem, n_estimators=n_estimators, random_state=0), as_numbers
        ),
    }
