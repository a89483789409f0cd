"""A few wild targets leave the other rows fitted, and nothing else is taken for one."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone

import ensemblekit as ek

BOOSTER = ek.GradientBoostingRegressor(n_estimators=20)


@pytest.fixture
def table(rng):
    X = rng.random((600, 3))
    return X, 2 + np.sin(6 * X[:, 0]) + X[:, 1]


@pytest.mark.parametrize(
    "model",
    [
        *(ek.GradientBoostingRegressor(loss=loss) for loss in ("squared_error", "poisson", "gamma", "tweedie")),
        ek.GradientBoostingRegressor(early_stopping=True, random_state=0),
        ek.AutoRegressor(random_state=0),
    ],
    ids=repr,
)
def test_the_other_rows_are_fitted(table, model):
    X, y = table
    with pytest.warns(UserWarning, match=r"1 stray value\(s\), such as 1e\+09") as caught:
        model = clone(model).fit(X, np.r_[1e9, y[1:]])
    assert caught[0].filename == __file__
    assert np.quantile(np.abs(model.predict(X) - y), 0.95) < 0.15


def test_each_end_of_each_target_is_drawn_in_to_the_nearest_ordinary_value(table):
    X, y = table[0], np.column_stack([table[1], table[1] * 1e6, -table[1]])
    wild, tame = y.copy(), y.copy()
    wild[:3, 0], tame[:3, 0] = (1e9, 9999, -9999), (y[3:, 0].max(), y[3:, 0].max(), y[3:, 0].min())
    wild[0, 2], tame[0, 2] = -1e5, y[1:, 2].min()
    with pytest.warns(UserWarning, match="4 stray"):
        assert_array_equal(clone(BOOSTER).fit(X, wild).predict(X), clone(BOOSTER).fit(X, tame).predict(X))


@pytest.mark.parametrize(
    "target",
    [
        lambda y, rng: rng.lognormal(0, 3, len(y)),
        lambda y, rng: np.r_[1e9, np.zeros(len(y) - 1)],
        lambda y, rng: np.r_[[1e9] * 6, y[6:]],
        lambda y, rng: np.r_[1e9, y[1:49]],
    ],
    ids=["a long tail", "rare amounts among zeros", "a group", "too few rows to tell"],
)
@pytest.mark.filterwarnings("error")
def test_other_targets_are_fitted_as_given(table, rng, target):
    y = target(table[1], rng)
    X = table[0][: len(y)]
    model = clone(BOOSTER).fit(X, y)
    assert_array_equal(model.predict(X), ek.EnsembleRegressor(model.recipe_).fit(X, y).predict(X))


@pytest.mark.filterwarnings("error")
def test_a_loss_that_fits_no_mean_sees_strays(table):
    X, y = table[0], np.r_[1e9, table[1][1:]]
    assert (
        ek.GradientBoostingRegressor(n_estimators=1, loss="quantile", quantile=0.9999).fit(X, y).predict(X).max() > 1e6
    )


def test_a_negative_count_is_still_an_error(table):
    with pytest.raises(ek.DataError, match="row 0"):
        ek.GradientBoostingRegressor(loss="poisson").fit(table[0], np.r_[-9999, table[1][1:]])
