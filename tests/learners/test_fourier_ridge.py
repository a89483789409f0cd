import itertools
import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_info, threadpool_limits

import ensemblekit as ek
from ensemblekit.kernels.sine import wave_heights
from ensemblekit.learners import FourierRidge
from ensemblekit.learners.smooth.ridge import Rows, fit_ridge
from tests.helpers import messy_columns, outputs


def smooth(n_members=1, **params):
    recipe = ek.Parallel(learner=FourierRidge(n_waves=96), n_estimators=n_members)
    return ek.EnsembleRegressor(recipe, random_state=0, **params)


def frame(rng, n_rows=300):
    X, signal, _ = messy_columns(rng, n_rows)
    X = pd.DataFrame(X).add_prefix("x").drop(columns="x3")
    X["x4"] = X["x4"].map("level {}".format, na_action="ignore")
    X["x5"] = pd.Categorical(X["x5"], ordered=True)
    return X, signal


def test_heights_agree_with_numpy(rng):
    points, frequencies, phases = rng.normal(size=(50, 3)).round(), 20 * rng.normal(size=(3, 37)), rng.normal(size=37)
    assert_allclose(wave_heights(points, frequencies, phases), np.sin(points @ frequencies + phases), atol=1e-12)


def test_the_ridge_is_scikit_learns_at_the_most_probable_penalty(rng):
    points, frequencies, phases = rng.normal(size=(120, 2)), rng.normal(size=(2, 20)), rng.uniform(0, 6, 20)
    y, weight = np.cos(points[:, 0]) + rng.normal(size=120) / 4, rng.gamma(4, size=120)
    weight /= weight.mean()
    ours = fit_ridge(Rows(points, y[:, None], weight), frequencies, phases)
    heights = np.sin(points @ frequencies + phases)
    fitted = heights @ ours.amplitudes[:, 0] + ours.constant
    penalty = ((weight * (y - fitted)) @ heights / ours.amplitudes[:, 0])[0]
    assert_allclose(fitted, Ridge(penalty).fit(heights, y, weight).predict(heights), atol=1e-6)

    design, target = ((own - np.average(own, 0, weight)).T * np.sqrt(weight) for own in (heights, y))

    def likelihood(penalty):
        shape = design.T @ design / penalty + np.eye(120)
        return multivariate_normal(cov=shape * (target @ np.linalg.solve(shape, target)) / 120).logpdf(target)

    assert likelihood(penalty) > max(likelihood(penalty * 4), likelihood(penalty / 4))


def test_it_finds_the_one_direction_that_matters(rng):
    X = rng.normal(size=(2000, 12))
    y = np.sin(X[:, 0] + X[:, 1] - X[:, 2])
    model = smooth().fit(X[:1000], y[:1000])
    assert model.score(X[1000:], y[1000:]) > 0.9
    assert model.feature_importances_[:3].sum() > 0.95


def test_noise_is_not_fitted(rng):
    assert (
        smooth().fit(rng.normal(size=(200, 20)), rng.normal(size=200)).predict(rng.normal(size=(200, 20))).std() < 0.2
    )


def test_extreme_constant_and_empty_columns(rng):
    x = rng.normal(size=200)
    wild = rng.choice([0, 1e-300, 1e308, -1e308, np.inf, -np.inf], 200)
    X = np.column_stack([x * 1e-200, wild, np.ones(200), np.full(200, np.nan)])
    assert smooth().fit(X, x).score(X, x) > 0.98
    flat = smooth().fit(X[:, 2:3], x)
    assert_allclose(flat.predict(X[:2, 2:3]), x.mean())
    assert flat.members_[0].formula().waves is None
    with pytest.raises(ek.DataError, match="at most 4,096 columns"):
        smooth().fit(np.eye(3, 5000), [1, 2, 3])


def test_bits_follow_neither_threads_nor_batches(rng):
    X, y = frame(rng, 1500)
    with threadpool_limits(1):
        expected = smooth(4, n_jobs=1).fit(X, y).predict(X)
    with threadpool_limits(2):
        assert_array_equal(smooth(4, n_jobs=1).fit(X, y).predict(X), expected)
    before = threadpool_info()
    model = smooth(4, n_jobs=3).fit(X, y)
    assert threadpool_info() == before
    assert_array_equal(model.predict(X), expected)
    assert_array_equal([model.predict(X[row : row + 1])[0] for row in range(9)], expected[:9])


def test_shap_values_agree_with_enumerating_every_subset(rng):
    pytest.importorskip("shap")
    X, signal, _ = messy_columns(rng, 200)
    X = X[:, [0, 1, 4]]
    model = smooth(categorical_features=[2]).fit(X, signal)
    waves, rows = model.members_[0], model._features(X[:4])

    def mean_given(row, known):
        choices = [[row[column]] if column in known else waves.quantiles[:, column] for column in range(3)]
        return waves.predict(ek.Features(np.array(list(itertools.product(*choices))))).mean()

    explanation = model.explain(X[:4])
    for row, values in zip(rows.values, explanation.values, strict=True):
        expected = np.zeros(3)
        for order in itertools.permutations(range(3)):
            expected[list(order)] += np.diff([mean_given(row, order[:size]) for size in range(4)])
        assert_allclose(values, expected / math.factorial(3), atol=1e-8)
    assert_allclose(explanation.base_values, mean_given(rows.values[0], ()))


def test_shap_values_of_many_columns_add_up(rng):
    pytest.importorskip("shap")
    X = rng.normal(size=(300, 120))
    model = smooth().fit(X, X[:, :2] + X[:, 2:4] ** 2)
    explanation = model.explain(X[:5])
    assert_allclose(explanation.base_values + explanation.values.sum(axis=1), model.predict(X[:5]), atol=1e-8)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_onnx_reads_levels_and_missing_values_as_the_model_does(rng, n_classes):
    onnxruntime = pytest.importorskip("onnxruntime")
    X, y = frame(rng)
    recipe = ek.Parallel(learner=[FourierRidge(n_waves=32)], sampler="folds", combiner="blend")
    model = (ek.EnsembleClassifier if n_classes else ek.EnsembleRegressor)(recipe, cv=2, random_state=0)
    model.fit(X, y.argsort().argsort() * n_classes // len(y) if n_classes else y)
    X.loc[0, ["x0", "x1", "x2", "x4"]] = np.inf, -1e9, np.nan, "unseen"
    feed = {name: X[[name]].to_numpy(float) for name in X.columns.drop("x4")}
    feed["x4"] = X[["x4"]].fillna("").to_numpy(object)
    exported = onnxruntime.InferenceSession(ek.to_onnx(model).SerializeToString()).run(None, feed)[-1]
    assert_allclose(exported, outputs(model, X), atol=1e-8)


def test_it_keeps_no_training_row(rng):
    X = rng.normal(size=(40, 5))
    waves = smooth().fit(X, X[:, 0]).members_[0]
    assert not (waves.quantiles[:, None] == X).all(axis=2).any()
