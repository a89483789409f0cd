import numpy as np
import pandas as pd
import pytest
from attrs import evolve
from ensemblekit_linear import Linear, Spline, TrimmedMean, summary
from scipy import sparse, stats
from sklearn.linear_model import LinearRegression, LogisticRegression

from ensemblekit import EnsembleClassifier, EnsembleRegressor, Parallel, RecipeError, Stagewise, load, registry, save
from ensemblekit.testing import Problem


def boosting(learner, rounds, rate=1.0, **others):
    recipe = Stagewise(learner=learner, loss="squared", step="constant", n_estimators=rounds, learning_rate=rate)
    return EnsembleRegressor(evolve(recipe, **others), random_state=0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def messy(rng):
    X = pd.DataFrame({"size": rng.normal(50, 9, 300), "age": rng.normal(size=300), "town": rng.choice([*"abc"], 300)})
    y = 0.3 * X["size"] - 2 * X["age"] + 3 * (X["town"] == "b") + rng.normal(size=300)
    X.loc[::7, "age"], X.loc[::11, "town"] = np.nan, None
    return X.assign(constant=4.0, empty=np.nan), y.to_numpy()


@pytest.mark.parametrize("n_targets", [1, 2])
def test_boosting_converges_to_weighted_least_squares(rng, n_targets):
    X = (rng.normal(size=(200, 4)) + rng.normal(size=(200, 1))) * [1, 1e4, 1e-4, 1] + [0, 0, 0, 1e3]
    y, weight = X @ [1, 1e-4, -2e4, 0.5] + rng.normal(size=(n_targets, 200)), rng.uniform(0.1, 3, 200)
    found, exact = summary(boosting("linear", 400).fit(X, y.T, weight)), LinearRegression(tol=0).fit(X, y.T, weight)
    np.testing.assert_allclose(list(found.coefficients.values()), exact.coef_.T.squeeze(), rtol=1e-6)
    np.testing.assert_allclose(found.intercept, exact.intercept_, rtol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_classifier_converges_to_logistic_regression(rng, n_classes):
    X = rng.normal(size=(300, 2))
    y = np.argmax(X @ rng.normal(size=(2, n_classes)) + rng.gumbel(size=(300, n_classes)), axis=1)
    recipe = evolve(registry.resolve("recipe", "linear_classifier"), n_estimators=40, learning_rate=1.0)
    exact = LogisticRegression(alpha=0, tol=1e-10).fit(X, y)
    np.testing.assert_allclose(EnsembleClassifier(recipe).fit(X, y).predict_proba(X), exact.predict_proba(X), atol=1e-4)


def test_few_rounds_choose_only_the_columns_that_matter(rng):
    X = rng.normal(size=(100, 300))
    model = boosting("linear", 25, 0.1).fit(X, 3 * X[:, 7] - 2 * X[:, 200] + rng.normal(0, 0.3, 100))
    assert list(summary(model).shares) == ["x7", "x200"]


def test_missing_values_and_categories_converge_to_least_squares_on_indicators(messy):
    X, y = messy
    coded = pd.DataFrame({"size": X["size"], "age": X["age"].fillna(0), "age is missing": X["age"].isna()})
    coded = coded.join(pd.get_dummies(X["town"], prefix="town", prefix_sep="=")).astype(float)
    coded["town is missing"] = X["town"].isna()
    model = boosting("linear", 200).fit(X, y)
    np.testing.assert_allclose(model.predict(X), LinearRegression().fit(coded, y).predict(coded), atol=1e-5)
    found = summary(model)
    by_hand = found.intercept + sum(found.coefficients[name] * coded[name] for name in coded)
    np.testing.assert_allclose(by_hand, model.predict(X))


@pytest.mark.parametrize("learner", ["linear", "spline"])
def test_weights_are_repeats(messy, learner):
    (X, y), weight = messy, np.arange(300) % 3
    rows = np.repeat(np.arange(300), weight)
    weighted, repeated = boosting(learner, 20).fit(X, y, weight), boosting(learner, 20).fit(X.iloc[rows], y[rows])
    np.testing.assert_allclose(weighted.predict(X), repeated.predict(X), atol=1e-6)


@pytest.mark.parametrize("learner", ["linear", "spline"])
def test_the_bundle_predicts_as_the_members_do_even_for_one_odd_row(messy, learner):
    X, y = messy
    model = boosting(learner, 30, 0.3, sampler=["subsample", "subspace"]).fit(X, y)
    for rows in X, pd.DataFrame([{"size": np.nan, "age": 1e3, "town": "new", "constant": 0, "empty": 1}]):
        np.testing.assert_allclose(model.predict(rows), list(model.staged_predict(rows))[-1])


def test_an_id_column_does_not_crowd_out_a_weak_signal(rng):
    X = pd.DataFrame({"id": [f"row {row}" for row in range(300)], "x": rng.normal(size=300)})
    assert summary(boosting("linear", 3, 0.1).fit(X, 0.4 * X["x"] + rng.normal(size=300))).shares == {"x": 1}


def test_sparse_input_gives_the_dense_model(rng):
    X, y = rng.poisson(0.5, (100, 4)).astype(float), rng.normal(size=100)
    dense, packed = (boosting("spline", 10).fit(table, y).predict(table) for table in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(packed, dense)


def test_splines_recover_curves_on_a_skewed_column(rng):
    X = np.column_stack([rng.uniform(-3, 3, 1000), rng.lognormal(size=1000), rng.normal(size=1000)])
    truth = np.sin(2 * X[:, 0]) + np.log(X[:, 1])
    model = boosting("spline", 150, 0.5).fit(X, truth + rng.normal(0, 0.3, 1000))
    assert np.std(model.predict(X) - truth) < 0.1
    knots, effects = summary(model).curves["x0"]
    assert np.std(effects - np.sin(2 * knots)) < 0.1


@pytest.mark.parametrize("df", [2.5, 4, 9])
def test_a_spline_s_hat_matrix_has_the_asked_trace_and_keeps_lines(rng, df):
    x = rng.lognormal(size=(40, 1))
    problem = Problem(x, np.eye(40))
    hat = Spline(df=df).fit(problem.sample(), problem.context()).predict(problem.features())
    assert np.trace(hat) == pytest.approx(df, rel=1e-4)
    np.testing.assert_allclose(hat @ x, x, atol=1e-4)


def test_a_bagged_model_is_summarised_by_its_mean(rng):
    X = rng.normal(size=(100, 1))
    model = EnsembleRegressor(Parallel(learner=Linear(), sampler="bootstrap", n_estimators=5)).fit(X, 3 + 2 * X[:, 0])
    assert str(summary(model)) == "intercept  +3\nx0         +2"


def test_summary_refuses_other_members(rng):
    with pytest.raises(RecipeError, match="'linear' or 'spline'"):
        summary(boosting("stump", 2).fit(rng.normal(size=(20, 1)), range(20)))


def test_the_trimmed_mean_is_scipy_s_with_weights_as_repeats(rng):
    outputs, weights = rng.standard_cauchy((8, 30, 2)), np.array([1, 2, 3, 4, 4, 3, 2, 1])
    expected = stats.trim_mean(np.repeat(outputs, weights, axis=0), 0.2)
    np.testing.assert_allclose(TrimmedMean(0.2).combine(outputs, weights / 7), expected)


@pytest.mark.parametrize("learner", ["linear", Spline(df=5)])
@pytest.mark.parametrize("combiner", ["mean", TrimmedMean(0.2)])
def test_a_saved_model_predicts_alike(messy, learner, combiner, tmp_path):
    (X, y), boosted = messy, boosting(learner, 10).recipe
    bagged = Parallel(learner=boosted, sampler="bootstrap", combiner=combiner, n_estimators=3)
    model = EnsembleRegressor(bagged, random_state=0).fit(X, y)
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict(X), model.predict(X))


def test_a_saved_model_has_the_same_summary(messy, tmp_path):
    model = boosting("linear", 10).fit(*messy)
    save(model, tmp_path / "model")
    assert summary(load(tmp_path / "model")).coefficients == summary(model).coefficients
