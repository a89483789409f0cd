import numpy as np
import pytest
from attrs import evolve
from ensemblekit_distributions import SURVIVAL_BOOSTING, SurvivalTime, log_likelihood
from scipy import stats

from ensemblekit import DataError, EnsembleRegressor, RecipeError, load, save
from ensemblekit.testing import Problem

#: SciPy's distribution for a time of exp(location) and a scale.
ORACLES = {
    "lognormal": lambda time, scale: stats.lognorm(scale, scale=time),
    "weibull": lambda time, scale: stats.weibull_min(1 / scale, scale=time),
    "loglogistic": lambda time, scale: stats.fisk(1 / scale, scale=time),
}
CORNERS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def corners(n_rows):
    return CORNERS[np.arange(n_rows) % 4]


def censored(distribution, times, scales, n_rows):
    """About a third of the rows are censored."""
    rng = np.random.default_rng(0)
    true, end = ORACLES[distribution](times, scales).rvs(n_rows, random_state=rng), rng.exponential(60, n_rows)
    return np.column_stack([np.minimum(true, end), true <= end])


@pytest.mark.parametrize("unit", [1e-6, 1, 1e9])
def test_gaussian_boosting_recovers_mean_and_deviation_in_any_unit(unit):
    X, noise = corners(8000), np.random.default_rng(0).normal(size=8000)
    y = unit * (10 + 5 * X[:, 0] + (0.5 + 1.5 * X[:, 1]) * noise)
    model = EnsembleRegressor("gaussian_boosting", random_state=0).fit(X, y)
    np.testing.assert_allclose(model.predict(CORNERS) / unit, [[10, 0.5], [10, 2], [15, 0.5], [15, 2]], rtol=0.07)
    assert log_likelihood(model, X, y) == pytest.approx(stats.norm(*model.predict(X).T).logpdf(y).mean())


def test_a_wild_outlier_does_not_throw_the_deviation():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(20_000, 1)), np.append(1e4, rng.normal(size=19_999))
    recipe = evolve(SURVIVAL_BOOSTING, loss="gaussian", n_estimators=5, learning_rate=1.0, early_stopping=False)
    assert EnsembleRegressor(recipe).fit(X, y).predict(X)[:, 1].max() < 2e4


@pytest.mark.parametrize("distribution", ORACLES)
def test_survival_boosting_recovers_time_and_scale_despite_censoring(distribution):
    X, truth = corners(8000), np.column_stack([10 + 30 * CORNERS[:, 0], 0.4 + 0.4 * CORNERS[:, 1]])
    y = censored(distribution, *np.tile(truth, (2000, 1)).T, 8000)
    recipe = evolve(SURVIVAL_BOOSTING, loss=SurvivalTime(distribution), learning_rate=0.3)
    model = EnsembleRegressor(recipe, random_state=0).fit(X, y)
    np.testing.assert_allclose(model.predict(CORNERS), truth, rtol=0.1)
    fitted = ORACLES[distribution](*model.predict(X).T)
    expected = np.where(y[:, 1], fitted.logpdf(y[:, 0]), fitted.logsf(y[:, 0])).mean()
    assert log_likelihood(model, X, y) == pytest.approx(expected)


def test_the_start_is_scipy_s_censored_fit_with_weights_as_repeats():
    y, weight = censored("weibull", 25, 0.6, 200), 1 + np.arange(200) % 3
    repeated = np.repeat(y, weight, axis=0)
    shape, _, time = stats.weibull_min.fit(
        stats.CensoredData.right_censored(repeated[:, 0], 1 - repeated[:, 1]), floc=0
    )
    context = Problem(np.zeros((200, 1)), y, weight=weight).context()
    start = SurvivalTime("weibull").start(y, np.zeros((200, 2)), context)
    np.testing.assert_allclose(np.exp(start), [time, 1 / shape], rtol=1e-4)


def test_a_fixed_weibull_scale_of_one_gives_total_time_over_events():
    y = censored("weibull", 25, 1, 300)
    recipe = evolve(SURVIVAL_BOOSTING, loss=SurvivalTime("weibull", scale=1.0), n_estimators=2, early_stopping=False)
    predicted = EnsembleRegressor(recipe).fit(np.zeros((300, 1)), y).predict([[0]])
    np.testing.assert_allclose(predicted, [y[:, 0].sum() / y[:, 1].sum()], rtol=1e-6)


@pytest.mark.parametrize("distribution", ORACLES)
def test_survival_derivatives_are_finite_far_out_in_the_tails(distribution):
    y, scores = np.array([[1, 0], [1, 1]] * 2, float), np.array([[-50, -8]] * 2 + [[50, -8]] * 2, float)
    gradient, curvature = SurvivalTime(distribution).derivatives(y, scores, None)
    assert np.isfinite([gradient, curvature]).all()
    assert np.sign(gradient[:, 0]).tolist() == [-1, -1, 0, 1]


@pytest.mark.parametrize(
    ("recipe", "y", "message"),
    [
        ("survival_boosting", [3, 4], "two columns"),
        ("survival_boosting", [[3, 1], [4, 2]], "second column holds 2"),
        ("survival_boosting", [[1, 3], [0, 4]], "swapped"),
        ("survival_boosting", [[0, 1], [4, 1]], "above 0"),
        ("survival_boosting", [[3, 0], [4, 0]], "Every row is censored"),
        ("gaussian_boosting", [3, 3], "no spread"),
    ],
)
def test_bad_targets_are_explained(recipe, y, message):
    with pytest.raises(DataError, match=message):
        EnsembleRegressor(recipe).fit(corners(20), y * 10)


def test_an_offset_is_refused_where_it_would_shift_the_scale():
    with pytest.raises(RecipeError, match="offset"):
        EnsembleRegressor("gaussian_boosting", offset=0).fit(corners(20), np.arange(20))


def test_log_likelihood_refuses_other_models():
    with pytest.raises(RecipeError, match="'gaussian' or 'survival_time'"):
        log_likelihood(EnsembleRegressor("bagging").fit(CORNERS, range(4)), CORNERS, range(4))


@pytest.mark.parametrize(("loss", "columns"), [("gaussian", 0), (SurvivalTime("weibull"), slice(None))])
def test_a_saved_model_predicts_alike(loss, columns, tmp_path):
    X, y = corners(200), censored("weibull", 25, 0.6, 200)[:, columns]
    model = EnsembleRegressor(evolve(SURVIVAL_BOOSTING, loss=loss, n_estimators=5), random_state=0).fit(X, y)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert log_likelihood(loaded, X, y) == log_likelihood(model, X, y)
