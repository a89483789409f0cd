"""SHAP values beside XGBoost's and LightGBM's, and exported models beside our predictions.

python -m tests.benchmarks.explaining --data DIR [--part shap|onnx] [--only PATTERN] [--threads 2]
"""

import argparse
import re
from functools import partial
from pathlib import Path
from time import perf_counter, sleep

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.model_selection import train_test_split

import ensemblekit as ek
from tests.benchmarks import problems
from tests.benchmarks.peers import US, boosting
from tests.benchmarks.problems import amounts, classes, words
from tests.export.runtime import feed, largest_error, on_thresholds, session_for


def forests(problem, threads):
    """Deep regression trees, each on about 63% of the rows."""
    share = problem.X.shape[1] ** -0.5
    common = {"n_jobs": threads, "subsample": 0.632}
    return {
        US: ek.RandomForestRegressor(20, max_features=share, min_samples_leaf=5, n_jobs=threads),
        "LightGBM": lightgbm.LGBMRegressor(
            boosting_type="rf",
            n_estimators=20,
            num_leaves=1 << 15,
            min_child_samples=5,
            subsample_freq=1,
            feature_fraction_bynode=share,
            verbose=-1,
            **common,
        ),
        "XGBoost": xgboost.XGBRegressor(
            n_estimators=1,
            num_parallel_tree=20,
            reg_lambda=0,
            learning_rate=1,
            max_depth=0,
            min_child_weight=5,
            colsample_bynode=share,
            **common,
        ),
    }


def boosters(problem, threads, leaves=31):
    found = boosting(problem, threads, leaves)
    return {name: found[name].make() for name in (US, "LightGBM", "XGBoost")}


def shap_cases(folder):
    """`(input, problem, models, numbers of rows)`."""
    public = partial(problems.public, folder)
    return [
        ("boosting, 50k × 28", lambda: classes(50_000, 28), boosters, (1, 100, 10_000)),
        ("boosting, 50k × 28, 8 leaves", lambda: classes(50_000, 28), partial(boosters, leaves=8), (10_000,)),
        ("boosting, 50k × 28, 255 leaves", lambda: classes(50_000, 28), partial(boosters, leaves=255), (1000,)),
        ("boosting, 5k × 500", lambda: classes(5000, 500), boosters, (2000,)),
        ("boosting, 10k × 5,000 words", lambda: words(10_000, 5000), boosters, (1000,)),
        ("boosting, adult", lambda: public("adult"), boosters, (1, 5000)),
        ("boosting, california_housing", lambda: public("california_housing"), boosters, (5000,)),
        ("boosting, covertype_15k, 7 classes", lambda: public("covertype_15k"), boosters, (1000,)),
        ("forest of 20, 30k × 20", lambda: amounts(30_000, 20), forests, (1, 200)),
    ]


def contributions(name, model, X):
    if name == US:
        return model.explain(X)
    if name == "LightGBM":
        return model.predict(X, pred_contrib=True)
    return model.get_booster().predict(xgboost.DMatrix(X, enable_categorical=True), pred_contribs=True)


def best_time(work):
    """The best of up to 30 runs in about a second, after the last library's threads have stopped spinning."""
    sleep(0.2)
    times = []
    while len(times) < 2 or (sum(times) < 1 and len(times) < 30):
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return min(times)


def time_shap(folder, only, threads):
    print("| model | rows | ours, ms | XGBoost | LightGBM | speed-up | error of the sum |\n" + "| --- " * 7 + "|")
    for title, make, contenders, sizes in shap_cases(folder):
        if not re.search(only, title):
            continue
        problem = make()
        models = {name: model.fit(problem.X, problem.y) for name, model in contenders(problem, threads).items()}
        for size in sizes:
            X, ours = problem.X_test[:size], models[US]
            explanation = ours.explain(X)
            scores = ours.predict(X) if problem.is_regression else ours.decision_function(X)
            error = np.abs(explanation.values.sum(axis=1) + explanation.base_values - scores).max()
            us, xgb, lgb = (
                1000 * best_time(partial(contributions, name, models[name], X)) for name in (US, "XGBoost", "LightGBM")
            )
            times = f"{us:.4g} | {xgb:.4g} | {lgb:.4g} | {min(xgb, lgb) / us:.1f}×"
            print(f"| {title} | {size:,} | {times} | {error:.0e} |", flush=True)


def onnx_cases(folder):
    """`(input, model, X, y)`."""
    read = partial(problems.read_set, folder)
    X, claims = read("insurance_claims")
    exposure = pd.read_parquet(Path(folder) / "insurance_claims.parquet")["Exposure"]
    poisson = ek.GradientBoostingRegressor(loss="poisson", offset="log_exposure")
    return [
        ("boosting, adult", ek.GradientBoostingClassifier(), *read("adult")),
        ("AdaBoost, adult", ek.AdaBoostClassifier(), *read("adult")),
        ("forest, adult", ek.RandomForestClassifier(), *read("adult")),
        ("boosting, california_housing", ek.GradientBoostingRegressor(), *read("california_housing")),
        ("forest, california_housing", ek.RandomForestRegressor(), *read("california_housing")),
        ("AdaBoost, california_housing", ek.AdaBoostRegressor(), *read("california_housing")),
        ("forest, letters", ek.RandomForestClassifier(), *read("letters")),
        ("forest of mixed leaves, letters", ek.RandomForestClassifier(min_samples_leaf=3), *read("letters")),
        ("Poisson, insurance_claims", poisson, X.assign(log_exposure=np.log(exposure)), claims),
        ("boosting, hotel_rates", ek.GradientBoostingRegressor(), *read("hotel_rates")),
    ]


def compare_onnx(folder, only):
    """Each model is fitted on three quarters of its set, and compared on the rest."""
    print("| model | largest error | on thresholds | export and load, s | µs per row |\n" + "| --- " * 5 + "|")
    for title, model, X, y in onnx_cases(folder):
        if not re.search(only, title):
            continue
        X, X_test, y, _ = train_test_split(X, y, random_state=0)
        model.set_params(random_state=0).fit(X, y)
        start = perf_counter()
        session = session_for(model)
        seconds, inputs = perf_counter() - start, feed(session, X_test)
        plain, on_edges = (largest_error(model, rows, session) for rows in (X_test, on_thresholds(model, X, 5000)))
        micros = 1e6 * best_time(partial(session.run, None, inputs)) / len(X_test)
        print(f"| {title} | {plain:.0e} | {on_edges:.0e} | {seconds:.2g} | {micros:.2g} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--part", choices=["shap", "onnx"])
    parser.add_argument("--only", default="")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    if options.part != "onnx":
        time_shap(options.data, options.only, options.threads)
    if options.part != "shap":
        compare_onnx(options.data, options.only)


if __name__ == "__main__":
    main()
